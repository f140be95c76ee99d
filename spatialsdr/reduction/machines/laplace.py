"""The principal least-squares machine on a Laplace kernel. The constants were tuned together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from ..._sizes import COSTLY_ROWS, FEW_ROWS
from ..._types import Array
from ..algebra.directions import ABSOLUTE_ZERO, RELATIVE_ZERO, event_signs
from ..algebra.ranks import ranking
from ..algebra.rows import canonical_key, draw_rows, row_blocks
from ..predictors import Columns, Curves, Kernel, Predictors, distances
from .landmarks import guided_rows, place_landmarks
from .relevance import separations, sparse_scales

# π, the dummies' share of the loss. The first gives SP1, and the others the further predictors.
WEIGHTS = np.array([0.35, 0.05, 0.15, 0.25, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95])
# Beside a target group, the window takes this much of the dummies' share.
WINDOW_SHARE = 0.15
# Records clump, so n of them weigh only n to this power against the ridge.
EVENT_POWER = 0.7
# The ridge is the first number over the largest separation, within the other two.
RIDGE, RIDGE_RANGE = 0.1, (0.03, 0.48)
# Given enough events, leaving rows out picks a factor for the ridge. None is below 1, since
# clumped records would always ask for less.
STIFFNESSES, EVENTS_TO_CHOOSE = 2.0 ** np.arange(5), 200
LANDMARK_RIDGE = 1e-4
# The first, rough fit: its landmarks, and its rows of each kind.
PILOT_LANDMARKS, PILOT_ROWS = 64, 1500
# The dummies kept, and the window's rows beside a target group.
DUMMIES, WINDOW_ROWS = 2000, 1000
_RANK_PIECES, _FURTHEST = 32, 4.0
# A class's indicator has a third value in rows whose class was pooled.
_INDICATOR_VALUES = 3


@dataclass(frozen=True)
class Regression:
    """Kernel ridge regression of ±1, in which events and dummies each weigh 1 in all."""

    kernel: Kernel
    rows: Array
    is_event: Array
    is_window: Array
    ridge: float
    #: How many rows each stands for.
    sizes: Array

    def take(self, rows: Array, chances: Array | float = 1.0) -> "Regression":
        kinds = self.is_event[rows], self.is_window[rows]
        return Regression(
            self.kernel, self.rows[rows], *kinds, self.ridge, self.sizes[rows] / chances
        )

    @cached_property
    def features(self) -> Array:
        """The kernel at each landmark, and last a 1."""
        features = np.ones((len(self.rows), len(self.kernel.landmarks) + 1))
        for block in row_blocks(*features.shape):
            features[block, :-1] = self.kernel(self.rows[block])
        return features

    @cached_property
    def penalty(self) -> Array:
        gram = self.kernel(self.kernel.landmarks)
        return np.pad(self.ridge * (gram + LANDMARK_RIDGE * np.eye(len(gram))), (0, 1))

    @property
    def labels(self) -> Array:
        return np.where(self.is_event, 1.0, -1.0)

    def masses(self, copies: Array | float = 1.0) -> Array:
        """Each row's weight, if it were there so many times; `copies` may be (resamples, n)."""
        window = WINDOW_SHARE * self.is_window.any()
        kinds = self.is_event, ~self.is_event & ~self.is_window, self.is_window
        parts = [copies * (self.sizes * kind) for kind in kinds]
        events, dummies, others = (it / it.sum(axis=-1, keepdims=True).clip(1) for it in parts)
        return events + (1 - window) * dummies + window * others

    def costs(self, copies: Array | float = 1.0) -> Array:
        return self.masses(copies) * np.where(self.is_event, 1 - WEIGHTS[0], WEIGHTS[0])

    def curvature(self, weight: float = WEIGHTS[0]) -> Array:
        return (1 - weight) * self._moments[0] + weight * self._moments[1]

    def solution(self, weight: float = WEIGHTS[0], stiffness: float = 1.0) -> Array:
        # The last feature is 1, so the last row of a kind's moments holds its means.
        of_events, of_others = self._moments
        factor = cho_factor(self.curvature(weight) + stiffness * self.penalty, check_finite=False)
        return cho_solve(factor, (1 - weight) * of_events[-1] - weight * of_others[-1])

    def left_out_fits(self, stiffnesses: Array) -> Array:
        """Each row's fit without it, in a column for each factor on the penalty.

        Each refit is shifted to the whole fit's mean over the dummies, which changes no ranking.
        """
        # In this basis every multiple of the penalty gives a diagonal system.
        shares, basis = eigh(self.penalty, self.curvature() + self.penalty, check_finite=False)
        inverses, costs = 1 / (1 + np.outer(shares, stiffnesses - 1)), self.costs()
        rows, reference = self.features @ basis, self._moments[1][-1] @ basis
        fits = rows @ ((costs * self.labels @ rows)[:, None] * inverses)
        shared = rows @ (reference[:, None] * inverses)
        lengths = np.square(rows, out=rows) @ inverses
        # Sherman and Morrison's formula takes out the row.
        gains = costs[:, None] / (1 - costs[:, None] * lengths).clip(1e-6)
        return fits - gains * (self.labels[:, None] - fits) * (lengths - shared)

    @cached_property
    def _moments(self) -> list[Array]:
        roots = np.sqrt(self.masses())
        scaled = (self.features[k] * roots[k, None] for k in (self.is_event, ~self.is_event))
        return [rows.T @ rows for rows in scaled]


