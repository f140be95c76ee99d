"""A smooth link of a few predictors, which may rise, fall or peak."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..._types import Array
from ..algebra.ranks import coarse_step, rounded_out
from ..algebra.rows import map_rows
from ..algebra.whitening import fit_whitening
from ..index.fitting import Candidate, Subset
from ..index.logistic import HiddenField, Likelihood, block_dispersion, squares_of
from .basis import link_basis

_BLOCKS = 40
# In standard deviations, for one, two and three predictors.
_BIN_WIDTHS, _MANY_ROWS = (0.02, 0.1, 0.2), 5000
# The scale of the bends in a nearly straight link, and the log prior odds in its favour.
_STRAIGHT, _ODDS = 0.2, 2.0
# Beyond this many predictors even the quadratic terms are too many, and the rest are left out.
_MOST_PREDICTORS = 12
# In deviations. Limits and outlines are rounded outwards by this, so that none is an event's value.
_BLUR = 0.25


@dataclass(frozen=True, eq=False)
class Link:
    """It stays level beyond the training rows' `limits`, and never rises beyond the events.

    The events lie where ``(predictors - centre) @ faces`` is at most 1 for every face.
    """

    mean: Array
    whitening: Array
    limits: Array
    centre: Array
    faces: Array
    coefficients: Array
    dispersion: float = 1.0
    bend: float = 1.0

    @property
    def width(self) -> int:
        return len(self.mean)

    @classmethod
    def fit(
        cls,
        predictors: Array,
        y: Array,
        positions: Array | None = None,
        *,
        like: "Link | None" = None,
    ) -> "Link":
        """To events and dummies. Given their `positions`, it is the smoother the more they clump.

        Without those, it is as smooth as the link that it is `like`.
        """
        frame, rows = cls._frame(predictors)
        predictors, level = predictors[:, : frame.width], link_basis(rows.shape[1]).flat(y.mean())
        centre, faces = _outline(predictors[y == 1], predictors.std(axis=0))
        frame = replace(frame, centre=centre, faces=faces, coefficients=0 * level)
        if not rows.shape[1]:
            return frame
        dispersion, bend = (like.dispersion, like.bend) if like else (1.0, 1.0)
        bins, identity = _bins(predictors), np.eye(rows.shape[1])
        trials = np.bincount(bins).astype(float)
        means = np.array([np.bincount(bins, column) for column in rows.T]) / trials
        subset = Subset(tuple(range(len(means))), identity, np.ones(len(means)), means)
        likelihood = Likelihood(
            np.bincount(bins, y), trials, HiddenField.none(len(trials)), dispersion
        )
        fit = Candidate(likelihood, subset, identity, level, np.zeros(1), bend).optimized()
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
        coefficients = fit.optimized(tolerance=1e-3).coefficients - level
        return replace(frame, coefficients=coefficients, dispersion=dispersion, bend=fit.bend)

    @classmethod
    def of_marks(cls, predictors: Array, marks: Array) -> "Link":
        """To a measurement, by ridge regression."""
        frame, rows = cls._frame(predictors)
        basis, scale = link_basis(rows.shape[1], _STRAIGHT), marks.std() or 1
        features = basis(rows.T)
        curvature = features @ features.T + np.eye(basis.size)
        coefficients = np.linalg.solve(curvature, features @ (marks - marks.mean()) / scale) * scale
        return replace(frame, coefficients=coefficients + basis.level(marks.mean()), bend=_STRAIGHT)

    @classmethod
    def _frame(cls, predictors: Array) -> tuple["Link", Array]:
        """A link with no shape yet, and the whitened rows."""
        predictors = predictors[:, :_MOST_PREDICTORS]
        whitening, step = fit_whitening(predictors), coarse_step(_BLUR * predictors.std(axis=0))
        limits = rounded_out(predictors.min(axis=0), predictors.max(axis=0), step)
        faces, none = np.zeros((len(step), 0)), np.zeros(0)
        frame = cls(whitening.mean, whitening.matrix, limits, 0 * step, faces, none)
        return frame, whitening.apply(predictors)

    def __call__(self, predictors: Array) -> Array:
        basis = link_basis(self.whitening.shape[1], self.bend)
        centre = self.centre[:, None]

        def smooth(along: Array) -> Array:
            return self.coefficients @ basis(self.whitening.T @ (along - self.mean[:, None]))

        def log_odds(rows: Array) -> Array:
            # A row for each predictor, as numpy is slow along a short last axis.
            along = np.ascontiguousarray(rows.T).clip(*self.limits[..., None])
            values = smooth(along)
            reach = (self.faces.T @ (along - centre)).max(axis=0, initial=0)
            if (out := reach > 1).any():
                # At the outline, and half way from there.
                for share in (1 / reach[out], reach[out] ** -0.5):
                    nearer = centre + (along[:, out] - centre) * share
                    values[out] = np.minimum(values[out], smooth(nearer))
            return values

        return map_rows(log_odds, predictors[:, : self.width], width=basis.size // 4)


def _bins(predictors: Array) -> Array:
    """0, 1, 2, ... for rows too close for the link to tell apart, where joining them saves time."""
    count = predictors.shape[1]
    if count > len(_BIN_WIDTHS) or (count > 1 and len(predictors) < _MANY_ROWS):
        return np.arange(len(predictors))
    standard = (predictors - predictors.mean(axis=0)) / predictors.std(axis=0).clip(1e-300)
    steps = np.rint(standard / _BIN_WIDTHS[count - 1]).astype(np.int64)
    return np.unique(steps @ 2 ** (20 * np.arange(count)), return_inverse=True)[1]


def _outline(events: Array, deviations: Array) -> tuple[Array, Array]:
    """The centre of the events, and faces that enclose them along the axes and the diagonals."""
    step = coarse_step(_BLUR * deviations)
    centre = np.round(events.mean(axis=0) / step) * step
    axes = np.diag(1 / coarse_step(np.maximum(events.std(axis=0), step)))
    first, second = np.triu_indices(len(axes), 1)
    normals = np.hstack([axes, axes[:, first] + axes[:, second], axes[:, first] - axes[:, second]])
    normals = np.hstack([normals, -normals])
    stride = step @ np.abs(normals)
    reach = ((events - centre) @ normals).max(axis=0)
    return centre, normals / (np.ceil(reach / stride).clip(1) * stride)
