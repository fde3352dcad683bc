"""Places: the catalogue, which place a stay is at, what is private, and where crowds will be."""
