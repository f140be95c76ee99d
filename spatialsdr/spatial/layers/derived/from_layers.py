"""Layers worked out of one other layer: its terrain, or a function of each cell."""

from collections.abc import Callable, Sequence

import numpy as np

from ...._types import Array
from ...geometry.grid import Grid, Span
from ...geometry.ground import cell_steps
from ..source import ComputedSource, Layer, Source

MEASURES = ("slope", "northness", "eastness", "convexity")


class TerrainSource(ComputedSource):
    """The `MEASURES` of an elevation layer, from each cell's eight neighbours (Horn's method)."""

    depth = 128

    def __init__(self, elevation: Layer, z_factor: float) -> None:
        self.elevation, self.z_factor, self.grid = elevation, z_factor, elevation.grid

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        z = _neighbours(self._with_rim(span))
        per_column = np.mean([z[i, 1] - z[i, -1] for i in (-1, 0, 0, 1)], axis=0) / 2
        per_row = np.mean([z[1, j] - z[-1, j] for j in (-1, 0, 0, 1)], axis=0) / 2
        east, north = self.z_factor * _ground_gradient(per_column, per_row, self.grid.part(*span))
        steepness = np.hypot(east, north)
        # A slope faces downhill, and flat ground faces nowhere.
        facing = -1 / np.where(steepness == 0, np.inf, steepness)
        convexity = z[0, 0] - (sum(z.values()) - z[0, 0]) / 8
        measures = [np.degrees(np.arctan(steepness)), north * facing, east * facing, convexity]
        return np.where(np.isnan(z[0, 0]), np.nan, [measures[band] for band in bands])

    def _with_rim(self, span: Span) -> Array:
        """The span's elevations and one more cell all round, NaN beyond the layer."""
        wider, padding = [], []
        for part, count in zip(span, self.grid.shape, strict=True):
            wider.append(slice(max(part.start - 1, 0), min(part.stop + 1, count)))
            padding.append((int(part.start == 0), int(part.stop == count)))
        [values] = self.elevation.source.read([self.elevation.band], (wider[0], wider[1]))
        return np.pad(values.astype(float), padding, constant_values=np.nan)


def _neighbours(rimmed: Array) -> dict[tuple[int, int], Array]:
    """Elevations by offset. Missing neighbours continue the local plane, so edges are kept."""
    height, width = rimmed.shape[0] - 2, rimmed.shape[1] - 2
    offsets = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    given = {(i, j): rimmed[1 + i : 1 + i + height, 1 + j : 1 + j + width] for i, j in offsets}
    z = {(0, 0): given[0, 0]}
    for i, j in sorted(offsets, key=np.count_nonzero)[1:]:
        if i and j:
            guess = z[i, 0] + z[0, j] - z[0, 0]
        else:
            guess = z[0, 0] + np.nan_to_num(z[0, 0] - given[-i, -j])
        z[i, j] = np.where(np.isnan(given[i, j]), guess, given[i, j])
    return z


def _ground_gradient(per_column: Array, per_row: Array, grid: Grid) -> Array:
    """The rise for a metre to the true east, and to the true north."""
    (a, d), (b, e) = cell_steps(grid)
    area = a * e - b * d
    # A cell on a pole has no width.
    area = np.where(area == 0, np.inf, area)
    return np.stack([e * per_column - d * per_row, a * per_row - b * per_column]) / area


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
