"""The weights whose normal is exactly zero, found without solving for them."""

from dataclasses import dataclass

import numpy as np

from ..._types import Array
from .problem import Problem, SmoothedHinge, hinge_slopes

# Each stage is a width of the rounded hinge and the gradient at which to move on.
STAGES = ((1.0, 1e-2), (0.2, 1e-3), (0.04, 1e-13))
# Tens are usual, but kernel features of classes without events can take hundreds.
MAX_STEPS = 1000


@dataclass(frozen=True)
class Depth:
    """A part of one class whose mean is the other class's mean.

    β = 0 is optimal whenever the other class's total cost is at most ``share`` times this
    one's. ``mismatch`` is the distance that rounding leaves between the two means.
    """

    share: float
    mismatch: float


def class_depths(problem: Problem) -> tuple[Depth, Depth]:
    """Return the depth of the events' mean among the dummies, and the reverse."""
    events, dummies = problem.classes
    return _depth(problem, events, dummies), _depth(problem, dummies, events)


def _depth(problem: Problem, light: slice, heavy: slice) -> Depth:
    masses = problem.masses[heavy]
    # Rows carry their labels' signs, so this sum is a difference from the light class's mean.
    offsets = problem.rows[heavy, :-1] + problem.masses[light] @ problem.rows[light, :-1]
    # The answer does not depend on the columns' scales, but the damping of the steps does.
    spread = np.sqrt(np.einsum("i,ij,ij->j", masses, offsets, offsets))
    offsets /= np.maximum(spread, 1e-8)
    zeros = np.zeros(offsets.shape[1])
    descent = SmoothedHinge(offsets, masses, zeros, zeros)
    for width, tolerance in STAGES:
        for _ in range(MAX_STEPS):
            gradient = descent.gradient(width)
            if gradient @ gradient <= tolerance**2:
                break
            descent.step(width, gradient)
    share = float(masses @ hinge_slopes(descent.residuals, width))
    imbalance = float(np.linalg.norm(descent.gradient(width) * np.maximum(spread, 1e-8)))
    # If the mean lies outside the other class's hull, only rounding error keeps a share.
    return Depth(share, imbalance / share) if share > 1e-9 else Depth(0.0, 0.0)


def informative_range(depths: tuple[Depth, Depth], class_costs: Array) -> tuple[float, float]:
    """Return the interval of π outside which the normal is zero."""
    events, dummies = class_costs
    low = depths[1].share * events / (depths[1].share * events + dummies)
    return low, events / (events + depths[0].share * dummies)


def zero_gaps(depths: tuple[Depth, Depth], totals: Array) -> Array:
    """Return the duality gap of β = 0 for each pair of totals, or infinity if none is known."""
    gaps = np.full(len(totals), np.inf)
    for depth, (light, heavy) in zip(depths, (totals.T, totals.T[::-1]), strict=True):
        covered = light <= depth.share * heavy
        gaps[covered] = (light[covered] * depth.mismatch / 2) ** 2
    return gaps
