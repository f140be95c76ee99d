"""How much each covariate seems to matter, and the two uses that the WPSVMs make of it."""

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
    """Return a factor for each covariate, larger where its trend or curvature stands out.

    The evidence is a ridge regression of the labels on every covariate and its square. It is
    measured against the median covariate's, because clumping inflates all of them alike. The
    factors have a mean square of 1 over the covariates that vary.
    """
    n_rows, n_columns = standardized.shape
    varies = standardized.any(axis=0)
    if not varies.any():
        return np.ones(n_columns)
    terms = np.empty((n_rows, 2 * n_columns))
    np.square(standardized.clip(-TAIL, TAIL, out=terms[:, :n_columns]), out=terms[:, n_columns:])
    _, inverse_scale, correlation = standardization(terms)
    # The square of an evenly split indicator varies by rounding error alone.
    real = inverse_scale < 1e6
    labels = is_event - is_event.mean()
    scores = labels @ terms * inverse_scale * real / np.linalg.norm(labels)
    effects = np.linalg.solve(correlation * np.outer(real, real) + np.eye(len(real)), scores)
    evidence = (effects.reshape(2, n_columns) ** 2).sum(axis=0)
    typical = max(np.median(evidence[varies]), NULL_EVIDENCE)
    stretch = (evidence / typical - 1).clip(1, MOST_STRETCH)
    return np.sqrt(stretch / stretch[varies].mean())
