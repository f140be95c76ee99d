"""What every screen shares: a score for each column, and the rule that keeps the best."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._messages import require_count
from .._types import Array


class Selector(SelectorMixin, BaseEstimator):
    """Base of the selectors. X is never copied whole, so it may be a memory-mapped file."""

    n_features_to_select: int | None

    @abstractmethod
    def _select(self, X: Array, y: Array, count: int) -> Array:
        """The indices of at most `count` columns. Read X through `column_blocks`."""

    def _default_count(self, n_rows: int) -> int:
        return int(n_rows / np.log(n_rows))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose columns of the (n, p) matrix X for a numeric or 0/1 response y."""
        rows, response = validate_data(
            self, X, y, ensure_all_finite=False, ensure_min_samples=3, y_numeric=True
        )
        count = (
            self._default_count(len(rows))
            if self.n_features_to_select is None
            else self.n_features_to_select
        )
        count = min(require_count("n_features_to_select", count), rows.shape[1])
        chosen = self._select(rows, standard_response(response), count)
        self.support_ = np.isin(np.arange(rows.shape[1]), chosen)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Screen(Selector):
    """Base of the selectors that score every column once and keep the highest."""

    def __init__(self, n_features_to_select: int | None = None) -> None:
        self.n_features_to_select = n_features_to_select

    @abstractmethod
    def _score(self, X: Array, y: Array) -> Array:
        """A score for each column, 0 for a constant one; y has mean 0 and variance 1."""

    def _order(self) -> Array:
        return np.argsort(-self.scores_, kind="stable")

    def _select(self, X: Array, y: Array, count: int) -> Array:
        self.scores_ = self._score(X, y)
        order = self._order()
        self.ranking_ = np.argsort(order) + 1
        return order[:count]


def standard_response(y: Array) -> Array:
    """y with mean 0 and variance 1, so that no score depends on its origin or units."""
    if y.dtype.kind not in "biuf":
        raise ValueError(f"y must be numbers; got values such as {y[0]!r}.")
    y = y.astype(float)
    if np.ptp(y) <= 1e-14 * np.abs(y).max():
        raise ValueError(f"y must vary; every value is {y[0]:g}.")
    return (y - y.mean()) / y.std()


def column_blocks(
    X: Array, values: int = 2**20, *, check: bool = True
) -> Iterator[tuple[slice, Array]]:
    """Slices of columns with about `values` cells, and views of them, checked for gaps."""
    step = max(values // len(X), 1)
    for start in range(0, X.shape[1], step):
        block = X[:, start : start + step]
        if check:
            require_finite(block, start)
        yield slice(start, start + block.shape[1]), block


def require_finite(block: Array, first_column: int) -> None:
    if block.dtype.kind == "f" and not np.isfinite(block).all():
        row, column = np.argwhere(~np.isfinite(block))[0]
        raise ValueError(
            f"X must have no missing values (NaN or inf); row {row} of column "
            f"{first_column + column} is {block[row, column]}. Impute them, or drop those rows."
        )
