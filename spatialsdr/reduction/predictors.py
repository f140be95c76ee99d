"""What a fitted estimator computes, as plain arrays: features of the columns, and their weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._types import Array
from .algebra.rows import map_rows


@dataclass(frozen=True, eq=False)
class Columns:
    """The `kept` columns, held within (2, kept) `limits`, less a `centre` and times a `scale`."""

    kept: Array
    limits: Array
    centre: Array
    scale: Array

    @classmethod
    def of(
        cls,
        kept: Array,
        centre: Array | float = 0.0,
        scale: Array | float = 1.0,
        ends: tuple[float, float] = (-np.inf, np.inf),
    ) -> Self:
        """From a mask of the columns, and the `ends` within which the results are held."""
        ones = np.ones(np.count_nonzero(kept))
        limits = centre + np.outer(ends, ones) / np.where(scale, scale, 1)
        return cls(np.flatnonzero(kept), limits, centre * ones, scale * ones)

    def __call__(self, X: Array) -> Array:
        X = X if len(self.kept) == X.shape[1] else X[:, self.kept]
        X = X.clip(*self.limits) if np.isfinite(self.limits).any() else X
        return X - self.centre if (self.scale == 1).all() else (X - self.centre) * self.scale

    def then(self, later: "Columns") -> "Columns":
        """Both steps as one."""
        centre, scale = self.centre[later.kept], self.scale[later.kept]
        limits = self.limits[:, later.kept].clip(*(centre + later.limits / scale))
        return Columns(
            self.kept[later.kept], limits, centre + later.centre / scale, scale * later.scale
        )


@dataclass(frozen=True, eq=False)
class Curves:
    """Each column is straight between a row of `knots`, where it has a row of `values`."""

    knots: Array
    values: Array

    def __call__(self, X: Array) -> Array:
        curves = zip(X.T, self.knots, self.values, strict=True)
        return np.column_stack([np.interp(*curve) for curve in curves])


@dataclass(frozen=True, eq=False)
class Kernel:
    """Likeness to each landmark: exp(−Σ|difference|), or if `gaussian`, exp(−distance² / 2)."""

    landmarks: Array
    gaussian: bool = False
    #: Whether the landmarks are the training rows themselves, events and all.
    is_exact: bool = False

    def __call__(self, rows: Array) -> Array:
        if not self.gaussian:
            exponent = distances(rows, self.landmarks, "cityblock")
            return np.exp(np.negative(exponent, out=exponent), out=exponent)
        # Two extra columns put the squared lengths into the one matrix product.
        left, right = (
            np.column_stack([part, *[-0.5 * (part**2).sum(axis=1), np.ones(len(part))][::order]])
            for part, order in ((rows, 1), (self.landmarks, -1))
        )
        exponent = left @ right.T
        return np.exp(exponent, out=exponent)


@dataclass(frozen=True, eq=False)
class Predictors:
    """``features(X) @ weights - offset``, whose features come from the steps that are given.

    `foreign` is any part of a Pipeline that cannot be put into arrays. It comes first.
    """

    columns: Columns
    weights: Array
    offset: Array
    curves: Curves | None = None
    kernel: Kernel | None = None
    foreign: Callable[[Array], Array] | None = None

    @classmethod
    def linear(cls, mean: Array, weights: Array) -> Self:
        return cls(Columns.of(np.ones(len(mean), bool), mean), weights, np.zeros(weights.shape[1]))

    @property
    def count(self) -> int:
        return self.weights.shape[1]

    @property
    def names(self) -> list[str]:
        return [f"SP{number + 1}" for number in range(self.count)]

    @property
    def is_linear(self) -> bool:
        return self.kernel is None and self.foreign is None

    def features(self, X: Array) -> Array:
        for step in (self.foreign, self.columns, self.curves, self.kernel):
            X = X if step is None else step(X)
        return X

    def __call__(self, X: Array) -> Array:
        return map_rows(
            lambda rows: self.features(rows) @ self.weights - self.offset,
            X,
            width=max(X.shape[1], len(self.weights)),
        )

    def first(self, count: int) -> Self:
        return replace(self, weights=self.weights[:, :count], offset=self.offset[:count])

    def beside(self, others: Iterable["Predictors"]) -> Self:
        """With further weights on the same features."""
        parts: list[Predictors] = [self, *others]
        weights, offsets = [it.weights for it in parts], [it.offset for it in parts]
        return replace(self, weights=np.hstack(weights), offset=np.concatenate(offsets))

    def after(self, earlier: Columns, n_columns: int) -> Self:
        """The same function of what the `earlier` step takes."""
        columns = earlier.then(self.columns)
        if self.kernel is not None:
            return replace(self, columns=columns)
        # Spread over every column, so that a refit may select others.
        limits, centre = np.outer([-np.inf, np.inf], np.ones(n_columns)), np.zeros(n_columns)
        weights = np.zeros((n_columns, self.count))
        limits[:, columns.kept], centre[columns.kept] = columns.limits, columns.centre
        weights[columns.kept] = self.weights * columns.scale[:, None]
        every = Columns(np.arange(n_columns), limits, centre, np.ones(n_columns))
        return replace(self, columns=every, weights=weights)


def distances(left: Array, right: Array, metric: str) -> Array:
    # Imported here because scipy.spatial is slow to load and most fits never need it.
    from scipy.spatial.distance import cdist

    return cdist(left, right, metric)
