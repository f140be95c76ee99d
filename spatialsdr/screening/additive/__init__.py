"""Screens for additive models, in which each variable may act through any smooth curve."""

from .iterative import IterativeNEL, IterativeNLS
from .marginal import NEL, NLS, QaSIS

__all__ = ["NEL", "NLS", "IterativeNEL", "IterativeNLS", "QaSIS"]
