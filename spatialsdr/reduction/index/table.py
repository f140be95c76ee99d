"""The rows that the index model is fitted to: few enough, and each distinct one once."""

from dataclasses import dataclass, replace

import numpy as np

from ..._types import Array
from ..algebra.rows import sorted_copies
from .field import MOST_CELLS, HiddenField, block_dispersion, squares_of
from .fitting import Candidate
from .logistic import Likelihood
from .search import Search


@dataclass(frozen=True)
class Table:
    """Rows in the order of their `squares` of the field; without positions, all are in one."""

    search: Search
    likelihood: Likelihood
    squares: Array
    shape: tuple[int, int] | None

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
        return cls(search, likelihood, squares[rows], shape)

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
