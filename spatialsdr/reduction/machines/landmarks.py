"""Where a kernel is anchored. No landmark is an event, or a saved model would reveal its site."""

import numpy as np

from ..._types import Array
from ..algebra.rows import distinct_rows, draw_rows, sorted_copies
from ..predictors import distances

# A landmark is the mean of so many dummies, since a target group's are somebody's records too.
_BLENDED = 5
# Guided rows are drawn in proportion to exp(pull × guide), but for a share that is drawn evenly.
_EVEN, _PULL = 0.25, 1.6


def place_landmarks(
    dummies: Array,
    key: Array,
    count: int,
    generator: np.random.Generator,
    guide: Array | None = None,
    sizes: Array | None = None,
) -> Array:
    """At most `count` points among the dummies, denser where their standardised `guide` is high."""
    order = np.argsort(key)
    dummies, key = dummies[order], key[order]
    copies, starts = sorted_copies(dummies)
    firsts = np.minimum.reduceat(copies, starts)
    distinct = np.sort(firsts)
    if guide is None or sizes is None:
        chosen = draw_rows(distinct, key, count, generator)
    else:
        sizes = np.add.reduceat(sizes[order][copies], starts)[np.argsort(firsts)]
        chosen = distinct[guided_rows(guide[order][distinct], count, generator, sizes)[0]]
    apart = distances(dummies[chosen], dummies, "cityblock")
    # Rounding error must not choose between equally near rows.
    apart += 1e-9 * np.arange(len(dummies))
    size = min(_BLENDED, max(len(dummies) // _BLENDED, 1))
    nearest = np.sort(np.argpartition(apart, size - 1, axis=1)[:, :size], axis=1)
    landmarks = dummies[nearest].mean(axis=1)
    return landmarks[np.sort(distinct_rows(landmarks)[0])]


def guided_rows(
    guide: Array,
    count: int,
    generator: np.random.Generator,
    sizes: Array | float = 1.0,
) -> tuple[Array, Array]:
    """At most so many rows, spread along their order, and the chance that each had."""
    if len(guide) <= count:
        return np.arange(len(guide)), np.ones(len(guide))
    plain, pulled = sizes * np.ones(len(guide)), sizes * np.exp(_PULL * guide.clip(max=10))
    weights = _EVEN * plain / plain.sum() + (1 - _EVEN) * pulled / pulled.sum()
    chances = count * weights
    while chances.max() > 1 + 1e-9:
        is_sure = chances >= 1
        chances = np.where(is_sure, 1, (count - is_sure.sum()) / weights[~is_sure].sum() * weights)
    marks = generator.random() + np.arange(count)
    rows = np.searchsorted(np.cumsum(chances), marks).clip(max=len(guide) - 1)
    return rows, chances[rows]
