"""A link that keeps a predictor's ranking, learned from rows as if they had not been fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..._types import Array

_PIECES, _BINS = 6, 200
# Prior deviations of the mean log slope, and of its change from one piece to the next.
_STEEPNESS, _BEND = 2.0, 0.4


@dataclass(frozen=True)
class RisingLink:
    """Log odds that rise with SP1: straight between `knots`, and on beyond them.

    `new_events` are the percentiles 0 to 100 of SP1 at events that the fit has not seen.
    """

    knots: Array
    log_odds: Array
    new_events: Array

    @classmethod
    def fit(cls, new_events: Array, n_events: int, dummies: Array) -> "RisingLink":
        ends = min(new_events[0], dummies.min()) - 0.01, max(new_events[-1], dummies.max()) + 0.01
        counts, edges = np.histogram(dummies, _BINS, ends)
        scores = np.concatenate([new_events, (edges[1:] + edges[:-1]) / 2])
        is_event = np.arange(len(scores)) < len(new_events)
        weights = np.concatenate([np.full(len(new_events), n_events / len(new_events)), counts])
        knots = np.linspace(*ends, _PIECES + 1)

        def ramps(values: Array) -> Array:
            return values[:, None].clip(knots[:-1], knots[1:]) - np.clip(0, knots[:-1], knots[1:])

        basis, steps = ramps(scores), np.diff(np.eye(_PIECES), axis=0) / _BEND
        precision = steps.T @ steps + (_PIECES * _STEEPNESS) ** -2

        def loss(parameters: Array) -> tuple[float, Array]:
            slopes, pull = np.exp(parameters[1:]), precision @ parameters[1:]
            odds = parameters[0] + basis @ slopes
            errors = weights * (expit(odds) - is_event)
            value = weights @ (np.logaddexp(0, odds) - is_event * odds) + parameters[1:] @ pull / 2
            return value, np.concatenate([[errors.sum()], errors @ basis * slopes + pull])

        start = np.concatenate([[np.log(n_events / len(dummies))], np.zeros(_PIECES)])
        bounds = [(None, None), *[(-8, 3)] * _PIECES]
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
        return cls(knots, best[0] + ramps(knots) @ np.exp(best[1:]), new_events)

    def __call__(self, predictors: Array) -> Array:
        first = predictors[:, 0]
        # The gentlest slope keeps the ranking where nothing is known of the odds.
        slope = (np.diff(self.log_odds) / np.diff(self.knots)).min()
        beyond = first - first.clip(self.knots[0], self.knots[-1])
        return np.interp(first, self.knots, self.log_odds) + slope * beyond
