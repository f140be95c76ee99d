"""The steps that keep a stray cell, a rare class or rounding error from writing the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._messages import listing
from .._types import Array
from ..reduction.algebra.whitening import COLLINEAR_VARIANCE, redundant_columns, standardization
from ..spatial.sampling.events import Events
from .design import Design
from .outliers import Extremes, Outliers, is_telling

# A class is rare if it would hold few events by chance, within these shares of the window.
_FEW_EVENTS, _RARE_SHARES = 20, (0.005, 0.02)
_MOST_POOLED = 0.2
# With more layers than this, collinearity is expected and screening deals with it.
_MOST_COMPARED = 200
# Variances of a unit combination of standardised layers: below the first it is suspect (two layers
# correlated 0.997), and above the second never put down to rounding.
_SLIGHT, _MOST_ROUNDING = 0.003, 0.05
# The log likelihood per event that a slight combination must gain to stay.
_LEAST_GAIN = 0.05


@dataclass(frozen=True, eq=False)
class Pooling:
    """A row of a rare class, or of one never seen, gets the others' `shares`, and so has no effect.

    The share of a rare class is 0, and that of a numeric column NaN.
    """

    shares: Array

    @classmethod
    def of(cls, design: Design, window: Array, events: Events | None) -> Self:
        """Without `events`, no class is rare."""
        shares, means = np.full(len(design.columns), np.nan), window.mean(axis=0)
        if events is not None and design.categorical:
            found, total = events.counts @ design.encode(events.values), events.counts.sum()
        for columns in (design.slices[name] for name in design.categorical):
            own = means[columns] + 1e-12
            if events is not None:
                small = own < np.clip(_FEW_EVENTS / total, *_RARE_SHARES)
                # A layer of many small classes keeps most of them.
                among_smallest = (own <= own[:, None]) @ own <= _MOST_POOLED
                own *= ~(small & among_smallest & ~is_telling(found[columns], total))
            shares[columns] = own / own.sum()
        return cls(shares)

    @property
    def is_rare(self) -> Array:
        return self.shares == 0

    def __call__(self, X: Array, design: Design) -> Array:
        X = np.where(self.is_rare, 0, X) if design.categorical else X
        for columns in (design.slices[name] for name in design.categorical):
            X[X[:, columns].sum(axis=1) == 0, columns] = self.shares[columns]
        return X


@dataclass(frozen=True, eq=False)
class Rounding:
    """Takes away ``(X - mean) @ slight @ restored``: combinations too slight to be gradients."""

    mean: Array
    slight: Array
    restored: Array

    @classmethod
    def none(cls, n_columns: int) -> Self:
        return cls(np.zeros(n_columns), np.zeros((n_columns, 0)), np.zeros((0, n_columns)))

    @classmethod
    def of(cls, window: Array, events: Array, numeric: Array) -> Self:
        """One goes if rounding explains it, or if it is slight and the events hardly follow it.

        Canopy height, as one elevation less another, is slight but may be the driver.
        """
        X = window[:, numeric]
        mean, inverse_scale, correlation = standardization(X)
        variances, axes = np.linalg.eigh(correlation)
        real = variances > COLLINEAR_VARIANCE
        variances, axes = variances[real], axes[:, real]
        weights = inverse_scale[:, None] * axes
        along = (events[:, numeric] - mean) @ weights / np.sqrt(variances)
        spread = along.var(axis=0).clip(0.05)
        gains = (along.mean(axis=0) ** 2 + spread - 1 - np.log(spread)) / 2
        is_wanted = gains > max(_LEAST_GAIN, gains.max(initial=0) / 2)
        is_rounding = variances < np.minimum(_steps(X) ** 2 / 4 @ weights**2, _MOST_ROUNDING)
        goes = is_rounding | ((variances < _SLIGHT) & ~is_wanted)
        slight, restored = np.zeros((2, len(numeric), goes.sum()))
        slight[numeric] = weights[:, goes]
        restored[numeric] = axes[:, goes] * (X.std(axis=0, ddof=1) * (inverse_scale > 0))[:, None]
        return cls(window.mean(axis=0), slight, restored.T)

    @property
    def is_involved(self) -> Array:
        return np.einsum("jr,rj->j", self.slight, self.restored) > 0.01

    def __call__(self, X: Array) -> Array:
        return X - (X - self.mean) @ self.slight @ self.restored if self.slight.size else X


@dataclass(frozen=True, eq=False)
class Cleaning:
    """Turns a design's columns into those that estimators see; on ordinary layers, the same."""

    design: Design
    outliers: Outliers
    pooling: Pooling
    rounding: Rounding

    @classmethod
    def none(cls, design: Design, window: Array) -> Self:
        size, pooling = len(design.columns), Pooling.of(design, design.encode(window), None)
        return cls(design, Outliers.none(size), pooling, Rounding.none(size))

    @classmethod
    def of(
        cls, design: Design, extremes: Extremes, window: Array, events: Events, where: str
    ) -> tuple[Self, list[str]]:
        """With its notes, from the (layers, n) values at an even sample of `where` it is fitted."""
        rows, numeric = design.encode(window), design.is_numeric
        outliers, notes = Outliers.of(design, extremes, events)
        pooling, rounding = Pooling.of(design, rows, events), Rounding.none(len(numeric))
        columns = np.array(design.columns)
        if pooling.is_rare.any():
            notes.append(
                "Too rare to shape a predictor, so pooled with the other classes: "
                f"{listing(columns[pooling.is_rare])}."
            )
        if 0 < numeric.sum() <= _MOST_COMPARED:
            outliers = outliers.predicting(rows, numeric)
            rows, at_events = outliers(rows), outliers(design.encode(events.values))
            rounding = Rounding.of(rows, np.repeat(at_events, events.counts, axis=0), numeric)
            notes += _doubts(columns[numeric], np.vstack([rows, at_events])[:, numeric], where)
        else:
            outliers.mean[:] = outliers(rows).mean(axis=0)
        if rounding.slight.size:
            notes.append(
                f"{listing(columns[rounding.is_involved])} nearly repeat one another. What little "
                "they differ by is taken for rounding and left out, so they share their loadings."
            )
        return cls(design, outliers, pooling, rounding), notes

    def __call__(self, X: Array, within: Array | None = None) -> Array:
        """The cleaned rows, held `within` a further lower and upper limit if those are given."""
        return self.rounding(self.pooling(self.outliers(X, within), self.design))

    def set_aside(self, X: Array) -> Array:
        """Which cells are of a rare class, or beyond their column's limits."""
        low, high = self.outliers.limits
        return (low > X) | (np.where(self.pooling.is_rare, 0, high) < X)

    def basis_before(self, basis: Array) -> Array:
        """The weights on a design's columns, given those on the cleaned ones."""
        basis = basis - self.rounding.slight @ (self.rounding.restored @ basis)
        for columns in (self.design.slices[name] for name in self.design.categorical):
            shares = self.pooling.shares[columns]
            basis[columns][shares == 0] = shares @ basis[columns]
        return basis


def _steps(X: Array) -> Array:
    """The unit that each column was rounded to; 0 for one of few values, which are exact."""
    gaps = np.diff(np.sort(X, axis=0), axis=0)
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    return np.where((gaps > 0).sum(axis=0) >= 5, smallest, 0)


def _doubts(names: Array, rows: Array, where: str) -> Iterator[str]:
    """Layers that a fit copes with, but that the user should know about."""
    constant, collinear = redundant_columns(rows)
    if constant.any():
        yield f"Constant {where}, so left out: {listing(names[constant])}."
    if collinear.any():
        yield (
            f"{listing(names[collinear])} are exact combinations of one another. "
            "The fit allows for it, but their loadings cannot be told apart; leave one out."
        )
    whole = ~(rows[:100] % 1).any(axis=0)
    coded = [
        name
        for name, column in zip(names[whole], rows.T[whole], strict=True)
        if not (column % 1).any() and 2 < len(np.unique(column)) <= 15
    ]
    if coded:
        yield (
            f"Only a few whole numbers occur in {listing(coded)}, and they are taken as amounts. "
            "If they are class codes, read them with categorical=."
        )
