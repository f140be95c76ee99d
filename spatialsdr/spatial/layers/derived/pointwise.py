"""A function of each cell of one layer."""

from collections.abc import Callable, Sequence

import numpy as np

from ...._types import Array
from ...geometry.grid import Span
from ..source import Layer, Source


class PointwiseSource(Source):
    """Refuses values for which the function is undefined, which would shrink the domain."""

    def __init__(self, layer: Layer, function: Callable[[Array], Array], name: str) -> None:
        self.layer, self.function, self.name, self.grid = layer, function, name, layer.grid

    def read(self, bands: Sequence[int], span: Span) -> Array:
        return self._apply(self.layer.source.read([self.layer.band], span))

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        return self._apply(self.layer.source.pick([self.layer.band], rows, columns))

    def _apply(self, given: Array) -> Array:
        missing = np.isnan(given)
        with np.errstate(all="ignore"):
            values = np.where(missing, np.nan, self.function(given.astype(float)))
        if (undefined := ~np.isfinite(values) & ~missing).any():
            raise ValueError(
                f"{self.name} is undefined where the layer is {given[undefined].min():.6g}. "
                "Choose a function that takes such values, such as 'log1p' or 'asinh'."
            )
        return values
