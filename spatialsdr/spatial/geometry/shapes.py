"""Bringing polygons from anywhere in the world onto a grid."""

import numpy as np
import shapely
from pyproj import CRS

from ..._types import Array, Bounds
from .crs import (
    bounds_of,
    is_geographic,
    lattice,
    reproject,
    reproject_geometry,
    same_crs,
    wrap_longitudes,
)
from .grid import Grid

# In metres. A wider grid may have no bounds in another projection.
_REGIONAL = 3e6


def polygons_on(grid: Grid, shapes: Array, crs: CRS | None) -> tuple[Array, Array]:
    """Polygons in the grid's CRS that cover the same cells as the shapes, and whose each is."""
    owners = np.arange(len(shapes))
    if crs is not None and not same_crs(crs, grid.crs):
        # Far from its centre a projection turns a polygon inside out, so those parts go first.
        if (reach := _reach(grid, crs)) is not None:
            shapes, owners = _meeting(shapes, owners, reach, crs)
            cut = ~shapely.contains(shapely.box(*reach), shapely.envelope(shapes))
            shapes[cut] = shapely.intersection(shapely.make_valid(shapes[cut]), shapely.box(*reach))
        if len(shapes):
            shapes = _moved(shapes, crs, grid.crs)
    shapes, owners = _meeting(shapes, owners, grid.bounds, grid.crs)
    parts, index = shapely.get_parts(shapes, return_index=True)
    is_polygon = shapely.get_dimensions(parts) == 2
    return parts[is_polygon], owners[index[is_polygon]]


def _reach(grid: Grid, crs: CRS) -> Bounds | None:
    """A rectangle in `crs` that holds the grid with room to spare, if one can be trusted."""
    xy = reproject(lattice(grid.bounds), grid.crs, crs)
    middle, is_whole = xy[len(xy) // 2, 0], np.isfinite(xy).all()
    if not is_geographic(crs):
        is_regional = grid.resolution * max(grid.shape) < _REGIONAL
        return _widened(xy) if is_whole and is_regional else None
    if np.isnan(middle):
        return None
    west, south, east, north = _widened(wrap_longitudes(xy, (middle, 0, middle, 0)))
    if not is_whole or east - west > 300:
        # Just short of the seam, where a vertex could land on either edge of the map.
        west, east = middle - 180 + 1e-7, middle + 180 - 1e-7
    return west, max(south, -90), east, min(north, 90)


def _widened(xy: Array) -> Bounds:
    low, high = np.reshape(bounds_of(xy), (2, 2))
    return bounds_of(np.array([low - (high - low) / 10, high + (high - low) / 10]))


def _meeting(shapes: Array, owners: Array, bounds: Bounds, crs: CRS | None) -> tuple[Array, Array]:
    """The shapes whose bounds meet a rectangle; in lon/lat, once for each turn of the globe."""
    west, south, east, north = shapely.bounds(shapes).T
    level = (south <= bounds[3]) & (north >= bounds[1])
    found, whose = [], []
    for turn in (0, -360, 360) if is_geographic(crs) else (0,):
        near = level & (west + turn <= bounds[2]) & (east + turn >= bounds[0])
        shift = np.array([turn, 0]).__add__
        found.append(shapely.transform(shapes[near], shift) if turn else shapes[near])
        whose.append(owners[near])
    return np.concatenate(found), np.concatenate(whose)


def _moved(shapes: Array, source: CRS, target: CRS | None) -> Array:
    moved = reproject_geometry(shapes, source, target)
    if not is_geographic(target):
        return np.asarray(moved)
    # Longitudes come back between -180 and 180, which tears a shape that lies across that line.
    parts = shapely.get_coordinates(shapely.centroid(shapely.envelope(shapes)))
    middles = reproject(parts, source, target)[:, 0]
    xy, index = shapely.get_coordinates(moved, return_index=True)
    xy[:, 0] -= 360 * np.nan_to_num(np.trunc((xy[:, 0] - middles[index]) / 180.001)).clip(-1, 1)
    return np.asarray(shapely.set_coordinates(moved, xy))