@dataclass(frozen=True)
class LaplaceMachine:
    """Standardised predictors, and the variance of the machines' fits that each explains."""

    predictors: Predictors
    eigenvalues: Array
    #: A column for each weight: the landmarks' coefficients, then the intercept.
    solutions: Array
    bandwidth: float
    relevance: Array
    ridge: float
    #: SP1 at the events and at the dummies, each as if it had not been fitted; and their sizes.
    unseen: tuple[Array, Array, Array]

    @classmethod
    def fit(
        cls,
        X: Array,
        columns: Columns,
        is_event: Array,
        is_window: Array,
        *,
        relevance: bool,
        n_landmarks: int,
        n_components: int,
        generator: np.random.Generator,
    ) -> "LaplaceMachine":
        """`columns` standardises X."""
        rows, n_events = columns(X), int(is_event.sum())
        most = COSTLY_ROWS, max(COSTLY_ROWS, 2 * min(n_events, COSTLY_ROWS)), FEW_ROWS
        used = _some_of_each(canonical_key(rows, is_event), is_event, is_window, most, generator)
        rows, is_event, is_window = rows[used], is_event[used], is_window[used]
        curves = half_ranks(rows, is_window if is_window.any() else ~is_event)
        rows = curves(rows)
        compared = rows[~is_window], is_event[~is_window]
        scales = sparse_scales(*compared) if relevance else np.ones(rows.shape[1])
        ridge = np.clip(RIDGE / max(separations(*compared).max(), 1e-9), *RIDGE_RANGE)
        ridge /= n_events**EVENT_POWER

        rows, others = rows * scales, np.flatnonzero(~is_event)
        key = canonical_key(rows, is_event)
        bandwidth = _bandwidth(rows[draw_rows(others, key, 300, generator)])
        rows, curves = rows / bandwidth, replace(curves, values=curves.values * scales[:, None])

        final = _guided(
            Regression(Kernel(rows[:0]), rows, is_event, is_window, ridge, np.ones(len(rows))),
            key,
            n_landmarks,
            generator,
        )
        is_event, is_window = final.is_event, final.is_window
        unseen = final.left_out_fits(STIFFNESSES[: None if n_events >= EVENTS_TO_CHOOSE else 1])
        best = np.argmin(final.costs() @ (final.labels[:, None] - unseen) ** 2)
        solutions = np.column_stack([final.solution(w, STIFFNESSES[best]) for w in WEIGHTS])
        fits = final.features @ solutions
        levels = np.average(fits, 0, final.sizes)
        eigenvalues, mixes = _principal_mixes(fits - levels, final.sizes, is_event, n_components)
        predictors = Predictors(
            columns,
            solutions[:-1] @ mixes,
            (levels - solutions[-1]) @ mixes,
            replace(curves, values=curves.values / bandwidth),
            final.kernel,
        )
        first = (unseen[:, best] - levels[0]) * mixes[0, :1].sum()
        is_dummy = ~is_event & ~is_window
        of_kinds = first[is_event], first[is_dummy], final.sizes[is_dummy]
        ridge *= STIFFNESSES[best]
        return cls(predictors, eigenvalues, solutions, bandwidth, scales, ridge, of_kinds)

    def reweighted(self, X: Array, is_event: Array, is_window: Array, copies: Array) -> Array:
        """SP1's weights and intercept, if each row were there (resamples, n) times.

        Each is one Newton step from the fit, on the same landmarks.
        """
        predictors, solution = self.predictors, self.solutions[:, 0]
        assert predictors.kernel is not None
        generator, key = np.random.default_rng(0), canonical_key(predictors.columns(X), is_event)
        most = COSTLY_ROWS, max(DUMMIES, is_event.sum()), WINDOW_ROWS
        used = _some_of_each(key, is_event, is_window, most, generator)
        rows, copies = replace(predictors, kernel=None).features(X[used]), copies[:, used]
        kinds = is_event[used], is_window[used]
        again = Regression(predictors.kernel, rows, *kinds, self.ridge, np.ones(len(rows)))
        residuals = again.labels - again.features @ solution
        pulls = (again.costs(copies) - again.costs()) * residuals @ again.features
        steps = cho_solve(cho_factor(again.curvature() + again.penalty), pulls.T).T
        first = predictors.weights[:, 0]
        scale = (first @ first) / (first @ solution[:-1])
        # A shift of the whole fit changes no ranking, and would only slide along the link.
        steps[:, -1] -= steps @ again.features.mean(axis=0)
        return np.append(first, -predictors.offset[0]) + scale * steps


