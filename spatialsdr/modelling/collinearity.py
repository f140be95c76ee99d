"""Combinations of layers that vary too little to be gradients."""

import numpy as np

from .._types import Array
from ..reduction.algebra.whitening import COLLINEAR_VARIANCE, standardization

# Variances of a unit combination of standardised layers: below the first it is suspect (two layers
# correlated 0.997), and above the second never put down to rounding.
_SLIGHT, _MOST_ROUNDING = 0.003, 0.05
# The log likelihood per event that a slight combination must gain to stay.
_LEAST_GAIN = 0.05


def slight_combinations(window: Array, events: Array) -> tuple[Array, Array]:
    """Matrices (p, r) and (r, p) whose product takes the slight part from centred rows.

    A combination goes if rounding explains it, or if it is slight and the events have no marked
    preference on it. Canopy height, as one elevation less another, is slight but may be the driver.
    """
    mean, inverse_scale, correlation = standardization(window)
    variances, axes = np.linalg.eigh(correlation)
    real = variances > COLLINEAR_VARIANCE
    variances, axes = variances[real], axes[:, real]
    weights = inverse_scale[:, None] * axes
    rounding = _steps(window) ** 2 / 12 @ weights**2
    along = (events - mean) @ weights / np.sqrt(variances)
    spread = along.var(axis=0).clip(0.05)
    gains = (along.mean(axis=0) ** 2 + spread - 1 - np.log(spread)) / 2
    is_wanted = gains > max(_LEAST_GAIN, gains.max(initial=0) / 2)
    is_rounding = variances < np.minimum(3 * rounding, _MOST_ROUNDING)
    slight = is_rounding | ((variances < _SLIGHT) & ~is_wanted)
    return weights[:, slight], axes[:, slight].T * window.std(axis=0, ddof=1) * (inverse_scale > 0)


def _steps(X: Array) -> Array:
    """The unit that each column was rounded to; 0 for one of few values, which are exact."""
    gaps = np.diff(np.sort(X, axis=0), axis=0)
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    return np.where((gaps > 0).sum(axis=0) >= 5, smallest, 0)
