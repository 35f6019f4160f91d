"""`pathlens embed`."""
