"""Standardising and whitening that tolerate constant and collinear columns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._types import Array
from .rows import map_rows, row_blocks

# A combination of standardised columns with less variance than this is taken for rounding
# error. Single precision leaves 1e-14 to 1e-10 in a layer that is the difference of two others.
COLLINEAR_VARIANCE = 1e-8


@dataclass(frozen=True)
class Whitening:
    """The map ``(X - mean) @ matrix`` to uncorrelated columns of unit variance.

    ``matrix`` is p x rank, so a direction ``v`` in whitened coordinates is ``matrix @ v`` in
    the covariates' units. Of all equivalent loadings, those have the least standardised norm.
    ``inverse`` (rank x p) takes such loadings back to whitened coordinates.
    """

    mean: Array
    matrix: Array
    inverse: Array

    def apply(self, X: Array) -> Array:
        """Whiten the rows of ``X``."""
        return project(X, self.mean, self.matrix)


def project(X: Array, mean: Array, matrix: Array) -> Array:
    """Compute ``(X - mean) @ matrix`` without a centred copy of ``X``."""
    return map_rows(lambda rows: (rows - mean) @ matrix, X, width=X.shape[1])


def fit_whitening(X: Array) -> Whitening:
    """Whiten by the sample covariance of ``X`` (divisor n - 1), dropping what is redundant."""
    mean, inverse_scale, correlation = standardization(X)
    variances, axes = np.linalg.eigh(correlation)
    kept = variances > COLLINEAR_VARIANCE
    axes, deviations = axes[:, kept], np.sqrt(variances[kept])
    scale = np.divide(1, inverse_scale, out=np.zeros_like(mean), where=inverse_scale > 0)
    return Whitening(
        mean, inverse_scale[:, None] * axes / deviations, (scale[:, None] * axes * deviations).T
    )


def redundant_columns(X: ArrayLike) -> tuple[Array, Array]:
    """Find the columns that whitening ignores or shares loadings between.

    Parameters
    ----------
    X : array-like of shape (n, p)
        Finite covariates.

    Returns
    -------
    constant, collinear : ndarray of bool, shape (p,)
        Columns that vary by rounding error at most, and the other columns that take part in
        a linear dependence.

    Examples
    --------
    >>> X = [[7, 0, 1, 3], [7, 1, 0, 1], [7, 1, 0, 4], [7, 0, 1, 1]]
    >>> constant, collinear = redundant_columns(X)
    >>> constant.tolist(), collinear.tolist()
    ([True, False, False, False], [False, True, True, False])
    """
    _, inverse_scale, correlation = standardization(np.asarray(X, dtype=float))
    variances, axes = np.linalg.eigh(correlation)
    constant = inverse_scale == 0
    involvement = (axes[:, variances <= COLLINEAR_VARIANCE] ** 2).sum(axis=1)
    return constant, ~constant & (involvement > COLLINEAR_VARIANCE)


def standardization(X: Array) -> tuple[Array, Array, Array]:
    """Return the means, the reciprocal standard deviations and the correlation matrix.

    A constant column has zero for its reciprocal and for all its correlations.
    """
    n_rows, n_columns = X.shape
    # Summing deviations from a provisional mean keeps the digits that a far origin would cost.
    origin = X[:: max(n_rows // 1000, 1)].mean(axis=0, dtype=float)
    total, products = np.zeros(n_columns), np.zeros((n_columns, n_columns))
    for block in row_blocks(n_rows, n_columns):
        deviations = X[block] - origin
        total += np.ones(len(deviations)) @ deviations
        products += deviations.T @ deviations
    mean = origin + total / n_rows
    covariance = (products - np.outer(total, total) / n_rows) / max(n_rows - 1, 1)
    scale = np.sqrt(np.maximum(np.diag(covariance), 0))
    varies = scale > 0
    for column in np.flatnonzero(varies & (scale < 1e-6 * np.abs(mean))):
        varies[column] = not _is_rounding_noise(X[:, column])
    inverse_scale = np.divide(1, scale, out=np.zeros(n_columns), where=varies)
    return mean, inverse_scale, inverse_scale[:, None] * covariance * inverse_scale


def _is_rounding_noise(column: Array) -> bool:
    """Tell whether a column spans only the last digits of the precision it was stored in."""
    with np.errstate(over="ignore"):
        was_single = np.array_equal(column, column.astype(np.float32))
    resolution = 4 * np.finfo(np.float32).eps if was_single else 256 * np.finfo(float).eps
    return bool(np.ptp(column) <= resolution * np.abs(column).max())
