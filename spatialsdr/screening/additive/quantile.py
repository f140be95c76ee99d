"""Many small quantile regressions at once, by a primal-dual interior point method.

Each solves: maximise y·a with design·a = (1 − τ) design·1 and 0 ≤ a ≤ 1. The state of one problem
is a `primal` pair (a, 1 − a) and a `dual` pair, the negative and positive parts of its residuals.
"""

import numpy as np

from ..._types import Array


def quantile_fits(designs: Array, y: Array, quantile: float) -> Array:
    """Fitted values for each (functions, rows) design, whose rows are orthonormal or zero."""
    residuals = y - ((designs @ y)[:, None, :] @ designs)[:, 0]
    dual = np.maximum([-residuals, residuals], 0) + 0.1 * y.std()
    primal = np.ones_like(dual) * np.array([1 - quantile, quantile])[:, None, None]
    fits, pending = np.empty_like(residuals), np.arange(len(designs))
    for _ in range(100):
        primal, dual = _advance(designs, primal, dual)
        fits[pending] = y - (dual[1] - dual[0])
        going = _gap(primal, dual)[:, 0] > 1e-12 * y.std()
        if not going.any():
            break
        if not going.all():
            pending, designs = pending[going], designs[going]
            primal, dual = primal[:, going], dual[:, going]
    return fits


def _advance(designs: Array, primal: Array, dual: Array) -> tuple[Array, Array]:
    """One of Mehrotra's predictor and corrector steps."""
    stiffness = dual / primal
    weights = 1 / stiffness.sum(axis=0)
    weighted = designs * weights[:, None, :]
    normal = weighted @ designs.mT
    # Zero rows, and solutions that are not unique, would make the equations singular.
    normal += 1e-15 * np.trace(normal, axis1=1, axis2=2)[:, None, None] * np.eye(normal.shape[1])

    def newton(aim: Array) -> tuple[Array, Array]:
        pull = aim[0] - aim[1]
        coefficients = np.linalg.solve(normal, weighted @ pull[:, :, None])
        change = weights * (pull - (coefficients.mT @ designs)[:, 0])
        primal_step = np.array([change, -change])
        return primal_step, aim - stiffness * primal_step

    primal_step, dual_step = newton(-dual)
    gap = _gap(primal, dual)
    predicted = _gap(_move(primal, primal_step), _move(dual, dual_step))
    target = gap * (predicted / gap) ** 3
    primal_step, dual_step = newton((target - primal_step * dual_step) / primal - dual)
    return _move(primal, primal_step), _move(dual, dual_step)


def _gap(primal: Array, dual: Array) -> Array:
    return np.einsum("kji,kji->j", primal, dual)[:, None] / (2 * primal.shape[2])


def _move(values: Array, step: Array) -> Array:
    """Take as much of the step as keeps every value positive."""
    overshoot = -(step / values).min(axis=(0, 2))[:, None]
    return values + step / np.maximum(overshoot / 0.999, 1)
