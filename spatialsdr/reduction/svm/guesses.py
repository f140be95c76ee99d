"""Approximate solutions along the weights, good enough to tell which rows are near the margin."""

from dataclasses import dataclass

import numpy as np

from ..._types import Array
from .problem import Problem, SmoothedHinge

MAX_STEPS = 60


@dataclass(frozen=True)
class Guess:
    """The minimiser of the SVM whose hinge is rounded over ± ``width``."""

    solution: Array
    width: float


def guess_path(problem: Problem, totals: Array, band_size: int) -> list[Guess]:
    """Guess the solution for each pair of totals, each starting from its neighbours."""
    weights = totals[:, 1] / totals.sum(axis=1)
    guesses: dict[int, Guess] = {}
    start, width = np.zeros(problem.rows.shape[1]), 1.0
    previous = None
    for index in np.argsort(weights):
        if previous is not None and weights[index] == weights[previous]:
            guesses[index] = guesses[previous]
            continue
        guess = _refine(problem, totals[index], start, width, band_size)
        guesses[index] = guess
        surprise = float(np.linalg.norm(guess.solution - start))
        start = guess.solution
        if previous is not None:
            start = 2 * start - guesses[previous].solution
        # Newton's method is quick only if the band is about as wide as the start is wrong.
        width = min(max(guess.width, 0.5 * surprise), 1.0)
        previous = index
    return [guesses[index] for index in range(len(totals))]


def _refine(problem: Problem, totals: Array, start: Array, width: float, band_size: int) -> Guess:
    """Descend, narrowing the rounded part until it holds about ``band_size`` rows."""
    descent = SmoothedHinge(problem.rows, problem.costs(totals), problem.curvature, start)
    for _ in range(MAX_STEPS):
        if descent.step(width, descent.gradient(width)) > 0.5 * width:
            continue
        excess = len(descent.band(width)) / band_size
        # Whole categories can lie on the margin, and then no width thins the band.
        narrowest = 0.02 * band_size / len(problem.rows) * np.linalg.norm(descent.solution[:-1])
        if excess <= 1.5 or width <= max(narrowest, 1e-9):
            break
        width /= min(excess, 5.0)
    return Guess(descent.solution, width)
