"""`pathlens doctor`."""
