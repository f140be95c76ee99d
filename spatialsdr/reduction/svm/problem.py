"""A family of weighted SVMs, and Newton's method on their hinge with its corner rounded off."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv

from ..._types import Array
from ..algebra.rows import distinct_rows, row_blocks

MAX_LINE_STEPS = 30


@dataclass(frozen=True)
class Problem:
    """Minimise ‖β‖² + Σ costᵢ [1 − rowᵢ · w]₊ over the solution w = (β, α).

    A row is y (z, 1), and stands for all its copies in its class. Events come first. ``masses``
    are the rows' shares of their class, so a pair of class totals fixes every row's cost.
    """

    rows: Array
    masses: Array
    classes: tuple[slice, slice]

    @classmethod
    def from_features(cls, features: Array, is_event: Array) -> Self:
        """Merge identical rows of each class, and fold the labels and intercept into them."""
        members, masses = [], []
        for mask in (is_event, ~is_event):
            first, counts = distinct_rows(features[mask])
            members.append(np.flatnonzero(mask)[first])
            masses.append(counts / counts.sum())
        index, n_events = np.concatenate(members), len(members[0])
        # Column-major order makes the products with long vectors fastest.
        rows = np.ones((len(index), features.shape[1] + 1), order="F")
        for block in row_blocks(*rows.shape):
            rows[block, :-1] = features[index[block]]
        rows[n_events:] *= -1
        return cls(rows, np.concatenate(masses), (slice(n_events), slice(n_events, None)))

    @property
    def curvature(self) -> Array:
        """The diagonal of the penalty's Hessian, which spares the intercept."""
        return np.append(np.full(self.rows.shape[1] - 1, 2.0), 0.0)

    def costs(self, totals: Array) -> Array:
        """Share the total costs of events and of dummies among their rows."""
        events, dummies = self.classes
        return np.concatenate([totals[0] * self.masses[events], totals[1] * self.masses[dummies]])

    def residuals(self, solution: Array) -> Array:
        """Return how far each row falls short of its margin."""
        return 1 - self.rows @ solution


def hinge_slopes(residuals: Array, width: float) -> Array:
    """Return the rounded hinge's slope: 0 beyond the margin, 1 inside it, linear between."""
    slopes = residuals * (0.5 / width)
    slopes += 0.5
    return slopes.clip(0.0, 1.0, out=slopes)


class SmoothedHinge:
    """The state of a descent on ½ Σ curvature w² + Σ cost × rounded hinge(1 − row · w)."""

    def __init__(self, rows: Array, costs: Array, curvature: Array, start: Array) -> None:
        self.rows, self.costs, self.curvature = rows, costs, curvature
        self.solution = start
        self.residuals = 1 - rows @ start

    def gradient(self, width: float) -> Array:
        """Return the objective's gradient at the current solution."""
        pull = (self.costs * hinge_slopes(self.residuals, width)) @ self.rows
        return self.curvature * self.solution - pull

    def band(self, width: float) -> Array:
        """Return the indices of the rows on the rounded part."""
        return (np.abs(self.residuals) < width).nonzero()[0]

    def step(self, width: float, gradient: Array) -> float:
        """Take one Newton step, and return its full length as a typical change of residual."""
        band = self.band(width)
        scaled = self.rows[band] * np.sqrt(self.costs[band] * (0.5 / width))[:, None]
        hessian = scaled.T @ scaled
        # An empty band has no curvature. This damping bounds the step, and fades at the optimum.
        damping = 0.1 * np.sqrt(gradient @ gradient / (1 + self.solution @ self.solution))
        hessian.flat[:: len(hessian) + 1] += self.curvature + (damping + 1e-14 * hessian.trace())
        _, direction, failed = dposv(hessian, -gradient)
        if failed:
            return 0.0
        change = self.rows @ direction
        length = self._line_search(width, direction, change, gradient @ direction)
        self.solution = self.solution + length * direction
        self.residuals -= length * change
        return float(np.sqrt(change @ change / len(change)))

    def _line_search(self, width: float, direction: Array, change: Array, initial: float) -> float:
        """Shorten the step until the derivative along it, which only rises, is nearly zero."""
        weighted, bent = self.costs * change, self.curvature * direction
        offset, growth = bent @ self.solution, bent @ direction
        low, low_value, high, high_value = 0.0, initial, 1.0, 0.0
        length = 1.0
        for _ in range(MAX_LINE_STEPS):
            slopes = hinge_slopes(self.residuals - length * change, width)
            value = offset + length * growth - weighted @ slopes
            if abs(value) <= -0.2 * initial or (value <= 0 and length == 1) or initial >= 0:
                break
            if value > 0:
                high, high_value = length, value
            else:
                low, low_value = length, value
            # False position, kept off the ends where it would stall.
            length = low + (high - low) * min(max(low_value / (low_value - high_value), 0.1), 0.7)
        return length
