"""Layers worked out of shapes: the distance to the nearest, or a value for each polygon."""

from collections.abc import Sequence

import numpy as np
import shapely
from pyproj import CRS
from scipy.spatial import KDTree

from ...._types import Array
from ...geometry.crs import EARTH_RADIUS, bounds_of, is_geographic, lattice, positions, reproject
from ...geometry.grid import Grid, Span
from ...geometry.ground import is_true_to_scale, lonlat_crs
from ...geometry.shapes import polygons_on
from ..source import ComputedSource, Source

_MOST_PIECES = 5_000_000
_CANDIDATES = 3


class DistanceSource(ComputedSource):
    """Distance on the ground from each cell's centre to shapes; 0 inside a polygon.

    It is measured on the map where that is true to scale, and on the globe elsewhere.
    """

    depth = 128

    def __init__(self, shapes: Array, crs: CRS | None, grid: Grid) -> None:
        self.grid = grid
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
        is_polygon = shapely.get_dimensions(parts) == 2
        inside, _ = polygons_on(grid, parts[is_polygon], crs)
        self._interior = shapely.union_all(shapely.make_valid(inside))
        outlines = np.concatenate([parts[~is_polygon], shapely.get_rings(parts[is_polygon])])
        self._globe = None if grid.crs is None else lonlat_crs(grid.crs)
        ends = self._nearby_segments(outlines, crs)
        if grid.crs is not None and not is_geographic(grid.crs):
            reach = np.vstack([reproject(ends, crs, grid.crs), lattice(grid.bounds)])
            if np.isfinite(reach).all() and is_true_to_scale(grid.crs, bounds_of(reach)):
                self._globe = None
        first, last = np.split(self._positions(ends, crs), 2)
        self._starts, self._ends = _short_pieces(first, last, grid)
        self._tree = KDTree(self._starts, compact_nodes=False, balanced_tree=False)

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        return self._distance(self.grid.part(*span).centres())

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        return self._distance(self.grid.place(rows + 0.5, columns + 0.5))[None]

    def _positions(self, xy: Array, crs: CRS | None) -> Array:
        """In metres if there is a CRS, and NaN off the globe."""
        if self._globe is not None:
            return positions(reproject(xy, crs, self._globe), self._globe)
        own = self.grid.crs
        return xy if own is None else reproject(xy, crs, own) * _unit(own)

    def _nearby_segments(self, outlines: Array, crs: CRS | None) -> Array:
        """The starts, and then the ends, of every segment that can be nearest to some cell."""
        if crs is not None:
            # Short enough for a chord to stay within a few centimetres of the ground.
            outlines = shapely.segmentize(outlines, 0.01 if crs.is_geographic else 1e3 / _unit(crs))
        xy, owner = shapely.get_coordinates(outlines, return_index=True)
        points = self._positions(xy, crs)
        # A line's last vertex, like a lone point, is a segment of no length.
        following = np.arange(len(xy)) + np.append(owner[1:] == owner[:-1], False)
        outline = self._positions(lattice(self.grid.bounds), self.grid.crs)
        outline = outline[~np.isnan(outline[:, 0])]
        centre = outline.sum(axis=0) / max(len(outline), 1)
        from_centre = _to_segments(centre, points, points[following])
        if np.isnan(from_centre).all() or not len(outline):
            raise ValueError("The shapes or the layers lie off the globe. Check their CRSs.")
        radius = np.linalg.norm(outline - centre, axis=1).max()
        nearby = from_centre <= np.nanmin(from_centre) + 2.1 * radius
        return np.vstack([xy[nearby], xy[following[nearby]]])

    def _distance(self, xy: Array) -> Array:
        points = self._positions(xy, self.grid.crs)
        is_off = np.isnan(points[:, 0])
        if is_off.any():
            points[is_off] = self._starts[0]
        near = self._tree.query(points, range(1, min(_CANDIDATES, self._tree.n) + 1))[1]
        # The pieces on both sides of each near vertex.
        near = np.hstack([near, near - 1])
        distance = _to_segments(points[:, None], self._starts[near], self._ends[near]).min(axis=1)
        if self._globe is not None:
            distance = 2 * EARTH_RADIUS * np.arcsin(np.minimum(distance / (2 * EARTH_RADIUS), 1))
        distance[is_off] = np.nan
        shapely.prepare(self._interior)
        return np.where(shapely.intersects_xy(self._interior, *xy.T), 0, distance)


def _to_segments(points: Array, starts: Array, ends: Array) -> Array:
    along, offset = ends - starts, points - starts
    length = np.maximum((along**2).sum(axis=-1), np.finfo(float).tiny)
    share = np.clip((offset * along).sum(axis=-1) / length, 0, 1)
    return np.linalg.norm(offset - share[..., None] * along, axis=-1)


def _unit(crs: CRS) -> float:
    return crs.axis_info[0].unit_conversion_factor


def _short_pieces(starts: Array, ends: Array, grid: Grid) -> tuple[Array, Array]:
    """Cut segments until the nearest vertices belong to the nearest pieces."""
    lengths = np.linalg.norm(ends - starts, axis=1)
    # Shorter pieces slow the search from afar, and gain nothing that a large grid would show.
    piece = grid.resolution * np.clip(max(grid.shape) / 500, 0.5, 2)
    counts = (lengths / max(piece, lengths.sum() / _MOST_PIECES)).astype(int) + 1
    rank = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    step = np.repeat((ends - starts) / counts[:, None], counts, axis=0)
    first = np.repeat(starts, counts, axis=0) + rank[:, None] * step
    return first, first + step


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
        from rasterio import Affine
        from rasterio.features import rasterize

        part = self.grid.part(*span)
        cells = np.full(part.shape, self._fill, dtype=float)
        near = np.sort(self._tree.query(shapely.box(*part.bounds)))
        if len(near) and part.size:
            shapes = zip(self._polygons[near], self._values[near], strict=True)
            rasterize(shapes, out=cells, transform=Affine(*part.transform))
        return cells[None]
