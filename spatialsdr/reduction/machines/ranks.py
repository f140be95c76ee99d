"""A scale for each covariate, on which neither a long tail nor a crowded middle decides."""

from dataclasses import dataclass

import numpy as np

from ..._types import Array

# Exact in binary, so that a reversed covariate has exactly the reversed knots.
_LEVELS = np.arange(33) / 32
_FURTHEST = 4.0
# A class's indicator has a third value in rows whose class was pooled.
_INDICATOR_VALUES = 3


@dataclass(frozen=True)
class HalfRanks:
    """The mean of a column's z-score and its standardised rank, both among the dummies.

    Each is straight between a row of `knots`, where it takes that row of `values`, and level
    beyond. An indicator spans 2, as an even one would, so a rare class gets no long arm.
    """

    knots: Array
    values: Array

    @classmethod
    def of(cls, standardized: Array, is_dummy: Array) -> "HalfRanks":
        columns = [_curve(column, column[is_dummy]) for column in standardized.T]
        return cls(*np.stack(columns, axis=1))

    def __call__(self, standardized: Array) -> Array:
        curves = zip(standardized.T, self.knots, self.values, strict=True)
        return np.column_stack([np.interp(*curve) for curve in curves])


def _curve(column: Array, dummies: Array) -> Array:
    centre, spread = dummies.mean(), dummies.std()
    if len(np.unique(column)) <= _INDICATOR_VALUES or spread < 1e-6:
        knots = np.linspace(column.min(), column.max(), len(_LEVELS) + 2)
        return np.array([knots, 2 * (knots - centre) / (np.ptp(knots) or 1)])
    quantiles = np.quantile(dummies, _LEVELS)
    distinct, group, counts = np.unique(quantiles, return_inverse=True, return_counts=True)
    knots = np.sort([*quantiles, centre - _FURTHEST * spread, centre + _FURTHEST * spread])
    ranks = np.interp(knots, distinct, np.bincount(group, _LEVELS) / counts)
    scores = ((knots - centre) / spread).clip(-_FURTHEST, _FURTHEST)
    return np.array([knots, (scores + (ranks - 0.5) * np.sqrt(12)) / 2])
