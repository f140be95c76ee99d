"""Where a kernel is anchored. No landmark is an event, or a saved model would reveal its site."""

import numpy as np

from ..._types import Array
from ..algebra.rows import distinct_rows, draw_rows
from ..predictors import distances

# A landmark is the mean of so many dummies, since a target group's are somebody's records too.
_BLENDED = 6
# The share of landmarks that go where a first fit is high, and how strongly they do.
_GUIDED, _PULL = 0.8, 1.75


def place_landmarks(
    dummies: Array,
    key: Array,
    count: int,
    generator: np.random.Generator,
    guide: Array | None = None,
) -> Array:
    """At most `count` points among the dummies, denser where their standardised `guide` is high."""
    order = np.argsort(key)
    dummies, key = dummies[order], key[order]
    distinct = np.sort(distinct_rows(dummies)[0])
    if guide is None or len(distinct) <= count:
        chosen = draw_rows(distinct, key, count, generator)
    else:
        weights = np.exp(_PULL * guide[order][distinct].clip(max=10))
        weights = _GUIDED * weights / weights.sum() + (1 - _GUIDED) / len(weights)
        chosen = distinct[_systematic(weights, count, generator)]
    apart = distances(dummies[chosen], dummies, "cityblock")
    # Rounding error must not choose between equally near rows.
    apart += 1e-9 * np.arange(len(dummies))
    size = min(_BLENDED, max(len(dummies) // _BLENDED, 1))
    nearest = np.sort(np.argpartition(apart, size - 1, axis=1)[:, :size], axis=1)
    landmarks = dummies[nearest].mean(axis=1)
    return landmarks[np.sort(distinct_rows(landmarks)[0])]


def _systematic(weights: Array, count: int, generator: np.random.Generator) -> Array:
    """So many different rows, evenly along their order, with chances that follow the weights."""
    chances = count * weights
    while chances.max() > 1 + 1e-9:
        is_sure = chances >= 1
        rest = (count - is_sure.sum()) / weights[~is_sure].sum()
        chances = np.where(is_sure, 1, rest * weights)
    marks = generator.random() + np.arange(count)
    return np.searchsorted(np.cumsum(chances), marks).clip(max=len(weights) - 1)
