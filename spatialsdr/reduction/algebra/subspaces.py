"""The distance between two subspaces."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from ..._types import Array


def subspace_distance(a: ArrayLike, b: ArrayLike) -> float:
    """Measure how far apart the spans of two bases are.

    Parameters
    ----------
    a, b : array-like of shape (p, k) or (p,)
        Bases with one direction a column, such as ``estimator.components_.T``.
        They need not be orthonormal.

    Returns
    -------
    float
        The spectral norm of the difference of the two projections: the sine of the largest
        angle between the spans, and 1 if their dimensions differ.

    Examples
    --------
    >>> round(subspace_distance([1, 0], [1, 1]), 3)
    0.707
    """
    first, second = _projection(a), _projection(b)
    if first.shape != second.shape:
        raise ValueError(
            f"Both bases must have one row for each covariate; got {len(first)} and "
            f"{len(second)} rows. Transpose components_ to make a basis."
        )
    return min(float(np.linalg.norm(first - second, 2)), 1.0)


def _projection(basis: ArrayLike) -> Array:
    columns = np.asarray(basis, dtype=float)
    if columns.ndim == 1:
        columns = columns[:, None]
    if columns.ndim != 2 or not 0 < len(columns) >= columns.shape[1]:
        raise ValueError(
            f"A basis must have shape (p, k) with k <= p; got {columns.shape}. "
            "Transpose components_ to make a basis."
        )
    if not np.isfinite(columns).all():
        raise ValueError("A basis must be finite; got NaN or infinity.")
    lengths = np.linalg.norm(columns, axis=0)
    orthonormal = orth(columns[:, lengths > 0] / lengths[lengths > 0])
    return orthonormal @ orthonormal.T
