"""What a survey observed on a lattice: events among trials, or a mark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from .._sizes import FITTED_ROWS
from .._types import Array
from ..modelling.survey import Survey
from ..reduction.field.regression import FieldRegression, Tally
from ..spatial.sampling.background import Searched
from ..spatial.sampling.events import Places
from ..spatial.sampling.thinning import spread_sample
from .baseline import Baseline, basis_of
from .lattice import Lattice

# With this many dummies for each event, the logistic likelihood is the Poisson one.
_DUMMIES_PER_EVENT = 1e6
_ROUNDS = 2


@dataclass(frozen=True)
class Observed:
    """Rows in `cells` of a lattice, each with some `events` among its `trials`.

    A row is some events, a listed dummy, or a cell's share of the effort. `values` are the layers'
    at each row, since the lattice may be coarser than they are.
    """

    lattice: Lattice
    cells: Array
    events: Array
    trials: Array
    values: Array
    offset: Array | float = 0.0
    #: Whether `events` is the sum of a standardised measurement of the trials.
    is_mark: bool = False
    baseline: Baseline | None = None
    #: What 1 stands for in the mark's own units.
    unit: float = 1.0

    @classmethod
    def of(
        cls,
        survey: Survey,
        lattice: Lattice | None = None,
        columns: Sequence[str] = (),
        *,
        ranked: bool = False,
    ) -> Self:
        """On the survey's own lattice, or that of a window which holds it.

        What `columns` of the points explain is the offset. A `ranked` mark has normal scores.
        """
        lattice, background = lattice or Lattice.of(survey), survey.background
        if survey.response is not None:
            return cls._of_responses(survey, lattice, list(columns), ranked)
        rows = spread_sample(survey.events.xy, 2 * FITTED_ROWS)
        events = Places(survey.events.xy, survey.events.values).take(rows)
        counts = survey.events.counts[rows].astype(float)
        if isinstance(background, Searched):
            others, cells = lattice.places, np.arange(len(lattice))
            effort = [background.mean_effort(p.grid)[p.valid.ravel()] for p in lattice.plots]
            weights = lattice.areas * np.concatenate(effort)
            if survey.setting.buffer is not None:
                weights *= survey.domain.in_window(others.xy)
            weights *= _DUMMIES_PER_EVENT * counts.sum() / weights.sum()
        else:
            others = survey.typical
            cells, weights = lattice.cells_at(others.xy), np.ones(len(others.xy))
        whole = cls(
            lattice,
            np.concatenate([lattice.cells_at(events.xy), cells]),
            np.concatenate([counts, 0 * weights]),
            np.concatenate([counts, weights]),
            np.hstack([events.values, others.values]),
        )
        return whole.on_the_lattice()

    @classmethod
    def _of_responses(
        cls, survey: Survey, lattice: Lattice, columns: list[str], ranked: bool
    ) -> Self:
        kept, is_mark, unit = survey.kept, survey.kind == "mark", 1.0
        rows = np.flatnonzero((cells := lattice.cells_at(kept.xy)) >= 0)
        y, trials = survey.responses[rows], kept.counts[rows].astype(float)
        if len(np.unique(y[:1000])) < 2 and len(np.unique(y)) < 2:
            raise ValueError(f"{survey.response!r} must vary among the rows in valid cells.")
        if is_mark:
            y = ndtri((rankdata(y) - 0.5) / len(y)) if ranked else y
            y, unit = (y - y.mean()) / y.std(), float(y.std())
        whole = cls(lattice, cells[rows], y * trials, trials, kept.values[:, rows], 0, is_mark)
        if not columns:
            return replace(whole, unit=unit)
        table = kept.points[columns].iloc[rows]
        baseline = Baseline.fit(basis_of(table), whole.events, trials, is_mark=is_mark)
        # A mark's noise has unit variance.
        left = float((y - baseline.offset).std().clip(1e-6)) if is_mark else 1.0
        events, offset = whole.events / left, baseline.offset / left
        return replace(whole, events=events, offset=offset, baseline=baseline, unit=unit * left)

    def adjusted(self, X: Array) -> Array:
        """(columns, rows) covariates, less what the given columns explain of them."""
        return X if self.baseline is None else self.baseline.left_of(X)

    def on_the_lattice(self) -> Self:
        kept = np.flatnonzero((self.cells >= 0) & (self.trials > 0))
        if not self.is_mark and (total := self.events[kept].sum()) < 2:
            raise ValueError(f"This needs at least 2 events in valid cells; got {total:.0f}.")
        offset = np.broadcast_to(self.offset, len(self.cells))[kept]
        parts = self.cells[kept], self.events[kept], self.trials[kept], self.values[:, kept], offset
        return type(self)(self.lattice, *parts, self.is_mark)

    def merged(self) -> Self:
        """A row for each cell, with the lattice's values, unless rows have offsets of their own."""
        values = self.lattice.places.values
        if np.any(self.offset):
            return replace(self, values=values[:, self.cells])
        sums = self.by_cell(self.events), self.by_cell(self.trials)
        every = type(self)(
            self.lattice, np.arange(len(self.lattice)), *sums, values, 0, self.is_mark
        )
        return every.on_the_lattice()

    def by_cell(self, weights: Array) -> Array:
        return self.lattice.by_cell(self.cells, weights)

    def plain(self) -> FieldRegression:
        """The fit of one level, with no layers and no field."""
        return FieldRegression.without_field(self._tally(np.empty((0, len(self.cells)))))

    def regression(self, X: Array | None = None, *, has_trend: bool = True) -> FieldRegression:
        """On standardised (columns, rows) covariates, the lattice's fixed patterns and a field."""
        fixed = self.lattice.fixed[self.cells].T * np.sqrt(len(self.lattice))
        fixed = fixed if has_trend or len(self.lattice.plots) > 1 else fixed[:0]
        tally = self._tally(fixed if X is None else np.vstack([X, fixed]))
        return FieldRegression.fit(tally, self.lattice.field_layout[2])

    def joint_regression(self, X: Array) -> FieldRegression:
        """As `regression`, but given columns share the credit with the layers and the field."""
        fit = self.regression(X)
        for _ in range(_ROUNDS if self.baseline else 0):
            assert self.baseline
            rest = fit.slopes @ fit.tally.X + fit.field.ravel()[fit.tally.cells]
            again = Baseline.fit(
                self.baseline.basis, self.events, self.trials, is_mark=self.is_mark, beside=rest
            )
            fit = replace(self, offset=again.offset).regression(X)
        return fit

    def _tally(self, X: Array) -> Tally:
        places, shape, _ = self.lattice.field_layout
        X = np.vstack([np.ones(len(self.cells)), X])
        return Tally(
            self.events, self.trials, X, places[self.cells], shape, self.offset, self.is_mark
        )
