"""What a test looks at: each layer's ranks and squared normal scores, and each class."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._types import Array
from ..modelling.design import Design
from ..reduction.algebra.whitening import standardization
from ..spatial.layers.covariates import require_layers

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
    """Standardised `maps` (terms, n), each with its `weight` and (covariate, kind) in `index`."""

    maps: Array
    weights: Array
    index: pd.MultiIndex
    rankings: dict[str, Ranking]

    @classmethod
    def of(cls, design: Design, values: Array, layers: Iterable[str]) -> "Terms":
        table, columns = design.encode(values), design.columns_by_layer
        maps, weights, rankings = {}, [], {}
        for name in (name for layer in layers for name in columns[layer]):
            column = table[name].to_numpy(dtype=float)
            if not standardization(column[:, None])[1][0]:
                continue
            rankings[name] = ranking = Ranking.of(column)
            maps[name, "mean"] = ranks = ranking(column)
            # The share of cells that differ from the commonest value, if that is nearly all.
            unusual = (column != np.median(column)).mean()
            weights.append(min(unusual / _COMMON, 1) ** 0.5)
            if len(ranking.knots) > 2:
                # Normal scores, since squared ranks would hardly tell the tails from the flanks.
                squares = ndtri((ranks / np.sqrt(12) + 0.5).clip(0.005, 0.995)) ** 2
                maps[name, "spread"] = (squares - squares.mean()) / squares.std()
                weights.append(_SQUARE_WEIGHT * weights[-1])
        index = pd.MultiIndex.from_tuples(maps, names=["covariate", None])
        stacked = np.array(list(maps.values())).reshape(len(maps), len(table))
        return cls(stacked, np.array(weights), index, rankings)


def layer_names(design: Design, names: str | Iterable[str] | None) -> list[str]:
    """The layers that a user named, once each; None is all."""
    if names is None:
        return list(design.classes)
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    require_layers(names, design.classes)
    return names
