"""Figures. A function that draws one panel takes ``ax=`` and returns the Axes.

Those with plural names that lay out several panels return the Figure.
"""

from .covariate_rows import effects, importance, loadings, scores
from .curves import dimension, layer_curve, response
from .figures import (
    covariates,
    diagnostics,
    gradients,
    layer_curves,
    predictor_maps,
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
    "covariates",
    "diagnostics",
    "dimension",
    "effects",
    "gradients",
    "importance",
    "layer",
    "layer_curve",
    "layer_curves",
    "loadings",
    "niches",
    "pair_correlation",
    "predictor",
    "predictor_maps",
    "response",
    "responses",
    "sample",
    "scatter",
    "scatters",
    "scores",
    "unexplained",
]
