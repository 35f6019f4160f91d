"""`pathlens batch`."""
