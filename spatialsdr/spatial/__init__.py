"""Grids, layers, the valid domain, and points in it; no estimators."""
