"""`pathlens export`."""
