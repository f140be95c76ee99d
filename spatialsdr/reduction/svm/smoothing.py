"""Newton's method on a hinge whose corner is rounded off over residuals within ± width."""

import numpy as np
from scipy.linalg.lapack import dposv

from ..._types import Array

MAX_LINE_STEPS = 30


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
