"""Checking a kinship matrix, and finding its families."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._types import Array

# Published matrices are often rounded to a few decimals.
_ROUNDING = 1e-4


def checked_kinship(kinship: ArrayLike, n_rows: int, y: object = None) -> Array:
    """The matrix as an array; where it and y are both labelled, in the order of y."""
    if isinstance(kinship, pd.DataFrame) and isinstance(y, pd.Series):
        kinship = _in_order(kinship, y.index)
    matrix = np.asarray(
        kinship.toarray() if isinstance(kinship, sparse.sparray | sparse.spmatrix) else kinship,
        dtype=float,
    )
    if matrix.shape != (n_rows, n_rows):
        raise ValueError(
            f"kinship must be {n_rows} x {n_rows}, a row for each of y; got {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("kinship must have no missing values; got NaN or infinity.")
    if (skew := np.abs(matrix - matrix.T).max()) > _ROUNDING * np.abs(matrix).max():
        raise ValueError(f"kinship must be symmetric; it differs from its transpose by {skew:.3g}.")
    return matrix


def family_numbers(kinship: Array) -> Array:
    """Rows share a number when a chain of non-zero kinship joins them."""
    return connected_components(sparse.csr_array(kinship), directed=False)[1]


def decorrelate(kinship: Array, columns: Array) -> tuple[Array, Array]:
    """The eigenvalues of the kinship, and the columns in its eigenvectors; a family at a time."""
    values, rotated = np.empty(len(kinship)), np.empty_like(columns)
    families = family_numbers(kinship)
    order = np.argsort(families, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(families))[:-1]):
        values[rows], vectors = np.linalg.eigh(kinship[np.ix_(rows, rows)])
        rotated[rows] = vectors.T @ columns[rows]
    if values.min() < -_ROUNDING * values.max() or values.max() <= 0:
        raise ValueError(
            "kinship must be positive semi-definite and not zero; its eigenvalues run from "
            f"{values.min():.3g} to {values.max():.3g}."
        )
    return values.clip(0), rotated


def _in_order(kinship: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    if not (labels.is_unique and labels.isin(kinship.index).all()):
        return kinship
    if labels.isin(kinship.columns).all():
        return kinship.loc[labels, labels]
    if kinship.shape[0] != kinship.shape[1]:
        return kinship
    # A file's column labels are text even where its row labels are numbers.
    return kinship.set_axis(kinship.index, axis=1).loc[labels, labels]
