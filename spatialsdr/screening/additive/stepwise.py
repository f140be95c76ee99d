"""Stepwise selection for small samples, in which each variable takes the simplest form it needs.

A straight line costs one degree of freedom where a spline costs six, which decides whether a
linear effect can be seen among a thousand columns in a hundred rows.
"""

import numpy as np
from scipy.special import fdtrc

from ..._types import Array
from ..base import column_blocks
from .projection import joint_span, orthonormal, project_off, squares, standardised, unexplained
from .splines import BLOCK_CELLS, spline_bases

_FAMILY_LEVEL = 0.1


def select_stepwise(X: Array, y: Array, count: int, n_splines: int) -> list[int]:
    """Add columns until two in a row miss the level; then drop, worst first, those that miss it."""
    level = np.log(_FAMILY_LEVEL / X.shape[1])
    members: dict[int, Array] = {}

    def span_without(column: int | None) -> Array:
        return joint_span((basis for other, basis in members.items() if other != column), len(y))

    def choose_form(column: int) -> float:
        forms = _forms(X[:, [column]], n_splines)
        log_p = _log_p_values(forms, y, span_without(column))[:, 0]
        members[column] = forms[log_p.argmin()][0]
        return log_p.min()

    misses = 0
    while misses < 2 and len(members) < count:
        span = span_without(None)
        blocks = (_forms(block, n_splines) for _, block in column_blocks(X, BLOCK_CELLS))
        log_p = np.concatenate([_log_p_values(forms, y, span).min(axis=0) for forms in blocks])
        log_p[list(members)] = 0
        if log_p.min() == 0:
            break
        misses = misses + 1 if log_p.min() > level else 0
        for column in [int(log_p.argmin()), *members]:
            choose_form(column)
    while len(members) > 1:
        worst_log_p, worst = max((choose_form(column), column) for column in list(members))
        if worst_log_p <= level:
            break
        del members[worst]
    # Like the other screens, keep a column even when every one is constant.
    return list(members) or [0]


def _forms(X: Array, n_splines: int) -> list[Array]:
    """Standardised bases: a line, a parabola, and splines with five and `n_splines` functions."""
    splines = [spline_bases(X, size) for size in (n_splines, min(n_splines, 5))]
    # Taking off the minimum first makes a constant column exactly zero.
    line = standardised((X.T.astype(float) - X.min(axis=0)[:, None])[:, None, :])
    square = project_off(line**2, joint_span([], len(X)))
    parabola = np.concatenate([line, standardised(square)], axis=1)
    return [line, parabola, *map(standardised, splines[::-1])]


def _log_p_values(forms: list[Array], y: Array, span: Array) -> Array:
    """Partial F tests, of shape (forms, columns), for adding each to the span."""
    residual, before, rows = project_off(y, span), unexplained(y, span), []
    for bases in forms:
        directions = orthonormal(project_off(bases, span))
        added = directions.any(axis=2).sum(axis=1)
        left = len(y) - len(span) - added
        testable = (added > 0) & (left > 0)
        added, left = np.maximum(added, 1), np.maximum(left, 1)
        share = np.minimum(squares(directions @ residual) / before, 1 - 1e-12)
        p_values = fdtrc(added, left, share / (1 - share) * left / added)
        # Where the p-value underflows, its leading term still puts the forms in order.
        log_p = np.log(p_values, out=left / 2 * np.log1p(-share), where=p_values > 0)
        rows.append(np.where(testable, log_p, 0))
    return np.array(rows)
