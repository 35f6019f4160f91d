"""The figures of the statistics. Each fits its margins and its number of rows to its size."""
