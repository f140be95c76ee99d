"""Figures. A function that draws one panel takes ``ax=`` and returns the Axes.

Those with plural names that lay out several panels return the Figure.
"""

from .covariate_rows import importance, loadings, scores
from .curves import dimension, layer_curve, response
from .effects import community_effects, effects
from .figures import (
    covariates,
    diagnostics,
    gradients,
    habitat_maps,
    layer_curves,
    predictor_maps,
    range_change,
    responses,
    scatters,
)
from .groups import community, niches
from .maps import layer, predictor
from .points import chessboard, sample, scatter
from .residuals import pair_correlation, unexplained

__all__ = [
    "chessboard",
    "community",
    "community_effects",
    "covariates",
    "diagnostics",
    "dimension",
    "effects",
    "gradients",
    "habitat_maps",
    "importance",
    "layer",
    "layer_curve",
    "layer_curves",
    "loadings",
    "niches",
    "pair_correlation",
    "predictor",
    "predictor_maps",
    "range_change",
    "response",
    "responses",
    "sample",
    "scatter",
    "scatters",
    "scores",
    "unexplained",
]
