"""`pathlens extend`."""
