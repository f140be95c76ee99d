"""The estimator, and the order of its steps."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..._messages import require_count
from ..._sizes import FEW_ROWS, FITTED_ROWS
from ..._types import Array
from ..algebra.directions import leading_directions, subspace_distance
from ..algebra.rows import canonical_key, draw_rows
from ..algebra.whitening import Whitening, fit_whitening, standardization
from ..base import Needs
from ..linear import PlacedReducer
from ..links.smooth import Link
from ..moments import directional_matrix
from ..predictors import Predictors
from .fitting import Candidate, orthonormal
from .logistic import squares_of
from .search import Table

MOST_COMPONENTS = 6
# A refit from a start adds or drops at most this many covariates.
_WARM_CHANGES = 2
# In log odds. Further dummies will not overturn such a lead of one set of covariates.
_CLEAR_LEAD = 2.0


class IndexModel(PlacedReducer):
    """Linear predictors and a smooth link, fitted together by penalised likelihood.

    The log odds of an event against a dummy are f(BᵀX) plus a hidden spatial field, which takes
    up clumping that the covariates do not explain. The link f may rise, fall or peak, so one
    estimator serves every shape of response.

    Parameters
    ----------
    n_components : int, default=2
        The number of predictors, at most 6. `select_dimension` chooses it.
    select : bool, default=True
        Keep only the covariates that pay for themselves, unless the evidence favours them all.

    Attributes
    ----------
    components_, mean_, n_components_
        As in `WPSVM`. Covariates that were left out have loadings of exactly zero.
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
    needs = Needs("many", ("coordinates", "start"))

    def __init__(self, n_components: int = 2, *, select: bool = True) -> None:
        self.n_components = n_components
        self.select = select

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coordinates: ArrayLike | None = None,
        start: "IndexModel | None" = None,
    ) -> Self:
        """Learn the sufficient predictors; as for `NNIR`, but `coordinates` are optional.

        `start` is a fit of the same columns to similar rows. The search then goes on from its
        covariates and directions, which is many times quicker.
        """
        self._start = start
        try:
            return super().fit(X, y, coordinates)
        finally:
            del self._start

    def log_odds(self, X: ArrayLike) -> Array:
        """The log intensity at any rows of covariates, up to a constant."""
        check_is_fitted(self, "link_")
        return self.link_(np.asarray(self.transform(X))) + self._level

    def reweighted(
        self, X: Array, y: Array, copies: Array, *, coordinates: Array | None, **_: Any
    ) -> list[Predictors] | None:
        """The predictors if each row were there (resamples, n) times, by one Newton step.

        Every covariate may move, whether or not it was kept, which allows for the choice.
        """
        mean, inverse_scale, correlation = standardization(X)
        if not self.n_components_ or not inverse_scale[self.support_].all():
            return None
        varies, own = np.flatnonzero(inverse_scale), self.predictors_
        standard, scales = (
            (X - mean)[:, varies] * inverse_scale[varies],
            inverse_scale[varies, None],
        )
        table = Table.of(standard, correlation[np.ix_(varies, varies)], y == 1, coordinates)
        fit = table.continued(np.flatnonzero(self.support_[varies]), own.weights[varies] / scales)
        every = table.search.everything
        directions = every.whitened(table.search.correlation, table.search.loadings(fit))
        moved = replace(fit, subset=every, directions=directions).reweighted(
            table.sources, y, copies
        )
        weights = np.zeros((len(moved), *own.weights.shape))
        weights[:, varies] = [scales * every.loadings(it, len(varies)) for it in moved]
        return [replace(own, weights=it) for it in weights]

    def _fit(self, X: Array, is_event: Array) -> None:
        require_count("n_components", self.n_components, most=MOST_COMPONENTS)
        super()._fit(X, is_event)
        self.components_[:, ~self.support_] = 0
        self._level = np.log(is_event.sum() / (~is_event).sum())
        self.link_ = Link.fit(self.predictors_(X), is_event, self._positions(len(X)))

    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        """The mean outer product of the link's gradient, which orders the predictors."""
        mean, inverse_scale, correlation = standardization(X)
        varies = np.flatnonzero(inverse_scale)
        self.support_, self.evidence_ = np.zeros(X.shape[1], dtype=bool), 0.0
        if not len(varies):
            return np.zeros((0, 0))
        positions, correlation = self._positions(len(X)), correlation[np.ix_(varies, varies)]
        standard = X[:, varies] - mean[varies]
        standard *= inverse_scale[varies]
        key = canonical_key(standard, is_event)
        if positions is not None:
            # Drawn evenly along this key, a few dummies still cover the window evenly.
            key = squares_of(positions, FEW_ROWS // 4)[0] + key / (2 * np.abs(key).max() + 1)

        def table(most: int) -> Table:
            draw, kinds = np.random.default_rng(0), (is_event, ~is_event)
            rows = np.concatenate(
                [draw_rows(np.flatnonzero(kind), key, most, draw) for kind in kinds]
            )
            at = None if positions is None else positions[rows]
            return Table.of(standard[rows], correlation, is_event[rows], at)

        start, count = self._start, int(self.n_components)
        whole = table(FITTED_ROWS)
        search = whole.search
        if start is not None and start.components_.shape == (count, X.shape[1]):
            loadings = start.components_.T[varies] / inverse_scale[varies, None]
            fit = whole.continued(np.flatnonzero(start.support_[varies]), loadings)
            if len(fit.subset.columns) < len(varies):
                fit = search.stepwise(fit, set(), _WARM_CHANGES)
        else:
            fit = _cold_fit(table(FEW_ROWS), whole, count, self.select)
        self.evidence_ = search.merit(fit) - fit.likelihood.baseline
        self.support_[varies[list(fit.subset.columns)]] = True
        basis = whitening.inverse[:, varies] @ (inverse_scale[varies, None] * search.loadings(fit))
        trials = fit.likelihood.trials
        return basis @ (fit.link_slopes * trials @ fit.link_slopes.T / trials.sum()) @ basis.T


def _cold_fit(few: Table, whole: Table, n_components: int, select: bool) -> Candidate:
    """Search widely on a few rows, and let all of them decide between the best answers."""
    dense, search = _dense_fit(few, n_components), whole.search
    found = [dense]
    if select and dense.subset.rank > n_components:
        found.append(few.search.sparse(dense))
    merits = np.array([few.search.merit(fit) for fit in found])
    if few.likelihood.y.sum() == whole.likelihood.y.sum() and np.ptp(merits) > _CLEAR_LEAD:
        found = [found[merits.argmax()]]
    fits = [whole.continued(np.array(found[0].subset.columns), few.search.loadings(found[0]))]
    if len(found) > 1:
        subset = search.subset(found[1].subset.columns)
        fits.append(
            search.stepwise(search.moved(fits[0], subset, few.search.loadings(found[1])), set())
        )
        # With many columns, a sparse answer can be the better start for the dense one too.
        if subspace_distance(search.loadings(fits[0]), search.loadings(fits[1])) > 0.7:
            fits.append(search.moved(fits[1], search.everything))
    return max(fits, key=search.merit).optimized(tolerance=0.01)


def _dense_fit(table: Table, n_components: int) -> Candidate:
    """The best fit on all columns from several starts, then with clumping allowed for."""
    everything, likelihood = table.search.everything, table.likelihood
    counts = likelihood.y.astype(int), (likelihood.trials - likelihood.y).astype(int)
    events, dummies = (np.repeat(everything.rows.T, count, axis=0) for count in counts)
    starts = _starts(events, dummies, min(n_components, everything.rank))
    fits = [Candidate.start(likelihood, everything, start, None, 1.0) for start in starts]
    pilot, *others = sorted(fits, key=lambda fit: -fit.evidence)
    best = table.with_clumping(pilot)
    # Clumps can put the wrong start first, so a runner-up with other directions gets a turn.
    rivals = [
        replace(fit, likelihood=best.likelihood, offsets=best.offsets).optimized()
        for fit in others[:1]
        if subspace_distance(fit.directions, pilot.directions) > 0.5
    ]
    return max([best, *rivals], key=lambda fit: fit.evidence)


def _starts(events: Array, dummies: Array, k: int) -> list[Array]:
    """DR's directions, which see peaks; its runner-up; and the mean shift, which sees trends."""
    rank = events.shape[1]
    if k == rank:
        return [np.eye(k)]
    window = fit_whitening(dummies)
    candidate = directional_matrix(window.apply(events))
    ranked = window.matrix @ leading_directions(candidate, k + 1, lambda: window.apply(dummies))[1]
    # Too few dummies to whiten by leave DR short of directions.
    ranked = np.hstack([ranked, np.eye(rank)])
    shift = events.mean(axis=0)[:, None]
    starts = [
        ranked[:, :k],
        np.delete(ranked[:, : k + 1], k - 1, axis=1),
        np.hstack([shift, ranked[:, 1:k]]),
    ]
    return [orthonormal(start) for start in starts]
