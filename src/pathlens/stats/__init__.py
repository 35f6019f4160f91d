"""Domain tests, heterogeneity, Moran's I, sub-domains, crosstalk and evaluation."""
