"""Owen's empirical likelihood ratio for a mean of zero, for many samples at once."""

import numpy as np

from ..._types import Array
from .projection import squares

_ROUNDING = 1e-14


def likelihood_ratios(samples: Array) -> Array:
    """Minus twice the log ratio for each row: 0 if it is all zero, inf if it has one sign only."""
    lowest, highest = samples.min(axis=1), samples.max(axis=1)
    rounding = _ROUNDING * (highest - lowest)
    ratios = np.where((lowest == 0) & (highest == 0), 0.0, np.inf)
    solvable = (lowest < -rounding) & (highest > rounding)
    samples = samples[solvable]
    # No weight exceeds 1, which keeps the multiplier clear of the poles.
    reach = 1 / samples.shape[1] - 1
    multipliers = _multipliers(samples, reach / highest[solvable], reach / lowest[solvable])
    ratios[solvable] = 2 * np.log1p(multipliers[:, None] * samples).sum(axis=1)
    return ratios


def largest_ratios(moments: Array) -> tuple[Array, Array]:
    """The largest ratio in each (functions, rows) stack, and the largest (Σg)² / Σg² for ties."""
    total, spread = np.abs(moments.sum(axis=2)), squares(moments)
    extreme = np.maximum(moments.max(axis=2), -moments.min(axis=2))
    empty = spread == 0
    spread[empty] = extreme[empty] = 1
    # The log likelihood's curvature lies between Σg² / (1 ± |λ| max|g|)². Integrating twice
    # brackets each ratio, so most functions are ruled out without being solved.
    step, scale = extreme * total / spread, 2 * spread / extreme**2
    at_least = scale * (step - np.log1p(step))
    with np.errstate(divide="ignore"):
        at_most = scale * (-step - np.log1p(-np.minimum(step, 1)))
    contenders = np.maximum(at_most, at_least) >= at_least.max(axis=1, keepdims=True)
    ratios = np.zeros(total.shape)
    ratios[contenders] = likelihood_ratios(moments[contenders])
    return ratios.max(axis=1), (total**2 / spread).max(axis=1)


def _multipliers(samples: Array, lower: Array, upper: Array) -> Array:
    """The roots of Σ g / (1 + λg), by Newton steps that fall back on bisection."""
    roots, pending = np.zeros(len(samples)), np.arange(len(samples))
    for _ in range(200):
        current = roots[pending]
        terms = samples / (1 + current[:, None] * samples)
        slope = terms.sum(axis=1)
        step = slope / squares(terms)
        lower, upper = np.where(slope > 0, current, lower), np.where(slope < 0, current, upper)
        # The ratio is short of its limit by about slope * step, and by its square after the step.
        going = slope * step > 1e-9
        proposal = current + step
        outside = going & ((proposal <= lower) | (proposal >= upper))
        roots[pending] = np.where(outside, (lower + upper) / 2, proposal)
        if not going.any():
            break
        pending, samples, lower, upper = pending[going], samples[going], lower[going], upper[going]
    return roots
