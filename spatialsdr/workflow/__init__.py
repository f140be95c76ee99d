"""Whole analyses in one call."""
