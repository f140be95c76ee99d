"""Mehrotra's predictor-corrector method for a batch of small SVMs."""

import numpy as np

from ..._types import Array

MAX_ITERATIONS = 100
# The gap bounds the squared error of β, so it is driven down to rounding level.
TARGET_GAP = 1e-14
STEP_FRACTION = 0.995
# Caps the Newton matrix's entries, which would otherwise drown the penalty near the optimum.
# It shortens steps but does not move the solution.
DUAL_DAMPING = 1e-9


def solve_batch(
    rows: Array, costs: Array, curvature: Array, starts: Array, barriers: Array
) -> tuple[Array, Array]:
    """Minimise ½ Σ curvature w² + Σ cost [1 − row · w]₊ for each problem of a batch.

    ``rows`` is (batch, m, q) and ``costs`` is (batch, m). Each problem begins at its row of
    ``starts``, with every complementary product equal to its entry of ``barriers``. Returns
    the solutions (batch, q) and multipliers (batch, m), which the caller must verify.
    """
    solution = starts.copy()
    duals, slacks = _central_point(1 - _times(rows, solution), costs, barriers[:, None])
    solutions, multipliers = solution.copy(), duals[0].copy()
    running = np.arange(len(rows))
    for _ in range(MAX_ITERATIONS):
        system = _NewtonSystem(rows, curvature, solution, duals, slacks)
        products = duals * slacks
        gap = products.sum(axis=(0, 2))
        _, dual_step, slack_step = system.solve(-products)
        reach = _step_length(duals, slacks, dual_step, slack_step)[:, None]
        predicted = ((duals + reach * dual_step) * (slacks + reach * slack_step)).sum(axis=(0, 2))
        centre = (predicted / gap) ** 3 * gap / (2 * rows.shape[1])
        step, dual_step, slack_step = system.solve(
            centre[:, None] - products - reach * dual_step * slack_step
        )
        reach = STEP_FRACTION * _step_length(duals, slacks, dual_step, slack_step)[:, None]
        solution += reach * step
        duals += reach * dual_step
        slacks += reach * slack_step
        solutions[running], multipliers[running] = solution, duals[0]

        unfinished = _unfinished(rows, curvature, solution, duals, slacks)
        if not unfinished.any():
            break
        if not unfinished.all():
            running, rows, solution = running[unfinished], rows[unfinished], solution[unfinished]
            duals, slacks = duals[:, unfinished], slacks[:, unfinished]
    return solutions, multipliers


def _violations(
    rows: Array, curvature: Array, solution: Array, duals: Array, slacks: Array
) -> tuple[Array, Array]:
    """Return the errors in the two linear optimality conditions: of w, and of the slacks."""
    stationarity = _times_transposed(rows, duals[0]) - curvature * solution
    return stationarity, 1 - _times(rows, solution) + slacks[0] - slacks[1]


def _unfinished(
    rows: Array, curvature: Array, solution: Array, duals: Array, slacks: Array
) -> Array:
    """Tell which problems another step would still improve."""
    # At the optimum the multipliers add up to between one and two objectives.
    target = TARGET_GAP * duals[0].sum(axis=1)
    gap = (duals * slacks).sum(axis=(0, 2))
    if (gap > target).all():
        return gap > target
    stationarity, feasibility = _violations(rows, curvature, solution, duals, slacks)
    error = np.abs(stationarity).max(axis=1) + (duals[0] * np.abs(feasibility)).sum(axis=1)
    # Far below the target, what is left is rounding error that no step can remove.
    return (gap > target) | ((error > 10 * target) & (gap > 1e-20 * target))


def _central_point(residuals: Array, costs: Array, barrier: Array) -> tuple[Array, Array]:
    """Return duals (ν, cost − ν) and slacks (surplus, loss) whose products equal ``barrier``."""
    scale = barrier / costs
    size = np.abs(residuals)
    smaller = scale + 2 * scale**2 / (np.hypot(size, 2 * scale) + size)
    slacks = smaller + np.maximum(np.stack([-residuals, residuals]), 0)
    return barrier / slacks, slacks


class _NewtonSystem:
    """The linearised optimality conditions, with all but the q unknowns of w eliminated."""

    def __init__(
        self, rows: Array, curvature: Array, solution: Array, duals: Array, slacks: Array
    ) -> None:
        self.rows, self.duals, self.ratios = rows, duals, slacks / duals
        self.stationarity, self.feasibility = _violations(rows, curvature, solution, duals, slacks)
        self.stiffness = 1 / (self.ratios[0] + self.ratios[1] + DUAL_DAMPING)
        self.matrix = (rows.mT * self.stiffness[:, None]) @ rows
        self.matrix += np.diag(curvature)

    def solve(self, product_change: Array) -> tuple[Array, Array, Array]:
        """Return the steps of w, duals and slacks that change their products as asked."""
        wanted = product_change / self.duals
        target = self.feasibility + wanted[0] - wanted[1]
        right = self.stationarity + _times_transposed(self.rows, self.stiffness * target)
        step = np.linalg.solve(self.matrix, right[..., None])[..., 0]
        dual_step = np.empty_like(wanted)
        dual_step[0] = self.stiffness * (target - _times(self.rows, step))
        dual_step[1] = -dual_step[0]
        return step, dual_step, wanted - self.ratios * dual_step


def _step_length(duals: Array, slacks: Array, dual_step: Array, slack_step: Array) -> Array:
    """Return the longest step, up to 1, that leaves no dual or slack negative."""
    steepest = np.minimum(dual_step / duals, slack_step / slacks).min(axis=(0, 2))
    return -1 / np.minimum(steepest, -1)


def _times(rows: Array, vectors: Array) -> Array:
    return (rows @ vectors[..., None])[..., 0]


def _times_transposed(rows: Array, vectors: Array) -> Array:
    return (vectors[:, None] @ rows)[:, 0]
