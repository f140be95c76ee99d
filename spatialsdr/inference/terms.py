"""What a test looks at: each layer's ranks and squared normal scores, and each class."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._types import Array
from ..modelling.design import Design
from ..reduction.algebra.whitening import standardization

# Peaks are rarer than trends, and a class on less than this share of the window is mostly noise.
_SQUARE_WEIGHT, _COMMON = 0.5, 0.02
_MOST_KNOTS = 256


@dataclass(frozen=True)
class Ranking:
    """Turns a column into its standardised ranks, which no outlier or skew can change."""

    knots: Array
    ranks: Array

    @classmethod
    def of(cls, column: Array) -> "Ranking":
        ordered = np.sort(column)
        knots = np.unique(ordered[np.linspace(0, len(column) - 1, _MOST_KNOTS).astype(int)])
        ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
        own = np.interp(ordered, knots, ranks)
        return cls(knots, (ranks - own.mean()) / own.std())

    def __call__(self, column: Array) -> Array:
        return np.interp(column, self.knots, self.ranks)


@dataclass(frozen=True)
class Terms:
    """Standardised functions of columns, each with a weight and a (covariate, kind) in `index`."""

    weights: Array
    index: pd.MultiIndex
    rankings: dict[str, Ranking]
    #: The mean and deviation of each column's squared scores, if it has more than two values.
    squares: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, design: Design, table: pd.DataFrame, layers: Iterable[str]) -> "Terms":
        weights, rankings, squares = {}, {}, {}
        for name in (name for layer in layers for name in design.columns_by_layer[layer]):
            column = table[name].to_numpy(dtype=float)
            if not standardization(column[:, None])[1][0]:
                continue
            rankings[name] = ranking = Ranking.of(column)
            # The share of cells that differ from the commonest value, if that is nearly all.
            unusual = (column != np.median(column)).mean()
            weights[name, "mean"] = min(unusual / _COMMON, 1) ** 0.5
            if len(ranking.knots) > 2:
                own = _squared_scores(ranking(column))
                squares[name] = own.mean(), own.std()
                weights[name, "spread"] = _SQUARE_WEIGHT * weights[name, "mean"]
        index = pd.MultiIndex.from_tuples(weights, names=["covariate", None])
        return cls(np.array(list(weights.values())), index, rankings, squares)

    def __call__(self, table: pd.DataFrame) -> Array:
        """The (terms, rows) values."""
        maps = []
        for name, ranking in self.rankings.items():
            maps.append(ranking(table[name].to_numpy(dtype=float)))
            if name in self.squares:
                mean, deviation = self.squares[name]
                maps.append((_squared_scores(maps[-1]) - mean) / deviation)
        return np.array(maps).reshape(len(maps), len(table))


def _squared_scores(ranks: Array) -> Array:
    # Normal scores, since squared ranks would hardly tell the tails from the flanks.
    return ndtri((ranks / np.sqrt(12) + 0.5).clip(0.005, 0.995)) ** 2
