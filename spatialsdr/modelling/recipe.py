"""The one way from a survey, or any part or resample of its rows, to predictors and a link."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .._types import Array
from ..reduction.links.rising import RisingLink
from ..reduction.links.smooth import Link
from ..reduction.pipelines import (
    final_step,
    fit_copy,
    needs_of,
    predictors_of,
    require_estimator,
    selects,
)
from ..reduction.predictors import Predictors
from .sample import Sample, Sampling
from .survey import Survey


@dataclass(frozen=True)
class Recipe:
    """An unfitted estimator, and how its dummies are drawn and thinned."""

    estimator: Any
    sampling: Sampling

    def __post_init__(self) -> None:
        require_estimator(self.estimator)
        own = clone(self.estimator)
        unseeded = [
            name
            for name, value in own.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        own.set_params(**dict.fromkeys(unseeded, self.sampling.seed))
        object.__setattr__(self, "estimator", own)

    @classmethod
    def default(cls, estimator: Any, survey: Survey, **options: Any) -> Self:
        """With the dummies that suit the estimator, unless `options` give their number."""
        sampling = Sampling(**options, appetite=needs_of(estimator).dummies)
        # Every pixel gives the window's moments exactly.
        is_exact = survey.has_maps and survey.is_even and survey.window.is_small
        if sampling.appetite == "census" and sampling.n_dummies is None and is_exact:
            sampling = replace(sampling, method="pixels" if survey.domain.is_even else "halton")
        return cls(estimator, sampling)

    def draw(self, survey: Survey) -> Sample:
        """The rows that the estimator needs, before any thinning."""
        with_window = "is_window" in needs_of(self.estimator).takes
        return survey.draw(self.sampling, with_window=with_window)

    def learn(self, rows: Sample, start: "Learned | None" = None, fitted: Any = None) -> "Learned":
        """Thin the rows, and fit a copy of the estimator, unless another process has `fitted` it.

        One that can goes on from the `start`, which must not have seen held-out rows.
        """
        seen = rows.thinned()
        # After a screen, the columns need not be those that the start was fitted to.
        earlier = None if start is None or selects(self.estimator) else final_step(start.estimator)
        fitted = fitted or fit_copy(
            self.estimator,
            seen.X,
            seen.y,
            coordinates=seen.true_positions,
            is_window=seen.is_window if seen.is_window.any() else None,
            start=earlier,
        )
        return Learned(fitted, predictors_of(fitted, seen.X), rows, seen)


@dataclass(frozen=True)
class Learned:
    """An estimator fitted to the rows `seen`, and its link on `rows` that were not thinned."""

    estimator: Any
    predictors: Predictors
    rows: Sample
    seen: Sample

    @cached_property
    def link(self) -> Link | RisingLink:
        step = final_step(self.estimator)
        own = getattr(step, "link_", None)
        if own is not None and len(self.rows) <= len(self.seen):
            return own
        rows = self.rows.compared
        predictors = self.predictors(rows.X.to_numpy())
        if isinstance(own, RisingLink):
            return RisingLink.fit(step.unseen_, predictors[rows.is_dummy, 0])
        if needs_of(step).mark:
            return Link.of_marks(predictors, rows.y)
        return Link.fit(predictors, rows.y, rows.true_positions)

    @cached_property
    def dispersion(self) -> float:
        """How many events carry the information of one independent event."""
        if isinstance(self.link, Link):
            return self.link.dispersion
        rows = self.rows.compared
        first = self.predictors.first(1)(rows.X.to_numpy())
        return Link.fit(first, rows.y, rows.true_positions).dispersion

    def __call__(self, X: Array) -> Array:
        """The link's value for rows of cleaned columns."""
        return np.asarray(self.link(self.predictors.first(self.link.width)(X)))
