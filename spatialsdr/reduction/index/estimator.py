"""The estimator, and the order of its steps."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..._messages import require_count
from ..._types import Array
from ..algebra.spectrum import leading_directions
from ..algebra.whitening import Whitening, fit_whitening, standardization
from ..linear import PlacedReducer
from ..moments.inverse import directional_matrix
from .field import HiddenField
from .fitting import Candidate, orthonormal
from .link import Link
from .logistic import Likelihood
from .search import Search

MOST_COMPONENTS = 6


class IndexModel(PlacedReducer):
    """Linear predictors and a smooth link, fitted together by penalised likelihood.

    The log odds of an event against a dummy are f(BᵀX) plus a hidden spatial field, which takes
    up clumping that the covariates do not explain. The link f may rise, fall or peak, so one
    estimator serves every shape of response.

    Parameters
    ----------
    n_components : int, default=2
        The number of predictors, at most 6. :func:`select_dimension` chooses it.
    select : bool, default=True
        Keep only the covariates that pay for themselves, unless the evidence favours them all.

    Attributes
    ----------
    components_, mean_, n_components_
        As in :class:`WPSVM`. Covariates that were left out have loadings of exactly zero.
    eigenvalues_ : ndarray of shape (p,)
        The link's mean squared slope along each predictor, then zeros.
    support_ : ndarray of bool, shape (p,)
        The covariates kept.
    evidence_ : float
        The approximate log posterior of the fit, for comparing dimensions on the same rows.

    Notes
    -----
    Without coordinates there is no hidden field, and clumped events will keep too many covariates.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> X = generator.normal(size=(2000, 4))
    >>> y = generator.random(2000) < 0.5 * np.exp(-((X[:, 0] - X[:, 2]) ** 2))
    >>> IndexModel(1).fit(X, y).support_.tolist()
    [True, False, True, False]
    """

    #: A likelihood gains from more dummies than the SVMs need, in the tails above all.
    wants_more_dummies = True

    def __init__(self, n_components: int = 2, *, select: bool = True) -> None:
        self.n_components = n_components
        self.select = select

    def log_odds(self, X: ArrayLike) -> Array:
        """The log intensity at any rows of covariates, up to a constant."""
        check_is_fitted(self, "link_")
        return self.link_(np.asarray(self.transform(X)))

    def _fit(self, X: Array, is_event: Array) -> None:
        require_count("n_components", self.n_components, most=MOST_COMPONENTS)
        super()._fit(X, is_event)
        self.components_[:, ~self.support_] = 0
        self.link_ = Link.fit(self._transform(X), is_event, self._positions(len(X)))

    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        """The mean outer product of the link's gradient, which orders the predictors."""
        mean, inverse_scale, correlation = standardization(X)
        varies = np.flatnonzero(inverse_scale)
        self.support_, self.evidence_ = np.zeros(X.shape[1], dtype=bool), 0.0
        if not len(varies):
            return np.zeros((0, 0))
        standard = np.ascontiguousarray(((X - mean) * inverse_scale).T[varies])
        search = Search(standard, correlation[np.ix_(varies, varies)])
        fit = _dense_fit(search, is_event, int(self.n_components), self._positions(len(X)))
        fit = (search.select(fit) if self.select else fit).optimized(tolerance=1e-3)
        self.evidence_ = search.merit(fit) - fit.likelihood.baseline
        self.support_[varies[list(fit.subset.columns)]] = True
        basis = whitening.inverse[:, varies] @ (inverse_scale[varies, None] * search.loadings(fit))
        return basis @ (fit.link_slopes @ fit.link_slopes.T / len(X)) @ basis.T


def _dense_fit(
    search: Search, is_event: Array, n_components: int, positions: Array | None
) -> Candidate:
    """The best fit on all columns from several starts, then with clumping allowed for."""
    everything = search.subset(range(len(search.standard)))
    likelihood = Likelihood(is_event.astype(float), HiddenField.none(len(is_event)))
    starts = _starts(everything.rows, is_event, min(n_components, everything.rank))
    fits = [Candidate.start(likelihood, everything, start) for start in starts]
    if positions is not None:
        pilot = max(fits, key=lambda fit: fit.evidence)
        field = HiddenField.estimate(positions, likelihood.y, pilot.chance)
        pilot = replace(
            pilot, likelihood=replace(likelihood, field=field), offsets=field.zeros
        ).optimized()
        likelihood = replace(pilot.likelihood, dispersion=pilot.dispersion(field.cells))
        fits = [
            replace(fit, likelihood=likelihood, offsets=pilot.offsets).optimized() for fit in fits
        ]
    return max(fits, key=lambda fit: fit.evidence)


def _starts(rows: Array, is_event: Array, k: int) -> list[Array]:
    """DR's directions, which see peaks; its runner-up; and the mean shift, which sees trends."""
    if k == len(rows):
        return [np.eye(k)]
    window = fit_whitening(rows[:, ~is_event].T)
    candidate = directional_matrix(window.apply(rows[:, is_event].T))
    ranked = window.matrix @ leading_directions(candidate, k + 1, lambda: window.apply(rows.T))[1]
    # Too few dummies to whiten by leave DR short of directions.
    ranked = np.hstack([ranked, np.eye(len(rows))])
    shift = rows[:, is_event].mean(axis=1, keepdims=True)
    starts = [
        ranked[:, :k],
        np.delete(ranked[:, : k + 1], k - 1, axis=1),
        np.hstack([shift, ranked[:, 1:k]]),
    ]
    return [orthonormal(start) for start in starts]
