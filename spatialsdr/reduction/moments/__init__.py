"""Guan and Wang's estimators."""
