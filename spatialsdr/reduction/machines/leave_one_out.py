"""What a weighted ridge regression on landmarks would give each row, had it not seen the row."""

import numpy as np
from scipy.linalg import eigh

from ..._types import Array


def left_out_fits(
    features: Array,
    labels: Array,
    costs: Array,
    *,
    curvature: Array,
    penalty: Array,
    factors: Array,
    landmarks: Array,
    reference: Array,
) -> Array:
    """Return each row's fit without it, in a column for each of the penalty's `factors`.

    `curvature` is Σ cost · feature · featureᵀ. Feature j belongs to the row ``landmarks[j]``, and
    goes with it. Each refit is shifted to the whole fit's level at the `reference` features,
    since a shift changes no ranking.
    """
    # In this basis every multiple of the penalty gives a diagonal system.
    shares, basis = eigh(penalty, curvature + penalty, check_finite=False)
    inverses = 1 / (1 + np.outer(shares, factors - 1))
    rows, reference = features @ basis, reference @ basis
    solutions = (costs * labels @ rows)[:, None] * inverses
    own, axes = rows[landmarks], basis[: len(landmarks)]
    fits, shared = rows @ solutions, rows @ (reference[:, None] * inverses)
    lengths = np.square(rows, out=rows) @ inverses

    # Sherman and Morrison's formula takes out the row.
    gains = costs[:, None] / (1 - costs[:, None] * lengths).clip(1e-6)
    pulls, reach = gains * (labels[:, None] - fits), lengths - shared
    fits -= pulls * reach

    # Then its landmark's coefficient is held at zero.
    cross, gains = (own * axes) @ inverses, gains[landmarks]
    coefficients = axes @ solutions - cross * pulls[landmarks]
    effects = cross - (reference * axes) @ inverses + reach[landmarks] * gains * cross
    fits[landmarks] -= effects * coefficients / (axes**2 @ inverses + gains * cross**2)
    return fits
