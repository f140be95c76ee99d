"""Geometry: grids, layers, the valid domain, dummies, thinning and folds."""
