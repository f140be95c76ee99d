"""A survey, a recipe and what they give. Each part is worked out once, when first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .._parallel import Attempts, run_each
from .._sizes import REPEATED_ROWS
from .._types import Array
from ..reduction.links.rising import RisingLink
from ..reduction.links.smooth import Link
from ..reduction.pipelines import final_step, needs_of, with_components
from ..reduction.predictors import Predictors
from ..spatial.layers.covariates import Covariates
from ..spatial.sampling.background import Searched
from ..spatial.sampling.folds import ChessboardSplit
from ..spatial.sampling.thinning import spread_sample
from .cleaning import Cleaning
from .gradients import Gradients
from .intensity import Calibration
from .mapping import mapped_layers
from .model import Core
from .recipe import Learned, Recipe
from .refits import MAP_REFITS, Refits
from .sample import Sample
from .searched import SearchedRange
from .survey import Survey


@dataclass(frozen=True)
class Fold:
    """Predictors and a link learned without the held-out `rows`, and their values for those."""

    rows: Array
    predictors: Predictors
    link: Link | RisingLink
    values: Array


class Fit:
    """The work that the checks of one recipe on one survey share."""

    def __init__(self, survey: Survey, recipe: Recipe) -> None:
        if (is_for_marks := needs_of(recipe.estimator).mark) and survey.mark is None:
            raise ValueError(
                "PSVM explains a measurement of the events: name its column, as in "
                "scene.fit(PSVM(), mark='dbh'). For where the events are, use WPSVM."
            )
        if survey.mark is not None and not is_for_marks:
            raise ValueError(
                f"mark={survey.mark!r} needs PSVM, alone or ending a Pipeline; "
                f"got {recipe.estimator!r}."
            )
        self.survey, self.recipe = survey, recipe
        self.fitted_elsewhere: Any = None
        self._folds: dict[tuple[float, int], list[Fold]] = {}
        self._refits: dict[tuple[float | None, int], Refits] = {}
        self._by_dimension: dict[int, Self] = {}

    @classmethod
    def default(cls, survey: Survey, estimator: Any, **sampling: Any) -> Self:
        return cls(survey, Recipe.default(estimator, survey, **sampling))

    @cached_property
    def learned(self) -> Learned:
        if self.survey.n_events < 2:
            raise ValueError(f"A fit needs at least 2 events; got {self.survey.n_events}.")
        drawn = self.recipe.draw(self.survey)
        rows = vars(self).setdefault("rows", self._repeated(drawn))
        return replace(self.recipe.learn(drawn, fitted=self.fitted_elsewhere), rows=rows)

    @cached_property
    def rows(self) -> Sample:
        """What refits and the link start from: not too many, and not thinned."""
        return self._repeated(None)

    @cached_property
    def sample(self) -> Sample:
        return self.learned.seen.compared

    @cached_property
    def scores(self) -> Array:
        return self.learned.predictors(self.sample.X.to_numpy())

    @cached_property
    def gradients(self) -> Gradients:
        if not self.learned.predictors.count:
            raise ValueError("The estimator found no direction along which the events differ.")
        return Gradients.of(self.learned, self.survey.cleaning, self.window_rows(self.learned.seen))

    @cached_property
    def core(self) -> Core:
        """The model, without the refits that only its bands need."""
        survey, own = self.survey, self._calibration
        return Core(survey.cleaning, own.searched, self.gradients, own.surface, survey.notes)

    @cached_property
    def refitted_core(self) -> Core:
        """With refits, unless the events allow none."""
        return Attempts()("", lambda: self.with_refits(self.refits(), MAP_REFITS)) or self.core

    def with_refits(self, refits: Refits, count: int, n_jobs: int | None = None) -> Core:
        members, reach = refits.members(count, n_jobs), refits.blocks.multiplier(0.95)
        return replace(self.core, surface=self._calibration.with_refits(members, reach))

    def require_dummies(self) -> None:
        if self.survey.mark is not None:
            raise ValueError(
                f"This needs a fit of where the events are; got one of {self.survey.mark!r}. "
                "Its plot() shows how that changes along the predictors."
            )

    def window_rows(self, rows: Sample) -> Array:
        """The cleaned columns at the dummies or, as marks have none, at a sample of the window."""
        if rows.is_dummy.any():
            return np.asarray(rows.X.to_numpy()[rows.is_dummy])
        return self.survey.encode(self.survey.typical.values)

    def predictor_maps(self) -> Covariates:
        survey, predictors = self.survey, self.learned.predictors
        # Linear predictors need no link and no range, which take a pass over the window to find.
        if predictors.is_linear:
            function = partial(_cleaned, predictors, survey.cleaning)
        else:
            function = partial(self.core.outputs, ["predictors"])
        return mapped_layers(survey.domain, survey.design, function, predictors.names)

    def with_components(self, count: int) -> Self:
        """The same recipe on the same rows, for another number of predictors."""
        if count == getattr(final_step(self.recipe.estimator), "n_components", None):
            return self
        if count not in self._by_dimension:
            recipe = replace(self.recipe, estimator=with_components(self.recipe.estimator, count))
            self._by_dimension[count] = type(self)(self.survey, recipe)
            self._by_dimension[count].rows = self.rows
        return self._by_dimension[count]

    def folds(self, board: ChessboardSplit, n_jobs: int | None = None) -> list[Fold]:
        return folds_of([self], board, n_jobs)[0]

    def refits(self, block_size: float | None = None, seed: int | None = None) -> Refits:
        """The fits to resampled blocks, which loadings, curves and maps share."""
        key = block_size, self.recipe.sampling.seed if seed is None else seed
        if key not in self._refits:
            self._refits[key] = Refits(self.survey, self.recipe, self.learned, *key)
        return self._refits[key]

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self.survey, self.learned, SearchedRange.of(self.survey))

    def _repeated(self, drawn: Sample | None) -> Sample:
        sampling, survey, recipe = self.recipe.sampling, self.survey, self.recipe
        is_many = survey.has_maps and survey.domain.grid.size > REPEATED_ROWS
        if sampling.method != "pixels":
            is_many = sampling.appetite == "census" and sampling.n_dummies is None
        if is_many and isinstance(survey.background, Searched):
            # Quasi-random dummies stand in for a great many pixels.
            fewer = replace(sampling, method="halton", appetite="many")
            drawn, recipe = None, replace(recipe, sampling=fewer)
        rows = recipe.draw(survey) if drawn is None else drawn
        if rows.is_event.sum() <= REPEATED_ROWS and len(rows) <= 5 * REPEATED_ROWS:
            return rows
        kinds = (np.flatnonzero(rows.roles == role) for role in np.unique(rows.roles)[::-1])
        kept = [own[spread_sample(rows.coordinates[own], REPEATED_ROWS)] for own in kinds]
        return rows.take(np.concatenate(kept))


def fit_of(source: Any, *, of_gradients: bool = False) -> Fit:
    """The fit behind a public one. An analysis has one that maps, and one of its gradients."""
    fit = getattr(source, "_gradient_fit" if of_gradients else "_fit", source)
    if not isinstance(fit, Fit):
        raise TypeError(
            "This needs a fit, such as scene.fit(estimator), or an analysis; "
            f"got {type(source).__name__}."
        )
    return fit


def folds_of(fits: Sequence[Fit], board: ChessboardSplit, n_jobs: int | None) -> list[list[Fold]]:
    """Each fit's refits, with one colour of the board held out at a time."""
    key = board.cell_size, board.n_colors
    new = [fit for fit in fits if key not in fit._folds]
    shared = [(fit.recipe, fit.rows) for fit in new]
    tasks = [
        (number, *split)
        for number, (_, rows) in enumerate(shared)
        for split in board.split(rows.X, rows.is_event, rows.coordinates)
    ]
    folds = run_each(
        lambda task: _fold(*shared[task[0]], *task[1:]), tasks, n_jobs=n_jobs, label="Held-out fits"
    )
    for number, fit in enumerate(new):
        fit._folds[key] = [it for it, task in zip(folds, tasks, strict=True) if task[0] == number]
    return [fit._folds[key] for fit in fits]


def _cleaned(predictors: Predictors, cleaning: Cleaning, X: Array) -> Array:
    return predictors(cleaning(X))


def _fold(recipe: Recipe, rows: Sample, training: Array, held_out: Array) -> Fold:
    held_out = held_out[~rows.is_window[held_out]]
    if rows.is_dummy.any() and not rows.is_dummy[held_out].any():
        raise ValueError("A fold has no dummies. Take more dummies, or smaller squares.")
    learned = recipe.learn(rows.take(training))
    return Fold(held_out, learned.predictors, learned.link, learned(rows.X.to_numpy()[held_out]))
