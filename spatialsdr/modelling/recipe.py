"""The one way from a survey, or any part or resample of it, to a fitted estimator and link."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._types import Array
from ..reduction import IndexModel, KernelWPSVM
from ..reduction.index.link import Link
from ..reduction.machines.kernel import chosen_kernel
from ..reduction.machines.rising_link import RisingLink
from ..reduction.pipelines import final_step, fit_copy, predictors_of, require_estimator
from ..spatial.sampling.background import Background
from .sample import Sample, Sampling
from .survey import Survey

_WINDOW_ROWS = 3000


@dataclass(frozen=True)
class Recipe:
    """An unfitted estimator, and how its dummies are drawn and thinned.

    `window` holds dummies that join a target group's. Each has the coordinates of the group's
    nearest record, so that it is held out, or resampled, with that record.
    """

    estimator: Any
    sampling: Sampling
    window: Sample | None = None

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
    def default(cls, estimator: Any, survey: Survey, **options: Any) -> "Recipe":
        """With the dummies that suit the estimator, unless `options` give their number."""
        step, sampling = final_step(estimator), Sampling(**options)
        if sampling.n_dummies is None and getattr(step, "whitens_by_window", False):
            count, method = survey.background.census()
            sampling = replace(sampling, n_dummies=count, method=method, is_census=True)
        elif sampling.n_dummies is None and getattr(step, "wants_more_dummies", False):
            count = survey.background.generous_count(survey.n_events)
            sampling = replace(sampling, n_dummies=count)
        if survey.background.records is not None and takes_window(estimator):
            return cls(estimator, sampling, _window_beside(survey.background.records[0], survey))
        return cls(estimator, sampling)

    def fit(self, rows: Sample, start: Any = None) -> Any:
        """A copy of the estimator, fitted to rows that are already thinned.

        One that can goes on from the fitted `start`, which must not have seen held-out rows.
        """
        # After a screen, the columns need not be those that the start was fitted to.
        offers = {} if start is None or hasattr(start, "steps") else {"start": start}
        if self.window is None:
            return fit_copy(self.estimator, rows.X, rows.y, coordinates=rows.positions, **offers)
        is_near = np.isin(self.window.coordinates @ [1, 1j], rows.coordinates @ [1, 1j])
        window = self.window.take(np.flatnonzero(is_near))
        return fit_copy(
            self.estimator,
            pd.concat([rows.X, window.X], ignore_index=True),
            np.concatenate([rows.y, window.y]),
            coordinates=np.vstack([rows.positions, window.positions]),
            is_window=np.repeat([False, True], [len(rows), len(window)]),
        )


def takes_window(estimator: Any) -> bool:
    """Whether the estimator learns from the window as well as from a target group."""
    step = final_step(estimator)
    return isinstance(step, KernelWPSVM) and chosen_kernel(step) == "laplace"


def _window_beside(records: Array, survey: Survey) -> Sample:
    # Imported here because scipy.spatial is slow to load and most fits never need it.
    from scipy.spatial import KDTree

    xy, values = survey.once_for_layers(
        "window", lambda: Background(survey.domain).draw(0, _WINDOW_ROWS, "halton", 0)
    )
    places = np.unique(records, axis=0)
    nearest = places[KDTree(places).query(xy)[1]]
    return Sample(survey.encode(values.astype(float)), np.zeros(len(xy), int), nearest, survey.crs)


def link_of(fitted: Any, rows: Sample, seen: Sample) -> Link | RisingLink:
    """The link on unthinned `rows`, of an estimator that was fitted to those `seen`."""
    step = final_step(fitted)
    if rows is seen and isinstance(step, IndexModel):
        return step.link_
    if isinstance(link := getattr(step, "link_", None), RisingLink):
        if rows is seen:
            return link
        dummies = predictors_of(fitted, rows.X[rows.y == 0])[:, 0]
        return RisingLink.fit(link.new_events, rows.y.sum(), dummies)
    return Link.fit(predictors_of(fitted, rows.X), rows.y, rows.positions)
