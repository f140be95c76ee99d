"""Whole analyses in one call, and their HTML reports."""
