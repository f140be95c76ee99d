"""Each covariate alone across the window, with an interval from the shifts."""

import numpy as np
from scipy.special import chdtrc, expit, logit, ndtri

from .._messages import require_level
from .._types import Array
from .covariate_rows import CovariateRows
from .observed import Observed
from .shifts import EDGES

_BINS = 64
# The slopes that are tried, per deviation: close together near 0, and out to about 27.
_SLOPES = 0.02 * np.sinh(np.linspace(-7.9, 7.9, 97))


def overall_effects(rows: CovariateRows, observed: Observed, X: Array, level: float) -> Array:
    """Each row's log ratio, its lower and upper limits and its p-value; for a mark, a difference.

    The likelihood ratio of each slope is worked out as if events were independent. An interval
    holds the slopes whose ratio is below what the shifted patterns reach, so it keeps a width where
    a class has no events.
    """
    plain, inside, X = observed.plain(), X > 0, observed.adjusted(X)
    residuals, weights = plain.residuals, plain.weights
    by_cell = observed.by_cell(residuals)
    kept = np.flatnonzero(rows.shifts.kept(rows.shifts.share_inside(by_cell**2)))[1:]
    centred = X - np.average(X, 1, weights)[:, None]
    information = (centred**2 @ weights).clip(1e-300)
    # What each unit of score takes from the residuals' trend or levels, once a slope explains it.
    taken = centred * weights @ observed.lattice.fixed[observed.cells] / information[:, None]
    sums, falls = EDGES * rows.broad.sums(by_cell)[kept], rows.broad.fixed_sums(taken)[kept]
    if observed.is_mark:
        scores = _SLOPES * information[:, None]
        gains = scores * _SLOPES / 2
    else:
        scores, gains = _profiles(X, observed.events - residuals, weights)
    rank = min(int(np.ceil(require_level(level) * (len(kept) + 1))), len(kept)) - 1
    results = [
        _interval(*row, rank, ndtri((1 + level) / 2))
        for row in zip(X @ residuals, sums.T, falls.T, scores, gains, strict=True)
    ]
    table = np.array(results).T
    if rows.is_class.any():
        table[:3, rows.is_class] = _of_classes(table[:3], rows, observed, inside)[:, rows.is_class]
    table[:3] *= observed.unit
    return table


def _interval(
    own: float, shifted: Array, falls: Array, score: Array, gain: Array, rank: int, least: float
) -> list[float]:
    """The best slope, its limits and its p-value. The bar is the shifts' `rank`-th signed root."""
    roots = np.sign(_SLOPES) * np.sqrt(2 * (_SLOPES * score - gain).clip(0))
    z, best = abs(np.interp(own, score, roots)), np.interp(own, score, _SLOPES)
    away = np.sign(_SLOPES - best) * np.sqrt((z**2 - 2 * (_SLOPES * own - gain)).clip(0))
    away, moved = np.maximum.accumulate(away), np.abs(np.interp(np.sort(shifted), score, roots))
    bar, limits = max(np.partition(moved, rank)[rank], least), []
    for side in (-1, 1):
        # A hidden trend may have cancelled the layer's own, so a limit away from 0 is tried again.
        limit = np.interp(side * bar, away, _SLOPES)
        if side * limit > 0:
            left = np.sort(shifted - np.interp(limit, _SLOPES, score) * falls)
            again = np.partition(np.abs(np.interp(left, score, roots)), rank)[rank]
            limit = np.interp(side * max(again, bar), away, _SLOPES)
        limits.append(limit)
    return [best, *limits, max(((moved >= z).sum() + 1) / (len(moved) + 1), chdtrc(1, z**2))]


def _profiles(X: Array, expected: Array, weights: Array) -> tuple[Array, Array]:
    """For each row of X and slope, the score at which it is best, and the likelihood that it costs.

    Values are binned, and each bin acts as one binomial with its own mean and variance.
    """
    low, span = X.min(axis=1, keepdims=True), np.ptp(X, axis=1, keepdims=True).clip(1e-12)
    bins = ((X - low) * ((_BINS - 1e-9) / span)).astype(np.intp)
    means, variances, sums = np.array(
        [
            [np.bincount(own, part, _BINS) for part in (expected, weights, weights * values)]
            for own, values in zip(bins, X, strict=True)
        ]
    ).transpose(1, 0, 2)[:, :, None]
    chances = (1 - variances / means.clip(1e-300)).clip(1e-9, 1 - 1e-9)
    values, trials, total = sums / variances.clip(1e-300), means / chances, expected.sum()
    tilts = _SLOPES[:, None] * values
    odds = logit(chances) + tilts
    top = np.where(means > 0, tilts, -np.inf).max(axis=2, keepdims=True)
    sizes = (means * np.exp((tilts - top).clip(max=0))).sum(axis=2, keepdims=True)
    levels = np.log(total / sizes) - top
    for _ in range(50):
        fitted = trials * (chance := expit(odds + levels))
        misses = total - fitted.sum(axis=2, keepdims=True)
        if np.abs(misses).max() < 1e-4:
            break
        levels += (misses / (fitted * (1 - chance)).sum(axis=2, keepdims=True).clip(1e-9)).clip(
            -4, 4
        )
    costs = trials * (np.logaddexp(0, odds + levels) + np.log1p(-chances)) - means * (
        tilts + levels
    )
    return np.maximum.accumulate(((fitted - means) * values).sum(axis=2), axis=1), costs.sum(axis=2)


def _of_classes(slopes: Array, rows: CovariateRows, observed: Observed, inside: Array) -> Array:
    """From a class against the rest, to the class against the whole."""
    steps = slopes / rows.deviations
    if observed.is_mark:
        return np.asarray(steps * (1 - inside @ observed.trials / observed.trials.sum()))
    others = observed.trials - observed.events
    shares = (inside @ others / others.sum()).clip(1e-300)
    ratios = -np.logaddexp(np.log(shares), np.log1p(-shares.clip(max=1 - 1e-12)) - steps)
    if not np.any(observed.offset):
        with np.errstate(divide="ignore"):
            ratios[0] = np.log(inside @ observed.events / observed.events.sum() / shares)
    return np.array([ratios[0], ratios[:2].min(axis=0), ratios[::2].max(axis=0)])
