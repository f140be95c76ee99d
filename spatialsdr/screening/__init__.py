"""Selectors that cut thousands of variables down to the few worth reducing.

Each is a scikit-learn selector for a numeric or 0/1 response. It keeps `n_features_to_select`
columns, by default ⌊n / ln n⌋, and can stand in a Pipeline before any estimator.
"""

from .additive import NEL, NLS, IterativeNEL, IterativeNLS, QaSIS
from .families import FamilyTest, screen_and_test
from .kendall import RRCS
from .linear import HOLP, SIS, Combined
from .mixed import MixedModel, mixed_model

__all__ = [
    "HOLP",
    "NEL",
    "NLS",
    "RRCS",
    "SIS",
    "Combined",
    "FamilyTest",
    "IterativeNEL",
    "IterativeNLS",
    "MixedModel",
    "QaSIS",
    "mixed_model",
    "screen_and_test",
]
