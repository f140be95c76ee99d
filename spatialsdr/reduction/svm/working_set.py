"""Exact solutions from the rows near the margin, with a certificate on all the rows."""

import numpy as np

from ..._types import Array
from .guesses import Guess, guess_path
from .interior_point import solve_batch
from .problem import Problem, hinge_slopes

RELATIVE_GAP = 1e-12
# Caps the memory of a batch when working sets grow large.
BATCH_VALUES = 2**20


def allowed_gap(objective: Array | float, total_cost: Array | float) -> Array:
    """Return the largest duality gap that counts as solved."""
    # The second term is the rounding error of the hinge losses themselves.
    return np.asarray(RELATIVE_GAP * objective + 16 * np.finfo(float).eps * total_cost)


def zero_solution(totals: Array) -> tuple[Array, Array]:
    """Return the best intercept and the objective when β = 0: the costlier class wins."""
    return np.sign(totals[..., 0] - totals[..., 1]), 2 * totals.min(axis=-1)


def solve_exactly(problem: Problem, totals: Array) -> tuple[Array, Array, Array]:
    """Return the solution, its duality gap and whether that is small, for each pair of totals."""
    n_rows, n_unknowns = problem.rows.shape
    band_size = int(2 * n_unknowns + 0.25 * np.sqrt(n_rows)) + 8
    size = 2 * band_size
    if 2 * size < n_rows:
        guesses = guess_path(problem, totals, band_size)
    else:
        size, guesses = n_rows, [Guess(np.zeros(n_unknowns), 1.0)] * len(totals)
    tasks = [_Task(problem, *pair) for pair in zip(totals, guesses, strict=True)]
    pending = tasks
    while pending:
        batch_size = max(BATCH_VALUES // (size * n_unknowns), 1)
        for first in range(0, len(pending), batch_size):
            _solve_tasks(pending[first : first + batch_size], size, problem.curvature)
        pending = [task for task in pending if not task.solved and size < n_rows]
        size = min(2 * size, n_rows)
    return (
        np.array([task.solution for task in tasks]),
        np.array([task.gap for task in tasks]),
        np.array([task.solved for task in tasks]),
    )


class _Task:
    """One weight's SVM, on its way from a guess to a certified solution."""

    def __init__(self, problem: Problem, totals: Array, guess: Guess) -> None:
        self.problem, self.totals, self.guess = problem, totals, guess
        self.solution, self.gap, self.solved = guess.solution, np.inf, False
        self.working = np.empty(0, dtype=int)
        self.required = self.working

    def reduce(self, size: int) -> tuple[Array, Array]:
        """Return the rows and costs of a small problem whose optimum bounds this one's below.

        ``size`` rows stay as they are. The cost of every other row is split between "inside
        the margin" and "beyond it" as the guess says, and each class's parts are merged into
        their mean rows. The hinge is convex, so merging can only lower the objective.
        """
        problem = self.problem
        costs, residuals = problem.costs(self.totals), problem.residuals(self.guess.solution)
        distance = np.abs(residuals)
        distance[self.required] = -1
        self.working = np.argpartition(distance, size - 1)[:size]
        kept_costs = costs[self.working]
        costs[self.working] = 0
        inside = costs * hinge_slopes(residuals, self.guess.width)
        parts = [
            (part[rows], rows) for part in (inside, costs - inside) for rows in problem.classes
        ]
        sums = np.array([part @ problem.rows[rows] for part, rows in parts])
        merged_costs = np.abs(sums[:, -1])
        # An empty part becomes a row of zeros, whose loss is a constant that verify leaves out.
        merged_costs[merged_costs == 0] = kept_costs.min()
        return (
            np.concatenate([problem.rows[self.working], sums / merged_costs[:, None]]),
            np.concatenate([kept_costs, merged_costs]),
        )

    def verify(self, solution: Array, rows: Array, multipliers: Array) -> None:
        """Measure the gap between the objective on all rows and the small problem's bound."""
        costs, residuals = self.problem.costs(self.totals), self.problem.residuals(solution)
        objective = solution[:-1] @ solution[:-1] + costs @ np.maximum(residuals, 0)
        bound = _dual_objective(rows, multipliers, solution)
        intercept, zero_objective = zero_solution(self.totals)
        if zero_objective - bound <= allowed_gap(zero_objective, self.totals.sum()):
            solution, objective = np.append(np.zeros(len(solution) - 1), intercept), zero_objective
        self.solution, self.gap = solution, max(objective - bound, 0.0)
        rounding_scale = self.totals.sum() * max(np.linalg.norm(solution), 1)
        self.solved = bool(self.gap <= allowed_gap(objective, rounding_scale))
        if not self.solved:
            self._require_misplaced(costs, residuals)

    def _require_misplaced(self, costs: Array, residuals: Array) -> None:
        """Add to the next working set the merged rows that contribute most to the gap."""
        slopes = hinge_slopes(self.problem.residuals(self.guess.solution), self.guess.width)
        blame = costs * (np.maximum(residuals, 0) - slopes * residuals)
        blame[self.working] = 0
        worst = np.argsort(-blame)[: len(self.working) // 2]
        self.required = np.concatenate([self.working, worst[blame[worst] > 0]])


def _solve_tasks(tasks: list[_Task], size: int, curvature: Array) -> None:
    rows, costs = map(np.array, zip(*(task.reduce(size) for task in tasks), strict=True))
    starts = np.array([task.guess.solution for task in tasks])
    # This barrier rounds the hinge about as much as the guess did. With every row in play there
    # is no further attempt, so the slower but safer high barrier is used.
    widths = [task.guess.width if size < len(task.problem.rows) else 1.0 for task in tasks]
    barriers = 0.3 * costs[:, :size].mean(axis=1) * widths
    solutions, multipliers = solve_batch(rows, costs, curvature, starts, barriers)
    for index, task in enumerate(tasks):
        task.verify(solutions[index], rows[index], multipliers[index].clip(0, costs[index]))


def _dual_objective(rows: Array, multipliers: Array, solution: Array) -> float:
    """Return a lower bound on the optimum, from any multipliers between 0 and the costs."""
    labels = np.sign(rows[:, -1])
    balanced = multipliers * np.abs(labels)
    # The bound holds only if the classes pull equally hard. Taking the excess from the rows
    # with the smallest residuals weakens it least.
    excess = balanced @ labels
    donors = np.flatnonzero(labels * excess > 0)
    donors = donors[np.argsort(-rows[donors] @ solution)]
    balanced[donors] = (balanced[donors].cumsum() - abs(excess)).clip(0, balanced[donors])
    pull = balanced @ rows[:, :-1]
    return float(balanced.sum() - pull @ pull / 4)
