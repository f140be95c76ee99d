"""Cubic B-splines for many columns at once, as arrays of shape (columns, functions, rows)."""

from collections.abc import Iterator

import numpy as np

from ..._messages import require_count
from ..._types import Array
from ..base import column_blocks

# Few enough cells that a block's bases stay in the processor's cache.
BLOCK_CELLS = 2**14


def spline_bases(X: Array, n_splines: int) -> Array:
    """Each column's splines, with knots at its quantiles.

    Tied knots are merged, which leaves the last functions at zero; a constant column has only
    zeros.
    """
    n_splines = require_count("n_splines", n_splines, least=4)
    columns = np.ascontiguousarray(X.T, dtype=float)
    breaks = _distinct_quantiles(columns, n_splines - 2)
    knots = np.pad(breaks, ((0, 0), (3, 3)), mode="edge")[:, :, None]
    x = columns[:, None, :]
    # The last interval is closed on the right, so the maximum opens no interval of its own.
    reached = x >= np.where(breaks < breaks[:, -1:], breaks, np.inf)[:, :, None]
    bases = (reached[:, :-1] & ~reached[:, 1:]).astype(float)
    for degree in (1, 2, 3):
        starts = knots[:, 4 - degree : n_splines]
        spans = knots[:, 4 : n_splines + degree] - starts
        rising = x - starts
        rising /= np.where(spans > 0, spans, np.inf)
        rising *= bases
        raised = np.zeros((len(columns), bases.shape[1] + 1, len(X)))
        np.subtract(bases, rising, out=raised[:, :-1])
        raised[:, 1:] += rising
        bases = raised
    return bases


def spline_blocks(X: Array, n_splines: int) -> Iterator[Array]:
    """The splines of every column, a block of columns at a time."""
    for _, block in column_blocks(X, BLOCK_CELLS):
        yield spline_bases(block, n_splines)


def _distinct_quantiles(columns: Array, count: int) -> Array:
    """Evenly spaced quantiles from minimum to maximum, with repeats moved to the maximum."""
    # Sorting is several times faster than the partition that np.quantile would use.
    ordered = np.sort(columns, axis=1)
    below, remainder = np.divmod(np.arange(count) * (columns.shape[1] - 1), count - 1)
    lower, upper = ordered[:, below], ordered[:, below + (remainder > 0)]
    breaks = lower + (upper - lower) * (remainder / (count - 1))
    repeated = np.diff(breaks, axis=1, prepend=-np.inf) == 0
    return np.sort(np.where(repeated, breaks[:, -1:], breaks), axis=1)
