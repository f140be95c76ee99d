"""How much each covariate seems to matter, and the uses that the WPSVMs make of it."""

import numpy as np

from ..._types import Array
from ..algebra.whitening import Whitening, standardization

# A penalty in full inverse proportion to the squared loading would bias dense directions.
ADAPTIVITY = 0.75
LEAST_SHARE = 1e-3
# Standardised values are held to this range, or a few outliers would decide the squares.
TAIL = 3.0
# About the median of a covariate's evidence when events are independent and ignore it.
NULL_EVIDENCE = 0.35
# Bounds the ratio of two squared scales, so that no covariate drops out of the kernel.
MOST_STRETCH = 100.0
# A Laplace kernel is stretched in full below the first separation, and not above the second.
IDLE_SEPARATIONS = 0.2, 0.3
SPARSE_POWER, MOST_STANDING = 1.5, 12.0


def shrink_normals(normals: Array, whitening: Whitening, strength: float) -> Array:
    """Shrink whitened normals (rows) by a ridge on their standardised loadings.

    The ridge is heavier on covariates with small loadings. Those are judged after a plain ridge,
    since nearly collinear covariates would otherwise have the largest by noise alone.
    """
    deviations = np.linalg.norm(whitening.inverse, axis=0)
    loadings = (whitening.matrix * deviations[:, None])[deviations > 0]

    def ridge(penalties: Array) -> Array:
        curvature = np.eye(normals.shape[1]) + (loadings.T * penalties) @ loadings
        return np.linalg.solve(curvature, normals.T)

    sizes = ((loadings @ ridge(np.full(len(loadings), strength))) ** 2).sum(axis=1)
    return ridge(strength / np.maximum(sizes / sizes.mean(), LEAST_SHARE) ** ADAPTIVITY).T


def noise_share(whitened: Array, is_event: Array) -> float:
    """Return the share of the classes' squared separation that chance alone would give."""
    n_events, n_dummies = is_event.sum(), (~is_event).sum()
    difference = (is_event / n_events - ~is_event / n_dummies) @ whitened
    noise = whitened.shape[1] * (1 / n_events + 1 / n_dummies)
    return float(noise / max(difference @ difference, noise))


def relevance_scales(standardized: Array, is_event: Array) -> Array:
    """Return a Gaussian kernel's factor for each covariate, with a mean square of 1."""
    varies = standardized.any(axis=0)
    if not varies.any():
        return np.ones(standardized.shape[1])
    stretch = (_standing(standardized, is_event) - 1).clip(1, MOST_STRETCH)
    return np.sqrt(stretch / stretch[varies].mean())


def separations(rows: Array, is_event: Array) -> Array:
    """Return how far events lie from dummies in each column and its square, in deviations."""
    terms = np.stack([rows, rows**2])
    events, dummies = terms[:, is_event], terms[:, ~is_event]
    # The floor is for rare classes, and for the square of an evenly split indicator.
    gaps = (events.mean(axis=1) - dummies.mean(axis=1)) ** 2 / dummies.var(axis=1).clip(0.1)
    return np.sqrt(gaps.sum(axis=0))


def sparse_scales(rows: Array, is_event: Array) -> Array:
    """Return a Laplace kernel's factor for each covariate; all 1 unless most seem idle.

    Where the typical covariate tells events from dummies, as over a region, favouring the
    strongest fits the records better but predicts independent surveys worse.
    """
    if not rows.any():
        return np.ones(rows.shape[1])
    # Weighted by spread, so that a layer of many classes does not outvote the others.
    typical = np.quantile(
        separations(rows, is_event), 0.5, weights=rows.var(axis=0), method="inverted_cdf"
    )
    power = np.interp(typical, IDLE_SEPARATIONS, [SPARSE_POWER, 0])
    mean, inverse_scale, _ = standardization(rows)
    standing = _standing((rows - mean) * inverse_scale, is_event)
    return (standing / 2).clip(1, MOST_STANDING) ** power


def _standing(standardized: Array, is_event: Array) -> Array:
    """Return how far each covariate's trend or curvature stands out.

    The evidence is a ridge regression of the labels on every covariate and its square. It is
    measured against the median covariate's, because clumping inflates all of them alike.
    """
    n_rows, n_columns = standardized.shape
    terms = np.empty((n_rows, 2 * n_columns))
    np.square(standardized.clip(-TAIL, TAIL, out=terms[:, :n_columns]), out=terms[:, n_columns:])
    _, inverse_scale, correlation = standardization(terms)
    # The square of an evenly split indicator varies by rounding error alone.
    real = inverse_scale < 1e6
    labels = is_event - is_event.mean()
    scores = labels @ terms * inverse_scale * real / np.linalg.norm(labels)
    effects = np.linalg.solve(correlation * np.outer(real, real) + np.eye(len(real)), scores)
    evidence = (effects.reshape(2, n_columns) ** 2).sum(axis=0)
    return evidence / max(np.median(evidence[standardized.any(axis=0)]), NULL_EVIDENCE)
