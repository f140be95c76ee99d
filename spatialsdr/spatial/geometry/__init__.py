"""Coordinate systems, grids and windows."""
