"""Figures. Each function that draws one panel takes an Axes and returns it."""

from .figures import predictor_maps
from .loadings import loadings
from .maps import layer, predictor
from .scatter import scatter
from .screening import scores

__all__ = ["layer", "loadings", "predictor", "predictor_maps", "scatter", "scores"]
