"""A value for each polygon, as a layer."""

from collections.abc import Sequence

import numpy as np
import shapely
from pyproj import CRS

from ...._types import Array
from ...geometry.grid import Grid, Span
from ...geometry.shapes import polygons_on
from ..source import Source


class PolygonSource(Source):
    """The value of the polygon under each cell's centre; of the smallest, where they overlap."""

    def __init__(
        self, shapes: Array, crs: CRS | None, values: Array, grid: Grid, fill: float = np.nan
    ) -> None:
        polygons, owners = polygons_on(grid, shapes, crs)
        values = values[owners]
        order = np.lexsort([values, -shapely.area(shapes)[owners]])
        self._polygons, self._values, self.grid = polygons[order], values[order], grid
        self._tree, self._fill = shapely.STRtree(self._polygons), fill

    def read(self, bands: Sequence[int], span: Span) -> Array:
        from affine import Affine
        from rasterio.features import rasterize

        part = self.grid.part(*span)
        cells = np.full(part.shape, self._fill, dtype=float)
        near = np.sort(self._tree.query(shapely.box(*part.bounds)))
        if len(near) and part.size:
            shapes = zip(self._polygons[near], self._values[near], strict=True)
            rasterize(shapes, out=cells, transform=Affine(*part.transform))
        return cells[None]
