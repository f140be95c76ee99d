"""A linear mixed model for relatives, by restricted maximum likelihood."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.sparse.csgraph import connected_components
from scipy.stats import t as student
from sklearn.utils import check_X_y

from .._display import Displayed
from .._types import Array
from .base import standard_response

_HIGHEST_SHARE = 1 - 1e-8
# Published matrices are often rounded to a few decimals.
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel(Displayed):
    """The result of `mixed_model`.

    Attributes
    ----------
    table : DataFrame
        ``estimate``, ``standard_error`` and ``pvalue`` of the intercept and each column. A column
        that the earlier ones already span has NaN.
    variances : DataFrame
        ``estimate`` and ``standard_error`` of the ``genetic`` and ``residual`` variances.
    """

    table: pd.DataFrame
    variances: pd.DataFrame

    def _heading(self) -> str:
        genetic, residual = self.variances["estimate"]
        return f"genetic variance {genetic:.3g}, residual variance {residual:.3g}"


def mixed_model(X: ArrayLike, y: ArrayLike, kinship: ArrayLike) -> MixedModel:
    """Fit y = intercept + Xβ + error, where the error has covariance σg² kinship + σe² I.

    Its p-values hold only for columns that were chosen without looking at this y; after a screen,
    use `screen_and_test`.

    Examples
    --------
    >>> from spatialsdr.simulate import family_data
    >>> data = family_data("S3", n=400, p=5)
    >>> mixed_model(data.X, data.y, data.kinship).table["estimate"].round().tolist()[1:]
    [2.0, 2.0, 2.0, 2.0, -4.0]
    """
    columns, response = check_X_y(X, y, dtype=float, y_numeric=True, ensure_min_features=0)
    standard_response(response)
    names = ["intercept", *getattr(X, "columns", range(columns.shape[1]))]
    design = np.column_stack([np.ones(len(response)), columns])
    if design.shape[1] > len(response) - 2:
        raise ValueError(
            f"A mixed model needs 3 more rows than columns; got {columns.shape}. Screen first."
        )
    kept = _independent_columns(design)
    values, rotated = decorrelate(
        checked_kinship(kinship, len(response), y), np.column_stack([design[:, kept], response])
    )
    if np.ptp(values) < 1e-8 * values.max():
        raise ValueError(
            "kinship must relate some rows, or the two variances cannot be told apart."
        )
    # An orthonormal design and a kinship of unit size keep the search well scaled.
    basis, triangle = np.linalg.qr(rotated[:, :-1])
    size, start = values.mean(), basis.T @ rotated[:, -1]
    problem = _Rotated(basis, rotated[:, -1] - basis @ start, values / size)
    share = problem.best_share()
    coefficients, inverse, variance = problem.solve(share)
    to_columns = np.linalg.inv(triangle)
    estimates = to_columns @ (start + coefficients)
    errors = np.sqrt(variance * np.diag(to_columns @ inverse @ to_columns.T))
    table = pd.DataFrame(
        np.nan, pd.Index(names, name="variable"), ["estimate", "standard_error", "pvalue"]
    )
    table.iloc[kept] = np.c_[
        estimates, errors, 2 * student.sf(np.abs(estimates / errors), problem.freedom)
    ]
    components = (
        np.c_[[share, 1 - share], problem.variance_errors(share, inverse)]
        * variance
        / [[size], [1]]
    )
    return MixedModel(
        table, pd.DataFrame(components, ["genetic", "residual"], ["estimate", "standard_error"])
    )


def _independent_columns(design: Array) -> Array:
    """Those that the columns before them do not span; neighbouring markers often repeat."""
    basis, kept = np.empty((len(design), 0)), []
    for index, column in enumerate(design.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if (length := np.linalg.norm(rest)) > 1e-9 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / length])
            kept.append(index)
    return np.array(kept)


@dataclass(frozen=True)
class _Rotated:
    """The model where rows are independent, with variance ∝ share · values + 1 − share."""

    design: Array
    response: Array
    values: Array

    @property
    def freedom(self) -> int:
        return len(self.design) - self.design.shape[1]

    def _weights(self, share: float) -> Array:
        return 1 / (share * self.values + 1 - share)

    def _regression(self, share: float) -> tuple[Array, tuple[Array, bool], float]:
        root = np.sqrt(self._weights(share))
        design, response = self.design * root[:, None], self.response * root
        factor = cho_factor(design.T @ design, check_finite=False)
        coefficients = cho_solve(factor, response @ design, check_finite=False)
        return coefficients, factor, float(((response - design @ coefficients) ** 2).sum()) + 1e-300

    def deviance(self, share: float) -> float:
        _, (factor, _), squares = self._regression(share)
        determinants = 2 * np.log(np.diag(factor)).sum() - np.log(self._weights(share)).sum()
        return float(self.freedom * np.log(squares) + determinants)

    def best_share(self) -> float:
        """A coarse grid first, since the deviance can have two minima."""
        grid = np.linspace(0, _HIGHEST_SHARE, 21)
        at = int(np.argmin([self.deviance(share) for share in grid]))
        bounds = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
        refined = minimize_scalar(self.deviance, bounds=bounds, options={"xatol": 1e-10}).x
        return float(min(grid[at], refined, key=self.deviance))

    def solve(self, share: float) -> tuple[Array, Array, float]:
        coefficients, factor, squares = self._regression(share)
        return coefficients, cho_solve(factor, np.eye(len(coefficients))), squares / self.freedom

    def variance_errors(self, share: float, inverse: Array) -> Array:
        """From the expected information, tr(P Vᵢ P Vⱼ) / 2, as shares of the total variance."""
        weights = self._weights(share)
        weighted = self.design * weights[:, None]
        projection = np.diag(weights) - weighted @ inverse @ weighted.T
        slopes = np.array([self.values, np.ones(len(weights))])
        return np.sqrt(np.diag(np.linalg.pinv(slopes @ projection**2 @ slopes.T / 2)))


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
