"""Where neither records nor searching say anything, a map claims no habitat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._sizes import FEW_ROWS
from .._types import Array
from ..reduction import KernelWPSVM
from ..reduction.predictors import Predictors
from .survey import Survey

# Doubt rises from none to whole between these distances beyond the searched range, in ranges.
_BEYOND = (0.1, 0.4)
# It does so too among places with less effort than all but these shares of the searching,
_UNSEARCHED = (0.025, 0.01)
# once such places hold between these many times their share of the window.
_NEGLECT = (8.5, 12)
_LANDMARKS, _RECORDED, _STEP = 96, 0.05, 0.25


@dataclass(frozen=True, eq=False)
class Effort:
    """A `score` that rises with the searching; the `doubts` fall along its `knots`."""

    score: Predictors
    knots: Array
    doubts: Array

    @classmethod
    def of(cls, survey: Survey) -> Self | None:
        """None unless some kind of place was hardly searched, and has hardly a record."""
        if survey.is_even:
            return None
        rows = [
            survey.encode(own.values[:, :: len(own.xy) // FEW_ROWS + 1])
            for own in (survey.typical, survey.window.sample())
        ]
        # Species share it, unless their events have led to another cleaning of the layers.
        key = "effort", hash(np.vstack(rows).tobytes())
        if (own := survey.background.once(key, lambda: _fit(*rows))) is None:
            return None
        score, knots, most = own
        recorded = np.quantile(score(survey.encode(survey.events.values)), _RECORDED)
        # By whole steps, so that the knots tell no record's own score.
        return cls(score, knots + min(np.floor((recorded - knots[1]) / _STEP) * _STEP, 0), most)

    def __call__(self, cleaned: Array) -> Array:
        return np.interp(self.score(cleaned)[:, 0], self.knots, self.doubts)


@dataclass(frozen=True, eq=False)
class Ceiling:
    """Doubt draws values down towards the `floor`, just below the usual threshold."""

    floor: float
    effort: Effort | None

    def doubt(self, beyond: Array, cleaned: Array) -> Array:
        """From 0 to 1, for rows that lie so far `beyond` the searched range."""
        doubt = np.interp(beyond, _BEYOND, (0, 1)) if beyond.any() else beyond
        return doubt if self.effort is None else np.maximum(doubt, self.effort(cleaned))


def lowered(values: Array, floors: Array | float, doubt: Array) -> Array:
    # Short of whole doubt, so that places keep their order.
    return values - 0.97 * doubt * (values - floors).clip(0) if doubt.any() else values


def _fit(searched: Array, window: Array) -> tuple[Predictors, Array, Array] | None:
    y = np.repeat([1, 0], [len(searched), len(window)])
    model = KernelWPSVM(1, n_landmarks=_LANDMARKS).fit(np.vstack([searched, window]), y)
    if not model.n_components_:
        return None
    knots = np.quantile(model.unseen_, _UNSEARCHED[::-1]) + np.array([-1e-6, 0])
    neglect = (model.predictors_(window) <= knots[1]).mean() / _UNSEARCHED[0]
    most = np.interp(neglect, _NEGLECT, (0, 1))
    return (model.predictors_, knots, np.array([most, 0])) if most else None
