"""What a test looks at: each layer's ranks and their squares, less what given layers explain."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

from .._sizes import REPEATED_ROWS
from .._types import Array
from ..modelling.survey import Survey
from ..reduction.algebra.ranks import ranking
from ..reduction.algebra.whitening import standardization
from ..reduction.predictors import Curves
from .lattice import Lattice

# Peaks are rarer than trends, and a class on less than this share of the window is mostly noise.
_SQUARE_WEIGHT, _COMMON = 0.5, 0.02
_RANK_PIECES = 256
# A layer of which the given layers leave less than this share of the variance says nothing new.
_LEAST_NEW = 1e-3
# How freely given layers may act: pieces of each one's curve, and patches of their joint values.
_BENDS, _PATCHES, _MOST_PAIRS = 8, 24, 15


@dataclass(frozen=True)
class Terms:
    """Standardised functions of the `columns` that vary: their ranks, then the `squared` ones'."""

    columns: Array
    ranks: Curves
    squared: Array
    mean: Array
    scale: Array
    weights: Array

    @classmethod
    def of(cls, X: Array, columns: Iterable[int]) -> Self:
        kept = np.array([at for at in columns if standardization(X[:, [at]])[1][0]], dtype=int)
        if not len(kept):
            raise ValueError(
                "There is nothing to test: every layer is constant in the window, is given, or "
                "repeats those given."
            )
        own = X[:, kept]
        curves = [_rank_curve(column) for column in own.T]
        ranks = Curves(*np.stack(curves, axis=1))
        squared = np.flatnonzero([len(np.unique(knots)) > 3 for knots in ranks.knots])
        # The share of cells that differ from the commonest value, if that is nearly all.
        weights = np.sqrt(((own != np.median(own, axis=0)).mean(axis=0) / _COMMON).clip(max=1))
        weights = np.append(weights, _SQUARE_WEIGHT * weights[squared])
        raw = cls(kept, ranks, squared, 0 * weights, np.ones(len(weights)), weights)
        maps = raw(X)
        return replace(raw, mean=maps.mean(axis=1), scale=1 / maps.std(axis=1).clip(1e-9))

    @property
    def owners(self) -> Array:
        """The column of each term."""
        return np.append(self.columns, self.columns[self.squared])

    def __call__(self, X: Array) -> Array:
        """The (terms, rows) values."""
        ranks = self.ranks(X[:, self.columns]).T
        # Normal scores, since squared ranks would hardly tell the tails from the flanks.
        squares = ndtri(ranks[self.squared].clip(0.005, 0.995)) ** 2
        return (np.vstack([ranks, squares]) - self.mean[:, None]) * self.scale[:, None]


