"""A smooth link from a few predictors to the log odds of an event against a dummy."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit

from .._types import Array


@dataclass(frozen=True)
class Link:
    """Linear and quadratic terms of the standardised predictors, with a light ridge."""

    centre: Array
    scale: Array
    low: Array
    high: Array
    coefficients: Array

    @classmethod
    def fit(cls, predictors: Array, y: Array) -> "Link":
        centre, scale = predictors.mean(axis=0), predictors.std(axis=0)
        features = _features((predictors - centre) / scale)
        ridge = np.r_[0, np.ones(features.shape[1] - 1)]
        coefficients = np.zeros(features.shape[1])
        for _ in range(30):
            chance = expit(features @ coefficients)
            curvature = (features.T * chance * (1 - chance)) @ features + np.diag(ridge)
            step = np.linalg.solve(curvature, features.T @ (y - chance) - ridge * coefficients)
            coefficients += step
            if np.abs(step).max() < 1e-8:
                break
        return cls(centre, scale, predictors.min(axis=0), predictors.max(axis=0), coefficients)

    def __call__(self, predictors: Array) -> Array:
        held = np.clip(predictors, self.low, self.high)
        return _features((held - self.centre) / self.scale) @ self.coefficients


def _features(z: Array) -> Array:
    pairs = combinations_with_replacement(z.T, 2)
    return np.column_stack([np.ones(len(z)), *z.T, *(a * b for a, b in pairs)])
