"""The one way from a survey, or any part or resample of it, to a fitted estimator and link."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from ..reduction import IndexModel
from ..reduction.index.link import Link
from ..reduction.pipelines import final_step, fit_copy, predictors_of, require_estimator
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
    def default(cls, estimator: Any, survey: Survey, **options: Any) -> "Recipe":
        """With the dummies that suit the estimator, unless `options` give their number."""
        step, sampling = final_step(estimator), Sampling(**options)
        if sampling.n_dummies is None and getattr(step, "whitens_by_window", False):
            count, method = survey.background.census()
            sampling = replace(sampling, n_dummies=count, method=method, is_census=True)
        elif sampling.n_dummies is None and getattr(step, "wants_more_dummies", False):
            count = survey.background.generous_count(survey.n_events)
            sampling = replace(sampling, n_dummies=count)
        return cls(estimator, sampling)

    def fit(self, rows: Sample, start: Any = None) -> Any:
        """A copy of the estimator, fitted to rows that are already thinned.

        One that can goes on from the fitted `start`, which must not have seen held-out rows.
        """
        # After a screen, the columns need not be those that the start was fitted to.
        offers = {} if start is None or hasattr(start, "steps") else {"start": start}
        return fit_copy(self.estimator, rows.X, rows.y, coordinates=rows.positions, **offers)


def link_of(fitted: Any, rows: Sample, seen: Sample) -> Link:
    """The link on unthinned `rows`, of an estimator that was fitted to those `seen`."""
    if rows is seen and isinstance(step := final_step(fitted), IndexModel):
        return step.link_
    return Link.fit(predictors_of(fitted, rows.X), rows.y, rows.positions)
