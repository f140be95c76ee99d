"""Screens that fit a spline to one column at a time."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._messages import listing
from ..._types import Array
from ..base import Screen
from .likelihood import largest_ratios
from .projection import centred, explained_variance, orthonormal, standardised
from .quantile import quantile_fits
from .splines import spline_blocks

_CENTRINGS = ("both", "response", "none")


class NEL(Screen):
    """Marginal empirical likelihood screening on B-splines (Zhang et al., 2019).

    A column scores the largest likelihood ratio, over its splines B, against B(x) and y being
    uncorrelated. That finds curved effects on the mean of y, but not effects on its spread.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default n / ln n.
    n_splines : int
        Cubic B-splines for each column, at least 4, with knots at its quantiles.
    centre : {"both", "response", "none"}
        Which of B(x) and y to centre. "none" is the printed recipe, whose scores depend on the
        origin of y, and are all infinite for 0/1 labels.

    Attributes
    ----------
    scores_ : array of shape (p,)
        Infinite where the products g of a spline and y all have one sign.
    tie_breaks_ : array of shape (p,)
        The largest (Σg)² / Σg², which orders equal scores.
    ranking_ : array of shape (p,)
        1 for the best column.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> NEL(1).fit(X, np.cos(2 * X[:, 7])).get_support(indices=True).tolist()
    [7]
    """

    def __init__(
        self, n_features_to_select: int | None = None, *, n_splines: int = 7, centre: str = "both"
    ) -> None:
        super().__init__(n_features_to_select)
        self.n_splines = n_splines
        self.centre = centre

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose columns of the (n, p) matrix X for a numeric or 0/1 response y."""
        if self.centre not in _CENTRINGS:
            raise ValueError(f"centre must be one of {listing(_CENTRINGS)}; got {self.centre!r}.")
        # The printed recipe needs the origin of y, which standardising removes.
        self._raw_response = y
        try:
            return super().fit(X, y)
        finally:
            del self._raw_response

    def _score(self, X: Array, y: Array) -> Array:
        if self.centre == "none":
            y = np.asarray(self._raw_response, dtype=float).ravel()
        scores, self.tie_breaks_ = np.hstack(
            [
                largest_ratios((centred(bases) if self.centre == "both" else bases) * y)
                for bases in spline_blocks(X, self.n_splines)
            ]
        )
        return scores

    def _order(self) -> Array:
        return best_first(self.scores_, self.tie_breaks_)


class NLS(Screen):
    """Nonparametric independence screening by least squares (Fan, Feng and Song, 2011).

    Parameters
    ----------
    n_features_to_select : int, optional
        By default n / ln n.
    n_splines : int
        Cubic B-splines for each column, at least 4, with knots at its quantiles.

    Attributes
    ----------
    scores_ : array of shape (p,)
        The share of the variance of y that each column's splines explain.
    ranking_ : array of shape (p,)
        1 for the best column.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> NLS().fit(X, X[:, 7] ** 2).scores_[7].round(6).item()
    1.0
    """

    def __init__(self, n_features_to_select: int | None = None, *, n_splines: int = 7) -> None:
        super().__init__(n_features_to_select)
        self.n_splines = n_splines

    def _score(self, X: Array, y: Array) -> Array:
        blocks = spline_blocks(X, self.n_splines)
        return np.concatenate([explained_variance(standardised(bases), y) for bases in blocks])


class QaSIS(Screen):
    """Quantile-adaptive screening (He, Wang and Hong, 2013).

    Away from the median it also finds columns that change only the spread of y. A quantile of 0/1
    labels seldom moves, so `NEL` and `NLS` suit those better.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default n / ln n.
    quantile : float
        Between 0 and 1.
    n_splines : int
        Cubic B-splines for each column, at least 4, with knots at its quantiles.

    Attributes
    ----------
    scores_ : array of shape (p,)
        The mean squared distance of the fitted quantile from that of y, over the variance of y.
    ranking_ : array of shape (p,)
        1 for the best column.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> X = generator.uniform(size=(400, 20))
    >>> y = X[:, 7] ** 2 * generator.normal(size=400)
    >>> QaSIS(1, quantile=0.75).fit(X, y).get_support(indices=True).tolist()
    [7]
    """

    def __init__(
        self, n_features_to_select: int | None = None, *, quantile: float = 0.5, n_splines: int = 7
    ) -> None:
        super().__init__(n_features_to_select)
        self.quantile = quantile
        self.n_splines = n_splines

    def _score(self, X: Array, y: Array) -> Array:
        if not isinstance(self.quantile, Real) or not 0 < float(self.quantile) < 1:
            raise ValueError(f"quantile must be above 0 and below 1; got {self.quantile!r}.")
        overall, scores = np.quantile(y, self.quantile), []
        for bases in spline_blocks(X, self.n_splines):
            # The splines sum to 1, so the constant can stand in for the first.
            designs = standardised(bases)
            designs[:, 0] = len(y) ** -0.5
            fits = quantile_fits(orthonormal(designs), y, self.quantile)
            scores.append(np.mean((fits - overall) ** 2, axis=1) * bases.any(axis=(1, 2)))
        return np.concatenate(scores)


def best_first(scores: Array, tie_breaks: Array) -> Array:
    return np.lexsort((-tie_breaks, -scores))
