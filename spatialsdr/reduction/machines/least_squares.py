"""The principal least-squares machine on a Laplace kernel. The constants were tuned together."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..._types import Array
from ..algebra.directions import ABSOLUTE_ZERO, RELATIVE_ZERO, event_signs
from ..algebra.rows import canonical_key, distinct_rows, draw_rows
from .kernel_features import KernelExpansion, laplace_bandwidth, laplace_kernel
from .leave_one_out import left_out_fits
from .rising_link import RisingLink

# π, the dummies' share of the loss. The first gives SP1, and the others the further predictors.
WEIGHTS = np.array([0.35, 0.05, 0.15, 0.25, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95])
# Beside a target group, the window takes this much of the dummies' share.
WINDOW_SHARE = 0.15
# A target group shares the records' clumps, so a wider kernel and a lighter ridge suit it.
GROUP_WIDTH, GROUP_RIDGE = 1.5, 0.5
# Records clump, so n of them weigh only n to this power against the ridge.
EVENT_POWER = 0.7
# The ridge is the first number over the largest separation, within the other two.
RIDGE, RIDGE_RANGE = 0.25, (0.075, 1.2)
# Given enough events, leaving rows out picks a factor for the ridge. None is below 1, since
# clumped records would always ask for less.
STIFFNESSES, EVENTS_TO_CHOOSE = 2.0 ** np.arange(5), 200
LANDMARK_RIDGE = 1e-4
EVENT_LANDMARKS = 0.6
# More rows of a kind than these add nothing that a few hundred landmarks can hold.
MOST_EVENTS, FEWEST_DUMMIES, DUMMIES_PER_EVENT = 10_000, 3000, 2


@dataclass(frozen=True)
class Machine:
    """Standardised predictors, the variance that each explains, and the link of the first."""

    predictors: KernelExpansion
    #: A column for each weight: the landmarks' coefficients, then the intercept.
    solutions: Array
    eigenvalues: Array
    link: RisingLink | None


def telling_rows(
    standardized: Array, is_event: Array, is_window: Array, generator: np.random.Generator
) -> Array:
    """The indices of an even sample of the events, of the dummies and of the window's rows."""
    key, count = canonical_key(standardized, is_event), min(is_event.sum(), MOST_EVENTS)
    most = max(FEWEST_DUMMIES, DUMMIES_PER_EVENT * count)
    kinds = (is_event, count), (~is_event & ~is_window, most), (is_window, FEWEST_DUMMIES)
    return np.concatenate(
        [draw_rows(np.flatnonzero(kind), key, size, generator) for kind, size in kinds]
    )


def fit_machine(
    rows: Array,
    is_event: Array,
    is_window: Array,
    *,
    n_events: int,
    separation: float,
    n_landmarks: int,
    n_components: int,
    generator: np.random.Generator,
) -> Machine:
    """Fit ±1 by kernel ridge regression for each weight, on rows that stand for `n_events`."""
    key, is_dummy = canonical_key(rows, is_event), ~is_event & ~is_window
    chosen = _landmark_rows(rows, is_event, key, n_landmarks, generator)
    landmarks = rows[chosen]
    bandwidth = laplace_bandwidth(rows[draw_rows(np.flatnonzero(~is_event), key, 300, generator)])
    window, width, lightness = (
        (WINDOW_SHARE, GROUP_WIDTH, GROUP_RIDGE) if is_window.any() else (0, 1, 1)
    )
    bandwidth *= width
    kernel = laplace_kernel(rows, landmarks, bandwidth)
    mean, gram = kernel.mean(axis=0), kernel[chosen] + LANDMARK_RIDGE * np.eye(len(chosen))
    features = np.ones((len(rows), len(chosen) + 1))
    np.subtract(kernel, mean, out=features[:, :-1])

    masses = np.select(
        [is_event, is_dummy],
        [1 / is_event.sum(), (1 - window) / is_dummy.sum()],
        window / max(is_window.sum(), 1),
    )
    ridge = np.clip(RIDGE / max(separation, 1e-9), *RIDGE_RANGE) / n_events**EVENT_POWER
    penalty = np.pad(lightness * ridge * gram, (0, 1))
    of_events, of_others = (_moments(features[k], masses[k]) for k in (is_event, ~is_event))
    costs = masses * np.where(is_event, 1 - WEIGHTS[0], WEIGHTS[0])
    labels = np.where(is_event, 1.0, -1.0)
    unseen = left_out_fits(
        features,
        labels,
        costs,
        curvature=(1 - WEIGHTS[0]) * of_events + WEIGHTS[0] * of_others,
        penalty=penalty,
        factors=STIFFNESSES if n_events >= EVENTS_TO_CHOOSE else STIFFNESSES[:1],
        landmarks=chosen,
        reference=of_others[-1],
    )
    best = np.argmin(costs @ (labels[:, None] - unseen) ** 2)
    # The last feature is 1, so the last row of a kind's moments holds its means.
    solutions = np.column_stack(
        [
            cho_solve(
                cho_factor((1 - w) * of_events + w * of_others + STIFFNESSES[best] * penalty),
                (1 - w) * of_events[-1] - w * of_others[-1],
            )
            for w in WEIGHTS
        ]
    )
    normals = solutions[:-1]
    fits = features[:, :-1] @ normals
    eigenvalues, mixes = _principal_mixes(fits, is_event, n_components)
    predictors = KernelExpansion(landmarks, bandwidth, mean, normals @ mixes, laplace=True)
    machine = Machine(predictors, solutions, eigenvalues, None)
    if not mixes.size:
        return machine

    unseen = (unseen[:, best] - solutions[-1, 0]) * mixes[0, 0]
    # By Weibull's rule, a new event falls below the q-th percentile q times in 100.
    new_events = np.percentile(unseen[is_event], np.arange(101), method="weibull")
    return replace(machine, link=RisingLink.fit(new_events, is_event.sum(), unseen[is_dummy]))


def _landmark_rows(
    rows: Array, is_event: Array, key: Array, count: int, generator: np.random.Generator
) -> Array:
    events, dummies = (np.flatnonzero(k)[distinct_rows(rows[k])[0]] for k in (is_event, ~is_event))
    events = draw_rows(events, key, max(int(EVENT_LANDMARKS * count), 1), generator)
    return np.concatenate([events, draw_rows(dummies, key, count - len(events), generator)])


def _moments(features: Array, masses: Array) -> Array:
    scaled = features * np.sqrt(masses)[:, None]
    return scaled.T @ scaled


def _principal_mixes(fits: Array, is_event: Array, count: int) -> tuple[Array, Array]:
    """The first of the centred fits, then the principal components of what it leaves of all."""
    fits, mixes = fits / np.sqrt(len(fits) - 1), np.eye(fits.shape[1])
    first = fits[:, 0] @ fits[:, 0]
    if first < ABSOLUTE_ZERO:
        return np.zeros(len(mixes)), mixes[:, :0]
    slopes = fits[:, 0] @ fits / first
    rest = mixes - np.outer(mixes[0], slopes)
    _, sizes, axes = np.linalg.svd(np.linalg.qr(fits, mode="r") @ rest[:, 1:], full_matrices=False)
    variances = np.concatenate([[first * slopes @ slopes], sizes**2])
    variances[variances < RELATIVE_ZERO * variances[0]] = 0
    mixes = np.column_stack([mixes[0], rest[:, 1:] @ axes.T])
    mixes = mixes[:, : min(count, np.count_nonzero(variances))]
    scores = fits @ mixes
    signs = event_signs(scores[is_event], lambda: scores)
    return variances, mixes * signs / np.linalg.norm(scores, axis=0)
