"""`pathlens subtype label` and `pathlens subtype screen`."""