class Allowance:
    """Takes from maps what the `given` columns explain of them.

    Those may act through curves and pairs, and through the steps or belts that a tree finds for
    each column. The regressions are fitted on fine detail, which is what the test sees. One on the
    whole maps would also take out their chance likeness, which shifted maps would lose twice over.
    """

    def __init__(self, X: Array, given: list[int], tested: list[int], lattice: Lattice) -> None:
        self.terms, self.lattice = Terms.of(X, given), lattice
        self._curved = self.terms.columns[self.terms.squared]
        self._mean, self._scale, _ = standardization(X[:, self._curved])
        some = X[:: len(X) // REPEATED_ROWS + 1]
        tree = DecisionTreeRegressor(
            max_leaf_nodes=_PATCHES, min_samples_leaf=0.004, random_state=0
        )
        self._trees = {
            at: clone(tree).fit(self._ranks(some), some[:, at] / (X[:, at].std() or 1))
            for at in tested
        }

    def smooth(self, X: Array) -> Array:
        """The (functions, rows) of the given columns through which they may act on events."""
        terms = self.terms(X)
        ranks = terms[: len(self.terms.columns)]
        bends = np.linspace(-(3**0.5), 3**0.5, _BENDS + 1)[1:-1]
        ramps = (ranks[self.terms.squared, None] - bends[:, None]).clip(0).reshape(-1, len(X))
        pairs = [one * other for one, other in islice(combinations(ranks, 2), _MOST_PAIRS)]
        return np.vstack(
            [terms, ramps, *pairs, ((X[:, self._curved] - self._mean) * self._scale).T]
        )

    def slopes(self, X: Array, maps: Array, owners: Array) -> dict[int, Array]:
        """For the lattice's rows, and maps that each belong to a column."""
        smooth, fine = self.lattice.detail(self.smooth(X)), self.lattice.detail(maps)
        slopes = {}
        for at in np.unique(owners):
            basis = np.vstack([smooth, self.lattice.detail(self._patches(X, at))])
            inverse = np.linalg.pinv(basis @ basis.T, 1e-8, hermitian=True)
            slopes[at] = fine[owners == at] @ basis.T @ inverse
        return slopes

    def left(self, X: Array, maps: Array, owners: Array, slopes: dict[int, Array]) -> Array:
        smooth, maps = self.smooth(X), maps.copy()
        for at, own in slopes.items():
            maps[owners == at] -= own @ np.vstack([smooth, self._patches(X, at)])
        return maps

    def _ranks(self, X: Array) -> Array:
        return self.terms.ranks(X[:, self.terms.columns])

    def _patches(self, X: Array, column: int) -> Array:
        tree = self._trees[column]
        leaves = np.flatnonzero(tree.tree_.children_left < 0)
        return np.asarray(tree.apply(self._ranks(X)) == leaves[:, None])


class Tested:
    """The `terms` of the tested `columns`, for any rows of the design's.

    Given layers are taken from each numeric column before it is ranked, and again from its terms.
    """

    def __init__(self, survey: Survey, layers: list[str], given: list[str]) -> None:
        design, lattice = survey.design, Lattice.of(survey)
        X, every = design.encode(lattice.places.values), range(len(design.columns))
        self.columns, known = (
            [at for name in names for at in every[design.slices[name]]]
            for names in ([name for name in layers if name not in given], given)
        )
        self._allowance: Allowance | None = None
        if not known or not standardization(X[:, known])[1].any():
            self.terms = Terms.of(X, self.columns)
            return
        self._outliers, owners = survey.cleaning.outliers, np.array(self.columns, dtype=int)
        X = self._outliers(X)
        self._allowance = allowance = Allowance(X, known, self.columns, lattice)
        own = X[:, owners].T
        slopes = allowance.slopes(X, own, owners) if len(owners) else {}
        is_new = allowance.left(X, own, owners, slopes).var(axis=1) > _LEAST_NEW * own.var(axis=1)
        self._first = {at: slopes[at] for at in owners[is_new] if design.is_numeric[at]}
        left = self._numbers_left(X)
        self.terms = Terms.of(left, owners[is_new])
        self._second = allowance.slopes(X, self.terms(left), self.terms.owners)

    def known(self, X: Array) -> Array | None:
        return self._allowance.smooth(self._outliers(X)) if self._allowance else None

    def __call__(self, X: Array) -> Array:
        if self._allowance is None:
            return self.terms(X)
        X = self._outliers(X)
        maps = self.terms(self._numbers_left(X))
        return self._allowance.left(X, maps, self.terms.owners, self._second)

    def _numbers_left(self, X: Array) -> Array:
        assert self._allowance
        return self._allowance.left(X, X.T, np.arange(X.shape[1]), self._first).T


def _rank_curve(column: Array) -> Array:
    knots, ranks = ranking(column, _RANK_PIECES)
    if len(np.unique(knots)) > 3:
        return np.array([knots, ranks])
    # A class's indicator is its own rank, however rare.
    knots = np.repeat([column.min(), column.max()], [_RANK_PIECES, 1])
    return np.array([knots, knots > knots[0]])