def half_ranks(standardized: Array, is_dummy: Array) -> Curves:
    """The mean of each column's z-score and its standardised rank, both among the dummies.

    On it neither a long tail nor a crowded middle decides. An indicator spans 2, as an even one
    would, so a rare class gets no long arm.
    """

    def curve(column: Array) -> Array:
        dummies = column[is_dummy]
        centre, spread = dummies.mean(), dummies.std()
        if len(np.unique(column)) <= _INDICATOR_VALUES or spread < 1e-6:
            knots = np.linspace(column.min(), column.max(), _RANK_PIECES + 3)
            return np.array([knots, 2 * (knots - centre) / (np.ptp(knots) or 1)])
        quantiles, ranks = ranking(dummies, _RANK_PIECES)
        knots = np.sort([*quantiles, centre - _FURTHEST * spread, centre + _FURTHEST * spread])
        scores = ((knots - centre) / spread).clip(-_FURTHEST, _FURTHEST)
        return np.array(
            [knots, (scores + (np.interp(knots, quantiles, ranks) - 0.5) * 12**0.5) / 2]
        )

    return Curves(*np.stack([curve(column) for column in standardized.T], axis=1))


def _guided(
    whole: Regression, key: Array, n_landmarks: int, generator: np.random.Generator
) -> Regression:
    """On the dummies and landmarks that a rough first fit shows to be needed."""
    is_event, is_window, others = whole.is_event, whole.is_window, np.flatnonzero(~whole.is_event)
    sparse = Kernel(whole.rows[draw_rows(others, key, PILOT_LANDMARKS, generator)])
    whole = replace(whole, kernel=sparse)
    few = whole.take(_some_of_each(key, is_event, is_window, [PILOT_ROWS] * 3, generator))
    guide = whole.features @ few.solution()
    guide = (guide - guide[others].mean()) / max(guide[others].std(), 1e-9)
    kept, chances = [np.flatnonzero(is_event)], [np.ones(is_event.sum())]
    budgets = max(DUMMIES, 2 * is_event.sum()), WINDOW_ROWS
    for kind, most in zip((~is_event & ~is_window, is_window), budgets, strict=True):
        own = np.flatnonzero(kind)[np.argsort(key[kind])]
        drawn, chance = guided_rows(guide[own], most, generator)
        kept, chances = [*kept, own[drawn]], [*chances, chance]
    final, others = whole.take(np.concatenate(kept), np.concatenate(chances)), np.hstack(kept[1:])
    guidance = guide[others], final.sizes[~final.is_event]
    landmarks = place_landmarks(whole.rows[others], key[others], n_landmarks, generator, *guidance)
    return replace(final, kernel=Kernel(landmarks))


def _some_of_each(
    key: Array,
    is_event: Array,
    is_window: Array,
    most: Sequence[int],
    generator: np.random.Generator,
) -> Array:
    """An even sample of the events, of the dummies and of the window's rows."""
    kinds = is_event, ~is_event & ~is_window, is_window
    drawn = (
        draw_rows(np.flatnonzero(k), key, n, generator) for k, n in zip(kinds, most, strict=True)
    )
    return np.concatenate(list(drawn))


def _bandwidth(dummies: Array) -> float:
    """Follow the spread of the distances, unless many covariates make them all alike."""
    apart = distances(dummies, dummies, "cityblock")
    return float(max(apart.std() / 0.3, apart.mean() / 1.25)) or 1.0


def _principal_mixes(fits: Array, sizes: Array, is_event: Array, count: int) -> tuple[Array, Array]:
    """The first of the centred fits, then the principal components of what it leaves of all."""
    fits, mixes = fits * np.sqrt(sizes / (sizes.sum() - 1))[:, None], np.eye(fits.shape[1])
    first = fits[:, 0] @ fits[:, 0]
    if first < ABSOLUTE_ZERO:
        return np.zeros(len(mixes)), mixes[:, :0]
    slopes = fits[:, 0] @ fits / first
    rest = mixes - np.outer(mixes[0], slopes)
    _, lengths, axes = np.linalg.svd(
        np.linalg.qr(fits, mode="r") @ rest[:, 1:], full_matrices=False
    )
    variances = np.concatenate([[first * slopes @ slopes], lengths**2])
    variances[variances < RELATIVE_ZERO * variances[0]] = 0
    mixes = np.column_stack([mixes[0], rest[:, 1:] @ axes.T])
    mixes = mixes[:, : min(count, np.count_nonzero(variances))]
    scores = fits @ mixes
    signs = event_signs(scores[is_event], lambda: scores)
    return variances, mixes * signs / np.linalg.norm(scores, axis=0)
