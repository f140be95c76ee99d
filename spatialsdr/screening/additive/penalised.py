"""Dropping members of an additive model by empirical likelihood with a group SCAD penalty.

Zhang et al. (2019) only cite this step, so the algorithm and its tuning are a reconstruction.
"""

from typing import NamedTuple

import numpy as np

from ..._types import Array
from .projection import NEGLIGIBLE, orthonormal, squares

_STRENGTHS = np.geomspace(0.08, 1.5, 7)
_SCAD_SHAPE = 3.7
_SMALLEST_GROUP = 0.01


class _Profile(NamedTuple):
    """The log likelihood ratio at some coefficients, its gradient and Gauss-Newton curvature."""

    value: float
    gradient: Array
    curvature: Array


def prune_by_likelihood(bases: Array, y: Array) -> list[int]:
    """The positions of the standardised bases that the best penalty keeps; at least one."""
    functions = orthonormal(bases)
    present = functions.any(axis=2)
    design, groups = functions[present].T * np.sqrt(len(y)), np.nonzero(present)[0]
    start = np.linalg.lstsq(design, y, rcond=np.sqrt(NEGLIGIBLE))[0]
    price = np.log(max(np.log(len(start)), np.e)) * np.log(len(y))

    def criterion(coefficients: Array) -> float:
        return 2 * _profile(design, y, coefficients).value + price * np.count_nonzero(coefficients)

    best = start
    # An exact fit leaves no residuals to weigh.
    if squares(y - design @ start) > NEGLIGIBLE * squares(y):
        best = min((_fit(design, y, groups, start, each) for each in _STRENGTHS), key=criterion)
    kept = np.flatnonzero(_sizes(best, groups) >= _SMALLEST_GROUP)
    return kept.tolist() or [int(_sizes(start, groups).argmax())]


def _fit(design: Array, y: Array, groups: Array, coefficients: Array, strength: float) -> Array:
    """Damped Gauss-Newton steps, with the penalty replaced by a quadratic at each."""

    def assess(coefficients: Array) -> tuple[float, _Profile]:
        profile = _profile(design, y, coefficients)
        return profile.value + len(y) * _scad(_sizes(coefficients, groups), strength)[0], profile

    objective, profile = assess(coefficients)
    for _ in range(50):
        sizes = _sizes(coefficients, groups)
        free = sizes[groups] > 0
        ridge = len(y) * _scad(sizes, strength)[1][groups][free] / sizes[groups][free]
        step = np.zeros(len(groups))
        step[free] = _solve(
            profile.curvature[np.ix_(free, free)] + np.diag(ridge),
            profile.gradient[free] + ridge * coefficients[free],
        )
        for length in 0.5 ** np.arange(8):
            trial = coefficients - length * step
            trial[_sizes(trial, groups)[groups] < _SMALLEST_GROUP] = 0
            trial_objective, profile = assess(trial)
            if trial_objective < objective:
                break
        else:
            break
        coefficients, objective = trial, trial_objective
        if length * np.abs(step).max() < 1e-4 or not coefficients.any():
            break
    return coefficients


def _profile(design: Array, y: Array, coefficients: Array) -> _Profile:
    moments = design * (y - design @ coefficients)[:, None]
    multiplier = np.zeros(design.shape[1])
    for _ in range(30):
        value, slopes, bends = _continued_log(1 + moments @ multiplier)
        information = (moments.T * bends) @ moments
        step = _solve(information, slopes @ moments)
        if slopes @ moments @ step < 1e-8:
            break
        for length in 0.5 ** np.arange(20):
            if _continued_log(1 + moments @ (multiplier + length * step))[0] > value:
                break
        multiplier = multiplier + length * step
    jacobian = (design.T * slopes) @ design
    return _Profile(value, -jacobian @ multiplier, jacobian @ _solve(information, jacobian))


def _continued_log(values: Array) -> tuple[float, Array, Array]:
    """The sum of logarithms, continued as a parabola below 1 / n; slopes; minus curvatures."""
    anchors = np.maximum(values, 1 / len(values))
    shortfall = values / anchors - 1
    total = np.sum(np.log(anchors) + shortfall - shortfall**2 / 2)
    return float(total), (1 - shortfall) / anchors, anchors**-2.0


def _scad(sizes: Array, strength: float) -> tuple[float, Array]:
    """The total penalty, and its slope at each size."""
    capped = np.minimum(sizes, _SCAD_SHAPE * strength)
    relief = np.maximum(capped - strength, 0)
    total = np.sum(strength * capped - relief**2 / (2 * (_SCAD_SHAPE - 1)))
    return float(total), strength - relief / (_SCAD_SHAPE - 1)


def _sizes(coefficients: Array, groups: Array) -> Array:
    return np.sqrt(np.bincount(groups, coefficients**2))


def _solve(matrix: Array, target: Array) -> Array:
    """With a trace of ridge, since duplicated columns make the matrix singular."""
    return np.linalg.solve(matrix + NEGLIGIBLE * np.trace(matrix) * np.eye(len(matrix)), target)
