"""`pathlens stats`."""
