"""The valid domain: the window, less the cells that any layer lacks."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from .._messages import extent
from .._types import Array, Bounds
from .geometry.crs import area_scale, circles_the_globe, crs_name, is_geographic
from .geometry.grid import Grid
from .geometry.window import around, as_area, is_rectangle, rectangle
from .layers.covariates import Covariates
from .layers.overlay import map_grid, overlap

_OVERVIEW_CELLS = 1_000_000
# As shares of the window's size: how far rounding may carry a point off an upright outline, and
# off one that was turned or reprojected.
_ON_SIDE, _ON_OUTLINE = 1e-9, 1e-8


class Domain:
    """The one region that events, dummies, moments, folds and maps all use."""

    def __init__(self, covariates: Covariates, window: BaseGeometry | None = None) -> None:
        self.crs = covariates.crs
        self.window = rectangle(covariates.bounds) if window is None else window
        self.bounds: Bounds = overlap(self.window.bounds, covariates.bounds)
        west, _, east, _ = self.window.bounds
        if circles_the_globe(covariates.bounds, self.crs) and _is_on_globe(west, east):
            self.bounds = (west, self.bounds[1], east, self.bounds[3])
        if self.bounds[0] >= self.bounds[2] or self.bounds[1] >= self.bounds[3]:
            raise ValueError(
                f"The window ({extent(self.window.bounds)}) does not overlap the layers "
                f"({extent(covariates.bounds)}, {crs_name(self.crs)})."
            )
        self.grid = map_grid(covariates.layers, self.bounds, self.crs)
        self.covariates = covariates.loaded(self.bounds)
        self.is_geographic = is_geographic(self.crs)
        self.has_window, self._is_rectangle = window is not None, is_rectangle(self.window)
        while not self._holds_a_centre():
            self.grid = self.grid.halved().within(self.bounds)

    def near(self, xy: Array, distance: float) -> "Domain":
        """The part within a distance of some of its points: map units or, for lon/lat, metres."""
        reach, window = around(xy, distance, self.crs), self.window
        if self.is_geographic:
            (west, _, east, _), (_, south, _, north) = reach.bounds, window.bounds
            is_globe = self._is_rectangle and circles_the_globe(self.bounds, self.crs)
            if is_globe and _is_on_globe(west, east):
                # The maps will count longitude on across the seam.
                window = shapely.box(west, south, east, north)
            else:
                reach = shapely.union_all([translate(reach, turn) for turn in (-360, 0, 360)])
        return Domain(self.covariates, as_area(reach.intersection(window)))

    @cached_property
    def _with_outline(self) -> BaseGeometry:
        xmin, ymin, xmax, ymax = self.window.bounds
        return self.window.buffer(_ON_OUTLINE * max(xmax - xmin, ymax - ymin), join_style="bevel")

    def _holds_a_centre(self) -> bool:
        """A window narrower than the cells may not, and its maps would be empty."""
        inside = self.window.intersection(shapely.box(*self.bounds))
        if not inside.area:
            raise ValueError(f"The window ({extent(self.window.bounds)}) misses the layers.")
        rows, columns = self.grid.cells(shapely.get_coordinates(inside.representative_point()))
        if self.in_window(self.grid.place(rows + 0.5, columns + 0.5)).any():
            return True
        return self.grid.size > _OVERVIEW_CELLS or bool(self.in_window(self.grid.centres()).any())

    @cached_property
    def is_even(self) -> bool:
        """Whether equal areas on the map are equal on the ground."""
        return area_scale(self.crs, self.bounds) is None

    @property
    def overview(self) -> Grid:
        """The map's grid, or a coarser one if that is huge: enough to measure shares of it."""
        return self.grid.coarsened(
            min(_OVERVIEW_CELLS, 10 * _OVERVIEW_CELLS // len(self.covariates))
        )

    @cached_property
    def area(self) -> float:
        """The valid area on the ground: in squared map units, or m² for lon/lat."""
        grid = self.overview
        valid, _ = self.valid_cells(grid)
        if (
            self.is_even
            and not grid.is_rotated
            and valid.sum() == self.in_window(grid.centres()).sum()
        ):
            return float(self.window.intersection(shapely.box(*self.bounds)).area)
        return float(grid.cell_area * self.ground_area(grid.centres()[valid]).sum())

    def ground_area(self, xy: Array) -> Array:
        """Ground area per unit of map area at each point: m² per square degree for lon/lat."""
        scale = area_scale(self.crs, self.bounds)
        return np.ones(len(xy)) if scale is None else scale(xy)

    def in_window(self, xy: Array) -> Array:
        """Which points are in the window or on its outline."""
        if not self._is_rectangle:
            shapely.prepare(self._with_outline)
            return shapely.intersects_xy(self._with_outline, xy[:, 0], xy[:, 1])
        xmin, ymin, xmax, ymax = self.window.bounds
        slack = _ON_SIDE * max(xmax - xmin, ymax - ymin)
        x, y = xy.T
        return (x >= xmin - slack) & (x <= xmax + slack) & (y >= ymin - slack) & (y <= ymax + slack)

    def valid(self, xy: Array) -> tuple[Array, Array]:
        """The indices of the points in the domain, and the (layers, n) values there."""
        inside = np.flatnonzero(self.in_window(xy))
        values = self.covariates.values_at(xy[inside])
        complete = ~np.isnan(values).any(axis=0)
        return (inside, values) if complete.all() else (inside[complete], values[:, complete])

    def valid_cells(self, grid: Grid) -> tuple[Array, Array]:
        """Which of a grid's cells have their centre in the domain, and the values in those."""
        values = self.covariates.values_on(grid)
        valid = np.asarray(~np.isnan(values).any(axis=0))
        shapely.prepare(self.window)
        if not self.window.covers(shapely.box(*grid.bounds)):
            valid[valid] = self.in_window(grid.centres()[valid])
        return valid, values if valid.all() else values[:, valid]

    def pixels(self) -> Iterator[tuple[Array, Array]]:
        """The centres and values of the map's valid cells, a block at a time."""
        for span in self.grid.blocks(len(self.covariates)):
            block = self.grid.part(*span)
            valid, values = self.valid_cells(block)
            yield block.centres()[valid], values


def _is_on_globe(west: float, east: float) -> bool:
    return east - west <= 360 and max(-west, east) <= 360
