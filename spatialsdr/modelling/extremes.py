"""Values so far from the rest of their layer that a few cells would decide every moment."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._types import Array

# A fence stands this many deviations beyond the outer 2%: 7.8 from the mean of a Gaussian layer.
_TAIL, _DEVIATIONS = 0.02, 6.0
# A value is a mistake if it lies beyond a fence by so many times the distance between the fences:
# the first after a gap, and the second at the end of an unbroken tail.
_MARGINS = 1, 30


def fences(values: Array) -> Array:
    """The lower and upper fence, (2, layers), for (layers, n) values."""
    ends = np.array(
        [
            np.quantile(values, _TAIL, axis=1, method="lower"),
            np.quantile(values, 1 - _TAIL, axis=1, method="higher"),
        ]
    )
    spread = values.clip(ends[0, :, None], ends[1, :, None]).std(axis=1)
    # The second term keeps the rounding error of a constant layer inside.
    return ends + np.array([[-1], [1]]) * (_DEVIATIONS * spread + 1e-6 * np.abs(ends))


@dataclass(frozen=True)
class Extremes:
    """What lies beyond each layer's fences. Arrays are (2, layers): below, then above.

    `limits` are the last values within the fences, and infinite where nothing lies beyond.
    `worst` are the furthest values, found at `xy`. Those `margins` past a limit are mistakes.
    """

    limits: Array
    margins: Array
    counts: Array
    worst: Array
    xy: Array

    @classmethod
    def of(cls, typical: Array, cells: Iterable[tuple[Array, Array]], *, whole: bool) -> "Extremes":
        """From an even sample, and blocks of coordinates and values that may be the `whole` map."""
        bars, signs = fences(typical), np.array([[-1.0], [1.0]])
        # Signed so that on both sides the larger is the further out.
        outer, inner, worst = (
            bars * signs,
            np.full(bars.shape, -np.inf),
            np.full(bars.shape, -np.inf),
        )
        counts, where = np.zeros(bars.shape, dtype=int), np.full((*bars.shape, 2), np.nan)
        widths, has_tail = np.ptp(bars, axis=0), np.full(bars.shape, not whole)
        for xy, values in (block for block in cells if block[1].size):
            ends = np.array([values.min(axis=1), values.max(axis=1)], dtype=float) * signs
            for at in zip(*np.nonzero(ends > outer), strict=True):
                signed = values[at[1]] * signs[at[0]]
                counts[at] += (signed > outer[at]).sum()
                past = signed - outer[at]
                has_tail[at] |= ((past > widths[at[1]] / 3) & (past <= widths[at[1]])).any()
                if ends[at] > worst[at]:
                    worst[at], where[at] = ends[at], xy[signed.argmax()]
                ends[at] = signed[signed <= outer[at]].max(initial=-np.inf)
            inner = np.maximum(inner, ends)
        within = np.where(np.isfinite(inner), inner, outer)
        limits = np.where(counts > 0, within, np.inf) if whole else outer
        return cls(
            limits * signs, widths * np.choose(has_tail, _MARGINS), counts, worst * signs, where
        )
