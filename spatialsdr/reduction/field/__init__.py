"""Clumping that the layers do not explain, as a hidden field in the log intensity."""
