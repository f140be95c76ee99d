"""Figures. A function that draws one panel takes ``ax=`` and returns the Axes.

Those with plural names that lay out several panels return the Figure.
"""

from .curves import dimension, response
from .figures import covariates, gradients, predictor_maps, responses, scatters
from .groups import community, niches
from .loadings import importance, loadings
from .maps import layer, predictor
from .points import chessboard, sample
from .ratios import effects
from .scatter import scatter
from .screening import scores

__all__ = [
    "chessboard",
    "community",
    "covariates",
    "dimension",
    "effects",
    "gradients",
    "importance",
    "layer",
    "loadings",
    "niches",
    "predictor",
    "predictor_maps",
    "response",
    "responses",
    "sample",
    "scatter",
    "scatters",
    "scores",
]
