"""Directions that the data alone determine, and the distance between two sets of them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from ..._types import Array

# Candidate matrices are squares of quantities in whitened units, hence the small floors.
RELATIVE_ZERO = 1e-10
ABSOLUTE_ZERO = 1e-20
RELATIVE_TIE = 1e-9
SIGN_TIE = 1e-8


def leading_directions(
    candidate: Array, n_components: int, rows: Callable[[], Array]
) -> tuple[Array, Array]:
    """Return all eigenvalues, largest first, and the leading eigenvectors as columns.

    Eigenvalues within rounding error of zero become zero and yield no eigenvector. ``rows``
    gives the data in the candidate's coordinates, and is called only if eigenvalues tie.
    """
    values, vectors = np.linalg.eigh(candidate)
    values, vectors = values[::-1], vectors[:, ::-1]
    largest = values.max(initial=0)
    values = np.where(values > max(RELATIVE_ZERO * largest, ABSOLUTE_ZERO), values, 0.0)
    rank = np.count_nonzero(values)
    n_kept = min(int(n_components), rank)
    breaks = np.flatnonzero(-np.diff(values[:rank]) > RELATIVE_TIE * values[:rank][:-1]) + 1
    for tied in np.split(np.arange(rank), breaks):
        if len(tied) > 1 and tied[0] < n_kept:
            vectors[:, tied] = _break_tie(vectors[:, tied], rows())
    return values, vectors[:, :n_kept]


def _break_tie(basis: Array, rows: Array) -> Array:
    """Rotate an eigenspace to the axes of its fourth moments, lightest tails first.

    Ties are not exotic: SAVE has the eigenvalue 1 once for each category without events.
    The basis that LAPACK picks among them would depend on the order of the columns.
    """
    weighted = (rows @ basis) * np.linalg.norm(rows, axis=1, keepdims=True)
    return basis @ np.linalg.eigh(weighted.T @ weighted)[1]


def event_signs(event_scores: Array, all_scores: Callable[[], Array]) -> Array:
    """Return the sign for each centred predictor that makes events score above dummies.

    Where the means are equal, the skewness of the events decides, and then that of all rows.
    """
    evidence = event_scores.mean(axis=0)
    for scores in (lambda: event_scores, all_scores):
        undecided = np.abs(evidence) <= SIGN_TIE
        if undecided.any():
            evidence = np.where(undecided, (scores() ** 3).mean(axis=0), evidence)
    return np.where(evidence < 0, -1.0, 1.0)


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
