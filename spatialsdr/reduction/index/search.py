"""The search for the set of covariates, and the directions, with the most evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.special import betaln

from ..._types import Array
from ..algebra.rows import sorted_copies
from .fitting import Candidate, Subset
from .logistic import MOST_CELLS, HiddenField, Likelihood, block_dispersion, squares_of

# The prior chance that every covariate matters. The rest goes to smaller sets, the smallest first.
_DENSE_PRIOR = 0.6
# Chi-squared statistics past which adding, or dropping, a column is not worth a refit.
_TOO_WEAK_TO_ADD, _TOO_STRONG_TO_DROP = 3.0, 20.0


@dataclass(frozen=True)
class Search:
    """`standard` holds the standardised columns as (p, n); all of them vary."""

    standard: Array
    correlation: Array

    def subset(self, columns: Iterable[int]) -> Subset:
        return Subset.of(tuple(sorted(map(int, columns))), self.standard, self.correlation)

    @cached_property
    def everything(self) -> Subset:
        return self.subset(range(len(self.standard)))

    def loadings(self, fit: Candidate) -> Array:
        return fit.subset.loadings(fit.directions, len(self.standard))

    def sparse(self, dense: Candidate) -> Candidate:
        """Search up from single columns and down from the dense fit, and keep the better."""
        k = dense.directions.shape[1]
        if dense.subset.rank == k:
            return dense
        seen: set[tuple[int, ...]] = set()
        sparse = self.stepwise(self._single_columns(dense), seen)
        wald = dense.wald_statistics()
        clear = self.subset(np.argsort(-wald)[: max(k, int((wald > 4 + 2 * k).sum()))])
        if clear.rank < k or clear.columns in seen:
            return sparse
        return max(sparse, self.stepwise(self.moved(dense, clear), seen), key=self.merit)

    def merit(self, fit: Candidate) -> float:
        """The log posterior of the fit's set of columns, up to a constant."""
        count, size, k = len(self.standard), len(fit.subset.columns), fit.directions.shape[1]
        if size == count:
            return fit.evidence + np.log(_DENSE_PRIOR)
        shares = (np.arange(count - k) + 2.0) ** -2
        log_sets = -np.log(count + 1) - betaln(count - size + 1, size + 1)
        return (
            fit.evidence + np.log((1 - _DENSE_PRIOR) * shares[size - k] / shares.sum()) - log_sets
        )

    def moved(self, fit: Candidate, subset: Subset, loadings: Array | None = None) -> Candidate:
        """Refit on other columns, from the predictors there closest to the fit's or to others."""
        if loadings is not None:
            directions = subset.whitened(self.correlation, loadings)
            return Candidate.start(fit.likelihood, subset, directions, fit.offsets)
        directions = subset.whitened(self.correlation, self.loadings(fit))
        return replace(fit, subset=subset, directions=directions).optimized()

    def _single_columns(self, dense: Candidate) -> Candidate:
        """The best columns to serve as the predictors themselves, chosen one after another."""
        likelihood, terms = dense.likelihood, [self.standard, self.standard**2 / 2]
        trials = likelihood.trials / likelihood.trials.sum()
        centred = likelihood.y - likelihood.share * likelihood.trials
        scores = np.sum(
            [(t @ centred) ** 2 / (t**2 @ trials - (t @ trials) ** 2).clip(1e-9) for t in terms],
            axis=0,
        )
        chosen: tuple[int, ...] = ()
        while True:
            options = (self.subset((*chosen, j)) for j in np.argsort(-scores) if j not in chosen)
            usable = islice((subset for subset in options if subset.rank > len(chosen)), 2)
            fits = [Candidate.start(likelihood, s, np.eye(s.rank), dense.offsets) for s in usable]
            fit = max(fits, key=lambda fit: fit.evidence, default=dense)
            chosen = fit.subset.columns
            if fit.directions.shape[1] == dense.directions.shape[1]:
                return fit
            scores = fit.added_value(
                np.stack(terms + [self.standard * z for z in fit.predictors], 1)
            )

    def stepwise(self, fit: Candidate, seen: set[tuple[int, ...]], most: int = 1000) -> Candidate:
        """Add or drop one column at a time while that raises the merit, `most` times."""
        for _ in range(most):
            seen.add(fit.subset.columns)
            subsets = [s for s in map(self.subset, self._neighbours(fit)) if s.columns not in seen]
            seen.update(subset.columns for subset in subsets)
            fits = [self.moved(fit, s) for s in subsets if s.rank >= fit.directions.shape[1]]
            best = max([fit, *fits], key=self.merit)
            if best is fit:
                break
            fit = best
        return fit

    def _neighbours(self, fit: Candidate) -> Iterator[set[int]]:
        columns = fit.subset.columns
        gains = fit.added_value(self.standard[:, None] * fit.link_slopes)
        gains[list(columns)] = 0
        if gains.max() > _TOO_WEAK_TO_ADD:
            yield {*columns, int(gains.argmax())}
        if fit.subset.rank > fit.directions.shape[1]:
            wald = fit.wald_statistics()
            if wald.min() < _TOO_STRONG_TO_DROP:
                yield set(columns) - {columns[wald.argmin()]}


@dataclass(frozen=True)
class Table:
    """Rows in the order of their `squares` of the field; without positions, all are in one.

    `sources` says which of them each of the rows given has joined.
    """

    search: Search
    likelihood: Likelihood
    squares: Array
    shape: tuple[int, int] | None
    sources: Array

    @classmethod
    def of(
        cls, standard: Array, correlation: Array, is_event: Array, positions: Array | None
    ) -> "Table":
        """Events and dummies with the same (n, p) values, in one square, become one row."""
        squares, shape = np.zeros(len(standard), dtype=np.intp), None
        if positions is not None:
            squares, shape = squares_of(positions, min(MOST_CELLS, max(int(is_event.sum()), 4)))
        order, starts = sorted_copies(np.column_stack([standard, squares]))
        events = np.add.reduceat(is_event[order].astype(float), starts)
        trials = np.diff(starts, append=len(order)).astype(float)
        by_square = np.argsort(squares[order[starts]], kind="stable")
        rows = order[starts][by_square]
        likelihood = Likelihood(events[by_square], trials[by_square], HiddenField.none(len(rows)))
        search = Search(np.ascontiguousarray(standard[rows].T), correlation)
        sources = np.empty(len(order), dtype=np.intp)
        sources[order] = np.repeat(np.argsort(by_square), trials.astype(np.intp))
        return cls(search, likelihood, squares[rows], shape, sources)

    def with_clumping(self, pilot: Candidate) -> Candidate:
        """The fit again, beside a hidden field for what it left unexplained."""
        if self.shape is None:
            return pilot.optimized()
        field = HiddenField.estimate(self.squares, self.shape, *pilot.misfit)
        likelihood = replace(self.likelihood, field=field)
        fit = replace(pilot, likelihood=likelihood, offsets=field.zeros).optimized(1.0)
        factor = block_dispersion(field.cells, self.search.everything.rows.T, *fit.misfit)
        return replace(fit, likelihood=replace(likelihood, dispersion=factor)).optimized()

    def continued(self, columns: Array, loadings: Array) -> Candidate:
        """The fit on these columns, from the (p, k) standardised loadings of one to other rows."""
        subset = self.search.subset(columns) if len(columns) else self.search.everything
        if subset.rank < loadings.shape[1]:
            subset = self.search.everything
        directions = subset.whitened(self.search.correlation, loadings[:, : subset.rank])
        return self.with_clumping(Candidate.start(self.likelihood, subset, directions, None, 3.0))
