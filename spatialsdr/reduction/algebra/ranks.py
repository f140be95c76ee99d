"""Ranks as a curve that any value can be put through, and rounding that hides single values."""

import numpy as np

from ..._types import Array


def ranking(values: Array, pieces: int) -> tuple[Array, Array]:
    """`pieces` + 1 quantiles, and the rank of each from 0 to 1. Ties share their mean rank.

    With a power of two, a reversed column has exactly the reversed knots.
    """
    levels = np.arange(pieces + 1) / pieces
    knots = np.quantile(values, levels)
    _, group, counts = np.unique(knots, return_inverse=True, return_counts=True)
    return knots, (np.bincount(group, levels) / counts)[group]


def coarse_step(size: Array | float) -> Array:
    """The nearest power of two, which tells little of the values that gave the size."""
    return 2.0 ** np.round(np.log2(np.maximum(size, 1e-300)))


def rounded_out(low: Array | float, high: Array | float, step: Array | float) -> Array:
    """The ends of a range, moved outwards to whole steps."""
    return np.array([np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)]) * step
