"""Covariate layers, and where their values come from."""
