"""`pathlens subtype train` and `pathlens subtype predict`."""
