"""Distance to the nearest point, line or polygon."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...._types import Array
from ...geometry.crs import EARTH_RADIUS, is_geographic, lattice, positions, unit_lengths
from ...geometry.grid import Grid, Span
from ..source import ComputedSource

_MOST_PIECES = 5_000_000
_CANDIDATES = 3


class DistanceSource(ComputedSource):
    """Distance from each cell's centre to shapes in the grid's CRS; 0 inside a polygon."""

    depth = 128

    def __init__(self, shapes: Array, grid: Grid) -> None:
        self.grid = grid
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
        is_polygon = shapely.get_dimensions(parts) == 2
        self._interior = shapely.union_all(parts[is_polygon])
        outlines = np.concatenate([parts[~is_polygon], shapely.get_rings(parts[is_polygon])])
        self._starts, self._ends = _short_pieces(*_nearby_segments(outlines, grid), grid)
        self._tree = KDTree(self._starts, compact_nodes=False, balanced_tree=False)

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        return self._distance(self.grid.part(*span).centres())

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        return self._distance(self.grid.place(rows + 0.5, columns + 0.5))[None]

    def _distance(self, xy: Array) -> Array:
        points = positions(xy, self.grid.crs)
        near = self._tree.query(points, range(1, min(_CANDIDATES, self._tree.n) + 1))[1]
        # The pieces on both sides of each near vertex.
        near = np.hstack([near, near - 1])
        distance = _to_segments(points[:, None], self._starts[near], self._ends[near]).min(axis=1)
        if is_geographic(self.grid.crs):
            distance = 2 * EARTH_RADIUS * np.arcsin(np.minimum(distance / (2 * EARTH_RADIUS), 1))
        else:
            distance *= unit_lengths(xy, self.grid.crs, self.grid.bounds)[:, 0]
        shapely.prepare(self._interior)
        return np.where(shapely.intersects_xy(self._interior, *xy.T), 0, distance)


def _to_segments(points: Array, starts: Array, ends: Array) -> Array:
    along, offset = ends - starts, points - starts
    length = np.maximum((along**2).sum(axis=-1), np.finfo(float).tiny)
    share = np.clip((offset * along).sum(axis=-1) / length, 0, 1)
    return np.linalg.norm(offset - share[..., None] * along, axis=-1)


def _nearby_segments(outlines: Array, grid: Grid) -> tuple[Array, Array]:
    """The ends of every segment that can be the nearest to some cell, off the grid too."""
    if is_geographic(grid.crs):
        # Short enough for a chord to stay within a few centimetres of the ground.
        outlines = shapely.segmentize(outlines, 0.01)
    xy, owner = shapely.get_coordinates(outlines, return_index=True)
    points = positions(xy, grid.crs)
    # A line's last vertex, like a lone point, is a segment of no length.
    following = np.arange(len(xy)) + np.append(owner[1:] == owner[:-1], False)
    starts, ends = points, points[following]
    outline = positions(lattice(grid.bounds), grid.crs)
    centre = outline[len(outline) // 2]
    from_centre = _to_segments(centre, starts, ends)
    nearby = from_centre <= from_centre.min() + 2.1 * np.linalg.norm(outline - centre, axis=1).max()
    return starts[nearby], ends[nearby]


def _short_pieces(starts: Array, ends: Array, grid: Grid) -> tuple[Array, Array]:
    """Cut segments until the nearest vertices belong to the nearest pieces."""
    lengths = np.linalg.norm(ends - starts, axis=1)
    cell = grid.resolution if is_geographic(grid.crs) else grid.cell_area**0.5
    # Shorter pieces slow the search from afar, and gain nothing that a large grid would show.
    piece = cell * np.clip(max(grid.shape) / 500, 0.5, 2)
    counts = (lengths / max(piece, lengths.sum() / _MOST_PIECES)).astype(int) + 1
    rank = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    step = np.repeat((ends - starts) / counts[:, None], counts, axis=0)
    first = np.repeat(starts, counts, axis=0) + rank[:, None] * step
    return first, first + step
