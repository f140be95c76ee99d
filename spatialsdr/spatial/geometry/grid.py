"""A raster's geometry, and which cell a point falls in."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pyproj import CRS

from ..._types import Array, Bounds
from .crs import (
    bounds_of,
    circles_the_globe,
    is_geographic,
    lattice,
    middle_lengths,
    reproject,
    same_crs,
    wrap_longitudes,
)

Span = tuple[slice, slice]
TILE = 256
# In cells: how near a line a point must be to count as on it.
_ON_LINE = 1e-6


@dataclass(frozen=True)
class Grid:
    """Cells placed by x = a column + b row + c and y = d column + e row + f."""

    transform: tuple[float, ...]
    shape: tuple[int, int]
    crs: CRS | None = None

    @classmethod
    def from_bounds(cls, bounds: Bounds, shape: tuple[int, int], crs: CRS | None = None) -> "Grid":
        """The north-up grid that fills `bounds`."""
        xmin, ymin, xmax, ymax = map(float, bounds)
        width, height = (xmax - xmin) / shape[1], (ymax - ymin) / shape[0]
        return cls((width, 0.0, xmin, 0.0, -height, ymax), shape, crs)

    @classmethod
    def from_centres(cls, x: Array, y: Array, crs: CRS | None = None) -> "Grid":
        """The upright grid whose columns and rows have these centres."""
        steps = []
        for name, centres in (("x", x), ("y", y)):
            gaps = np.diff(centres)
            even = np.linspace(centres[0], centres[-1], len(centres))
            # Rounding moves a centre a little; steps that grow move the middle ones far.
            if not len(gaps) or not np.abs(centres - even).max() < abs(gaps.mean()) / 8:
                raise ValueError(
                    f"A grid's {name} coordinates must be evenly spaced; got steps from "
                    f"{gaps.min(initial=np.inf):.4g} to {gaps.max(initial=-np.inf):.4g}."
                )
            steps.append(float(centres[-1] - centres[0]) / len(gaps))
        width, height = steps
        left, top = float(x[0]) - width / 2, float(y[0]) - height / 2
        return cls((width, 0.0, left, 0.0, height, top), (len(y), len(x)), crs)

    @property
    def key(self) -> Hashable:
        """Tells grids apart without hashing a CRS, which is slow."""
        return self.transform, self.shape, id(self.crs)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def whole(self) -> Span:
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    @property
    def is_rotated(self) -> bool:
        return self.transform[1] != 0 or self.transform[3] != 0

    @property
    def cell_area(self) -> float:
        """In the square of the CRS's unit."""
        a, b, _, d, e, _ = self.transform
        return abs(a * e - b * d)

    @cached_property
    def bounds(self) -> Bounds:
        height, width = self.shape
        return bounds_of(self.place(np.array([0, 0, height, height]), np.array([0, width] * 2)))

    @cached_property
    def resolution(self) -> float:
        """The side of a square as large as the middle cell, in metres where the CRS tells."""
        return float(np.sqrt(self.cell_area * middle_lengths(self.bounds, self.crs).prod()))

    def place(self, rows: Array, columns: Array) -> Array:
        """Coordinates of fractional rows and columns."""
        a, b, c, d, e, f = self.transform
        return np.stack([a * columns + b * rows + c, d * columns + e * rows + f], axis=-1)

    def centres(self) -> Array:
        """(size, 2) cell centres, row by row."""
        rows, columns = np.ogrid[self.whole]
        return self.place(rows + 0.5, columns + 0.5).reshape(-1, 2)

    def top_centres(self) -> Array:
        return self.place(np.array(0.5), np.arange(self.shape[1]) + 0.5)

    def side_centres(self) -> Array:
        return self.place(np.arange(self.shape[0]) + 0.5, np.array(0.5))

    def fractional(self, xy: Array, crs: CRS | None = None) -> tuple[Array, Array]:
        """Fractional rows and columns of points given in `crs` (by default the grid's own)."""
        xy = reproject(xy, crs, self.crs)
        if is_geographic(self.crs):
            xy = wrap_longitudes(xy, self.bounds)
        a, b, c, d, e, f = self.transform
        east, north, determinant = xy[:, 0] - c, xy[:, 1] - f, a * e - b * d
        return (a * north - d * east) / determinant, (e * east - b * north) / determinant

    def cells(self, xy: Array, crs: CRS | None = None) -> tuple[Array, Array]:
        """Rows and columns of the cells that hold the points; -1 on an axis that a point is off.

        A point on an inner line goes north and east. One on an outer edge is kept.
        """
        a, b, _, d, e, _ = self.transform
        rows, columns = self.fractional(xy, crs)
        return _index(rows, self.shape[0], b + e), _index(columns, self.shape[1], a + d)

    def span(self, bounds: Bounds, crs: CRS | None = None, *, margin: int = 0) -> Span:
        """The cells that a rectangle touches, and `margin` more on each side."""
        rows, columns = self.fractional(lattice(bounds), crs)
        if circles_the_globe(self.bounds, self.crs):
            known = columns[np.isfinite(columns)]
            # A rectangle across the seam touches both ends, wherever the points happen to fall.
            if np.abs(np.diff(known)).max(initial=0) > self.shape[1] / 2:
                columns = np.array([0.0, self.shape[1]])
        # In another CRS the rectangle's edges bulge between the points that follow them.
        bulge = 0.0 if crs is None or same_crs(crs, self.crs) else 0.01
        return (
            _covering(rows, self.shape[0], margin, bulge),
            _covering(columns, self.shape[1], margin, bulge),
        )

    def part(self, rows: slice, columns: slice) -> "Grid":
        a, b, _, d, e, _ = self.transform
        c, f = self.place(np.array(rows.start), np.array(columns.start)).tolist()
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        return replace(self, transform=(a, b, c, d, e, f), shape=shape)

    def within(self, bounds: Bounds, crs: CRS | None = None) -> "Grid":
        """The part that a rectangle touches."""
        return self.part(*self.span(bounds, crs))

    def over(self, bounds: Bounds) -> "Grid":
        """As `within`, but counting longitude as the rectangle does, across the seam if need be."""
        rows, columns = self.span(bounds)
        a, b, c, d, e, f = self.transform
        if not is_geographic(self.crs) or self.is_rotated:
            return self.part(rows, columns)
        c += 360 * round((bounds[0] + bounds[2] - self.bounds[0] - self.bounds[2]) / 720)
        first, last = sorted([(bounds[0] - c) / a, (bounds[2] - c) / a])
        columns = slice(int(np.floor(first + _ON_LINE)), int(np.ceil(last - _ON_LINE)))
        return replace(self, transform=(a, b, c, d, e, f)).part(rows, columns)

    def coarsened(self, most: int) -> "Grid":
        """The same extent in about `most` cells, unless it has fewer already."""
        factor = max((self.size / most) ** 0.5, 1)
        return self._resized(*(max(round(count / factor), 1) for count in self.shape))

    def halved(self) -> "Grid":
        return self._resized(2 * self.shape[0], 2 * self.shape[1])

    def _resized(self, height: int, width: int) -> "Grid":
        down, across = self.shape[0] / height, self.shape[1] / width
        a, b, c, d, e, f = self.transform
        transform = (a * across, b * down, c, d * across, e * down, f)
        return replace(self, transform=transform, shape=(height, width))

    def blocks(self, depth: int = 1) -> Iterator[Span]:
        """Spans of whole tiles that cover the grid, each small enough to hold `depth` layers."""
        tiles = max(1, 2**23 // (depth * TILE**2))
        width = min(self.shape[1], tiles * TILE)
        height = TILE * max(1, min(tiles, 16) * TILE // max(width, 1))
        for top in range(0, self.shape[0], height):
            for left in range(0, self.shape[1], width):
                yield (
                    slice(top, min(top + height, self.shape[0])),
                    slice(left, min(left + width, self.shape[1])),
                )


def _index(position: Array, count: int, towards_north_east: float) -> Array:
    inside = (position >= -_ON_LINE) & (position <= count + _ON_LINE)
    nudged = position + (_ON_LINE if towards_north_east > 0 else -_ON_LINE)
    return np.where(inside, np.clip(nudged, 0, count - 1), -1).astype(np.intp)


def _covering(position: Array, count: int, margin: int, bulge: float) -> slice:
    position = position[np.isfinite(position)]
    if not position.size:
        return slice(0, 0)
    extra = margin + bulge * np.ptp(position) - _ON_LINE
    start, stop = np.floor(position.min() - extra), np.ceil(position.max() + extra)
    return slice(int(np.clip(start, 0, count)), int(np.clip(stop, 0, count)))
