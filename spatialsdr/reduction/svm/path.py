"""Solve the weighted SVM for a whole grid of weights."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..._messages import require_count, require_length
from ..._types import Array
from .problem import Problem
from .working_set import allowed_gap, solve_exactly, zero_solution
from .zero_range import class_depths, informative_range, zero_gaps


@dataclass(frozen=True)
class SVMPath:
    """The solutions for a grid of weights.

    Attributes
    ----------
    weights : ndarray of shape (H,)
        The values of π.
    normals : ndarray of shape (H, p)
        β for each weight.
    intercepts : ndarray of shape (H,)
        α for each weight.
    gaps : ndarray of shape (H,)
        Duality gaps. Each bounds the squared distance from its normal to the true one.
    """

    weights: Array
    normals: Array
    intercepts: Array
    gaps: Array


def solve_weighted_svms(
    features: Array,
    is_event: Array,
    *,
    cost: float,
    weights: str | ArrayLike = "auto",
    n_weights: int = 20,
    class_weight: str | None = "balanced",
) -> SVMPath:
    """Minimise ‖β‖² + (λ/n) Σᵢ cᵢ [1 − yᵢ(α + βᵀzᵢ)]₊ for each weight π.

    cᵢ is 1 − π for events (y = 1) and π for dummies (y = −1). α is not penalised.

    Parameters
    ----------
    features : ndarray of shape (n, p)
        Finite rows z, centred and of about unit scale.
    is_event : ndarray of bool, shape (n,)
        The labels. Both classes must occur.
    cost, weights, n_weights, class_weight
        As in `spatialsdr.WPSVM`.

    Returns
    -------
    SVMPath

    Warns
    -----
    ConvergenceWarning
        If a duality gap exceeds 1e-12 of its objective by more than rounding error.

    Examples
    --------
    >>> features, is_event = np.array([[-1.0], [1.0]]), np.array([False, True])
    >>> solve_weighted_svms(features, is_event, cost=2, weights=[0.5]).normals.round(6)
    array([[0.5]])
    """
    class_costs = require_length("cost", cost) * _class_shares(is_event, class_weight)
    grid = _weight_grid(weights, require_count("n_weights", n_weights))
    problem = Problem.from_features(features, is_event)
    depths = class_depths(problem)
    if isinstance(weights, str) and weights == "auto":
        low, high = informative_range(depths, class_costs)
        grid = low + (high - low) * grid
    totals = np.column_stack([1 - grid, grid]) * class_costs

    solutions = np.zeros((len(grid), features.shape[1] + 1))
    solutions[:, -1], objectives = zero_solution(totals)
    gaps = zero_gaps(depths, totals)
    solved = gaps <= allowed_gap(objectives, totals.sum(axis=1))
    rest = np.flatnonzero(~solved)
    if len(rest):
        solutions[rest], gaps[rest], solved[rest] = solve_exactly(problem, totals[rest])
    if not solved.all():
        warnings.warn(
            f"The SVM did not converge for {np.count_nonzero(~solved)} of {len(grid)} weights: "
            f"a whitened normal may be off by {np.sqrt(gaps.max()):.2g}. "
            f"A less extreme cost than {cost:g} may help.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return SVMPath(grid, solutions[:, :-1], solutions[:, -1], gaps)


def _class_shares(is_event: Array, class_weight: str | None) -> Array:
    if class_weight is None:
        return np.array([is_event.mean(), (~is_event).mean()])
    if class_weight != "balanced":
        raise ValueError(f"class_weight must be 'balanced' or None; got {class_weight!r}.")
    return np.array([0.5, 0.5])


def _weight_grid(weights: str | ArrayLike, n_weights: int) -> Array:
    if isinstance(weights, str) and weights in ("auto", "uniform"):
        return np.arange(1, n_weights + 1) / (n_weights + 1)
    grid = np.array(weights)
    if grid.dtype.kind != "f" or grid.ndim != 1 or not (grid.size and all((grid > 0) & (grid < 1))):
        raise ValueError(
            "weights must be 'auto', 'uniform' or a list of numbers strictly between 0 and 1; "
            f"got {weights!r}."
        )
    return grid.astype(float)
