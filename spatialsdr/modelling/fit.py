"""A survey, a recipe and what they give. Each part is worked out once, when first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from .._parallel import run_each
from .._types import Array
from ..reduction.index.link import Link
from ..reduction.machines.rising_link import RisingLink
from ..reduction.pipelines import final_step, predictors_of, with_components
from ..spatial.layers.covariates import Covariates
from ..spatial.sampling.dummies import default_count
from ..spatial.sampling.folds import ChessboardSplit
from ..spatial.sampling.thinning import spread_sample
from .extrapolation import TrainingRange
from .mapping import mapped_layers
from .model import TableModel
from .recipe import Recipe, link_of
from .reduction import Described, Reduction
from .sample import Sample
from .survey import Survey

# Refits of a census of more pixels than the first number get the second number of dummies.
_MOST_PIXELS, _STAND_INS = 20_000, 8_000
# Past this many events the error of a check lies in the clumping, and more rows only take longer.
_MOST_EVENTS, _THEIR_DUMMIES = 20_000, 30_000


@dataclass(frozen=True)
class Fold:
    """An estimator and link learned without the held-out `rows`, and their log odds for those."""

    rows: Array
    estimator: Any
    link: Link | RisingLink
    log_odds: Array


class Fit(Described):
    """The work that the checks of one recipe on one survey share."""

    def __init__(self, survey: Survey, recipe: Recipe, sample: Sample | None = None) -> None:
        self.survey, self.recipe, self._sample = survey, recipe, sample
        self._folds: dict[tuple[float, int], list[Fold]] = {}
        self._by_dimension: dict[int, Self] = {}

    @property
    def sample(self) -> Sample:
        """The rows that the estimator saw."""
        if self._sample is None:
            self._sample = self.survey.draw(self.recipe.sampling).thinned()
        return self._sample

    @cached_property
    def estimator(self) -> Any:
        """The fitted copy."""
        if (events := self.sample.y.sum()) < 2:
            raise ValueError(f"A fit needs at least 2 events; got {events}.")
        return self.recipe.fit(self.sample)

    @cached_property
    def reduction(self) -> Reduction:  # type: ignore[override]
        return Reduction.of(self.survey.cleaning, self.estimator, self.sample.X[self.sample.y == 0])

    @cached_property
    def scores(self) -> Array:
        """The predictors at each row of the sample."""
        return predictors_of(self.estimator, self.sample.X)

    @cached_property
    def rows(self) -> Sample:
        # What refits and the link start from: unthinned, so the dummies stand for the window.
        sampling, survey = self.recipe.sampling, self.survey
        count = sampling.n_dummies or survey.domain.grid.size
        is_census = sampling.is_census or sampling.method == "pixels"
        if is_census and survey.background.records is None and count > _MOST_PIXELS:
            count = max(_STAND_INS, default_count(survey.n_events))
            rows = survey.draw(replace(sampling, n_dummies=count, method="halton"))
        elif survey.n_events > _MOST_EVENTS and self._sample is None:
            # A rival that is only scored should not hold on to all its rows.
            rows = survey.draw(sampling)
        else:
            rows = self.sample.before_thinning or self.sample
        if rows.y.sum() <= _MOST_EVENTS:
            return rows
        kinds = (np.flatnonzero(rows.y == label) for label in (1, 0))
        kept = [
            own[spread_sample(rows.coordinates[own], most)]
            for own, most in zip(kinds, (_MOST_EVENTS, _THEIR_DUMMIES), strict=True)
        ]
        return rows.take(np.concatenate(kept))

    @cached_property
    def model(self) -> TableModel:
        domain, events, design = self.survey.domain, self.survey.events, self.survey.design
        valid, values = domain.valid_cells(domain.overview)
        xy, X = domain.overview.centres()[valid], design.encode(values)
        areas, background = domain.ground_area(xy), self.survey.background
        searched = X, areas * background.mean_effort(domain.overview)[valid]
        if background.records is not None:
            searched = design.encode(background.records[1]), np.ones(len(background.records[0]))
        return TableModel.of(
            self.reduction,
            link_of(self.estimator, self.rows, self.sample),
            TrainingRange.of(
                self.survey.cleaning, chain([events.values], background.searched_pixels())
            ),
            events=(design.encode(events.values), events.counts),
            searched=searched,
            window=(X, areas * domain.area / areas.sum()),
            notes=self.survey.notes,
        )

    def predictors(self) -> Covariates:
        survey = self.survey
        # Only cells without effort can be beyond the range, which takes a pass to find.
        is_within = self.is_linear or survey.background.bias is None
        function = self.reduction if is_within else self.model.predictors_at
        return mapped_layers(survey.domain, survey.design, function, self.names)

    def with_components(self, count: int) -> Self:
        """The same recipe on the same rows, for another number of predictors."""
        if count == getattr(final_step(self.recipe.estimator), "n_components", None):
            return self
        if count not in self._by_dimension:
            recipe = replace(self.recipe, estimator=with_components(self.recipe.estimator, count))
            self._by_dimension[count] = type(self)(self.survey, recipe, self._sample)
        return self._by_dimension[count]

    def folds(self, board: ChessboardSplit, n_jobs: int | None = None) -> list[Fold]:
        return folds_of([self], board, n_jobs)[0]


def require_fit(fit: Any) -> None:
    if not isinstance(fit, Fit):
        raise TypeError(
            "This needs a fit of where the events are, such as scene.fit(estimator), analysis.fit "
            f"or analysis.map_fit; got {type(fit).__name__}."
        )


def folds_of(fits: Sequence[Fit], board: ChessboardSplit, n_jobs: int | None) -> list[list[Fold]]:
    """Each fit's refits, with one colour of the board held out at a time."""
    key = board.cell_size, board.n_colors
    new = [fit for fit in fits if key not in fit._folds]
    shared = [(fit.recipe, fit.rows) for fit in new]
    tasks = [
        (number, held_out)
        for number, (_, rows) in enumerate(shared)
        for _, held_out in board.split(rows.X, rows.y, rows.coordinates)
    ]
    folds = iter(
        run_each(
            lambda task: _refit(*shared[task[0]], task[1]),
            tasks,
            n_jobs=n_jobs,
            label="Held-out fits",
        )
    )
    for fit in new:
        fit._folds[key] = [next(folds) for _ in range(board.n_colors)]
    return [fit._folds[key] for fit in fits]


def _refit(recipe: Recipe, rows: Sample, held_out: Array) -> Fold:
    if rows.y[held_out].all():
        raise ValueError("A fold has no dummies. Take more dummies, or smaller squares.")
    training = rows.take(np.delete(np.arange(len(rows)), held_out))
    thinned = training.thinned()
    fitted = recipe.fit(thinned)
    link = link_of(fitted, training, thinned)
    return Fold(held_out, fitted, link, link(predictors_of(fitted, rows.X.iloc[held_out])))
