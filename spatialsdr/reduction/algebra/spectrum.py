"""From a candidate matrix to directions that are determined by the data alone."""

from collections.abc import Callable

import numpy as np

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
