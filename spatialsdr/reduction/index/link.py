"""A smooth link from a few predictors to the log odds of an event against a dummy."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..._types import Array
from ..algebra.rows import map_rows
from ..algebra.whitening import Whitening, fit_whitening
from .fitting import Candidate, Subset
from .link_basis import link_basis
from .logistic import HiddenField, Likelihood, block_dispersion, squares_of

_BLOCKS = 40
# In standard deviations, for one, two and three predictors.
_BIN_WIDTHS, _MANY_ROWS = (0.02, 0.1, 0.2), 5000
# The scale of the bends in a nearly straight link, and the log prior odds in its favour.
_STRAIGHT, _ODDS = 0.2, 2.0
# Beyond this many predictors even the quadratic terms are too many, and the rest are left out.
_MOST_PREDICTORS = 12


@dataclass(frozen=True)
class Link:
    """The fitted log odds. They stay level beyond the training rows, and never rise beyond events.

    The events lie where ``(predictors - centre) @ faces`` is at most 1 for every face.
    """

    whitening: Whitening
    low: Array
    high: Array
    centre: Array
    faces: Array
    coefficients: Array
    dispersion: float = 1.0
    bend: float = 1.0

    @classmethod
    def fit(
        cls, predictors: Array, y: Array, positions: Array | None = None, *, dispersion: float = 1.0
    ) -> "Link":
        """Given the rows' `positions`, the link is the smoother the more the events clump."""
        predictors = predictors[:, :_MOST_PREDICTORS]
        whitening = fit_whitening(predictors)
        limits = predictors.min(axis=0), predictors.max(axis=0), *_outline(predictors[y == 1])
        rows = whitening.apply(predictors)
        if not rows.shape[1]:
            return cls(whitening, *limits, link_basis(0).flat(float(np.mean(y))))
        bins, identity = _bins(predictors), np.eye(rows.shape[1])
        trials = np.bincount(bins).astype(float)
        means = np.array([np.bincount(bins, column) for column in rows.T]) / trials
        subset = Subset(tuple(range(len(means))), identity, np.ones(len(means)), means)
        likelihood = Likelihood(
            np.bincount(bins, y), trials, HiddenField.none(len(trials)), dispersion
        )
        fit = Candidate.start(likelihood, subset, identity)
        if positions is not None:
            chance, blocks = expit(fit.log_odds)[bins], squares_of(positions, _BLOCKS)[0]
            dispersion = block_dispersion(blocks, rows, y - chance, chance * (1 - chance))
            fit = replace(fit, likelihood=replace(likelihood, dispersion=dispersion))
            # A nearly straight link predicts better, unless the bends pay for themselves.
            fit = max(
                fit.optimized(),
                replace(fit, bend=_STRAIGHT).optimized(),
                key=lambda f: f.evidence + _ODDS * (f.bend < 1),
            )
        return cls(
            whitening, *limits, fit.optimized(tolerance=1e-3).coefficients, dispersion, fit.bend
        )

    def __call__(self, predictors: Array) -> Array:
        basis = link_basis(self.whitening.matrix.shape[1], self.bend)

        def smooth(rows: Array) -> Array:
            return self.coefficients @ basis(self.whitening.apply(rows).T)

        def log_odds(rows: Array) -> Array:
            rows = np.clip(rows, self.low, self.high)
            values = smooth(rows)
            reach = ((rows - self.centre) @ self.faces).max(axis=1, initial=0)
            if (out := reach > 1).any():
                # At the outline, and half way from there.
                for share in (1 / reach[out], reach[out] ** -0.5):
                    nearer = self.centre + (rows[out] - self.centre) * share[:, None]
                    values[out] = np.minimum(values[out], smooth(nearer))
            return values[:, None]

        return map_rows(log_odds, predictors[:, : len(self.low)], width=basis.size // 4)[:, 0]


def _bins(predictors: Array) -> Array:
    """0, 1, 2, ... for rows too close for the link to tell apart, where joining them saves time."""
    count = predictors.shape[1]
    if count > len(_BIN_WIDTHS) or (count > 1 and len(predictors) < _MANY_ROWS):
        return np.arange(len(predictors))
    standard = (predictors - predictors.mean(axis=0)) / predictors.std(axis=0).clip(1e-300)
    steps = np.rint(standard / _BIN_WIDTHS[count - 1]).astype(np.int64)
    return np.unique(steps @ 2 ** (20 * np.arange(count)), return_inverse=True)[1]


def _outline(events: Array) -> tuple[Array, Array]:
    """The centre of the events, and faces that enclose them along the axes and the diagonals."""
    centre, axes = events.mean(axis=0), np.diag(1 / events.std(axis=0).clip(1e-9))
    first, second = np.triu_indices(len(axes), 1)
    normals = np.hstack([axes, axes[:, first] + axes[:, second], axes[:, first] - axes[:, second]])
    normals = np.hstack([normals, -normals])
    return centre, normals / ((events - centre) @ normals).max(axis=0).clip(1e-9)
