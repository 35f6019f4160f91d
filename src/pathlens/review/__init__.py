"""A person's review of a result: annotations, edits, extending them, and comparing regions."""
