"""A link that keeps a predictor's ranking, learned from rows as if they had not been fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..._types import Array
from ..algebra.ranks import rounded_out

_PIECES, _BINS, _END_STEP = 6, 200, 0.25
# Prior deviations of the mean log slope, and of its change from one piece to the next.
_STEEPNESS, _BEND = 2.0, 0.4


@dataclass(frozen=True)
class RisingLink:
    """It rises with SP1, which has unit variance: straight between `knots`, and on beyond them."""

    knots: Array
    log_odds: Array

    width = 1

    @classmethod
    def fit(cls, events: Array, dummies: Array, sizes: Array | None = None) -> "RisingLink":
        """`sizes` say how many dummies each stands for."""
        both = np.concatenate([events, dummies])
        low, high = rounded_out(both.min() - 0.01, both.max() + 0.01, _END_STEP)
        found, edges = np.histogram(events, _BINS, (low, high))
        scores, trials = (
            (edges[1:] + edges[:-1]) / 2,
            found + np.histogram(dummies, edges, weights=sizes)[0],
        )
        knots = np.linspace(low, high, _PIECES + 1)

        def ramps(values: Array) -> Array:
            return values[:, None].clip(knots[:-1], knots[1:]) - np.clip(0, knots[:-1], knots[1:])

        basis, steps = ramps(scores), np.diff(np.eye(_PIECES), axis=0) / _BEND
        precision = steps.T @ steps + (_PIECES * _STEEPNESS) ** -2

        def loss(parameters: Array) -> tuple[float, Array]:
            slopes, pull = np.exp(parameters[1:]), precision @ parameters[1:]
            odds = parameters[0] + basis @ slopes
            errors = trials * expit(odds) - found
            value = trials @ np.logaddexp(0, odds) - found @ odds + parameters[1:] @ pull / 2
            return value, np.concatenate([[errors.sum()], errors @ basis * slopes + pull])

        start = np.concatenate([[np.log(len(events) / (trials - found).sum())], np.zeros(_PIECES)])
        bounds = [(None, None), *[(-8, 3)] * _PIECES]
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
        return cls(knots, best[0] - start[0] + ramps(knots) @ np.exp(best[1:]))

    def __call__(self, predictors: Array) -> Array:
        first = predictors[:, 0]
        # The gentlest slope keeps the ranking where nothing is known of the odds.
        slope = (np.diff(self.log_odds) / np.diff(self.knots)).min()
        beyond = first - first.clip(self.knots[0], self.knots[-1])
        return np.interp(first, self.knots, self.log_odds) + slope * beyond
