"""Figures. A function that draws one panel takes ``ax=`` and returns the Axes.

Those with plural names that lay out several panels return the Figure.
"""

from .curves import dimension, response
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
from .layer_responses import layer_curve
from .loadings import importance, loadings
from .maps import layer, predictor
from .points import chessboard, sample
from .ratios import effects
from .residuals import pair_correlation, unexplained
from .scatter import scatter
from .screening import scores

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
