"""Figures. A function that draws one panel takes ``ax=`` and returns the Axes.

Those with plural names that lay out several panels return the Figure.
"""

from .curves import dimension, response
from .figures import covariates, predictor_maps, responses, scatters
from .heat_map import community
from .loadings import importance, loadings
from .maps import layer, predictor
from .points import chessboard, sample
from .scatter import scatter
from .screening import scores

__all__ = [
    "chessboard",
    "community",
    "covariates",
    "dimension",
    "importance",
    "layer",
    "loadings",
    "predictor",
    "predictor_maps",
    "response",
    "responses",
    "sample",
    "scatter",
    "scatters",
    "scores",
]
