"""The study area's outline."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from ..._messages import extent, listing, require_length
from ..._types import Array, Bounds
from .crs import bounds_of, circles_the_globe, is_geographic, reproject_geometry, unit_lengths

_ANTIMERIDIAN = (
    "A lon/lat window cannot jump from 180 to -180 at the antimeridian; got {}. "
    "Count its longitudes on past 180, as in 170 to 190, or use layers in a projected CRS."
)


class Window(NamedTuple):
    """A window as the user gave it."""

    outline: BaseGeometry
    crs: CRS | None = None
    is_file: bool = False


def checked_bounds(bounds: Any) -> Bounds:
    values = np.asarray(bounds, dtype=float)
    if values.shape == (4,) and np.isfinite(values).all():
        xmin, ymin, xmax, ymax = values.tolist()
        if xmin < xmax and ymin < ymax:
            return xmin, ymin, xmax, ymax
        if ymin < ymax and 90 < xmin <= 180 and -180 <= xmax < 0:
            raise ValueError(_ANTIMERIDIAN.format(tuple(bounds)))
    raise ValueError(
        f"Bounds must be (xmin, ymin, xmax, ymax) with xmin < xmax and ymin < ymax; got {bounds!r}."
    )


def as_area(shapes: Any) -> BaseGeometry:
    """One valid polygon or multipolygon that covers all the given polygons."""
    shapes = np.atleast_1d(np.asarray(shapes, dtype=object))
    # make_valid keeps both halves of a bow-tie; it may nest them in a collection.
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapely.force_2d(shapes))))
    polygons = parts[shapely.area(parts) > 0]
    if not len(polygons):
        kinds = sorted({shape.geom_type for shape in shapes if shape is not None})
        raise ValueError(
            f"A window must be polygons with some area; got {listing(kinds) or 'none'}."
        )
    return shapely.union_all(polygons)


def place_window(
    window: BaseGeometry, source: CRS | None, target: CRS | None, layers: Bounds
) -> BaseGeometry:
    """The window in the layers' CRS and, for lon/lat, on the layers' turn of the globe."""
    placed = reproject_geometry(window, source, target)
    if not np.isfinite(shapely.get_coordinates(placed)).all():
        raise ValueError(f"The window ({extent(window.bounds)}) has no place in the layers' CRS.")
    if is_geographic(source):
        _refuse_jump(window)
    if is_geographic(target):
        _refuse_jump(placed)
        west, _, east, _ = placed.bounds
        turn = 360 * round(((layers[0] + layers[2]) - (west + east)) / 720)
        overhang = max(layers[0] - west - turn, east + turn - layers[2])
        if circles_the_globe(layers, target) and overhang > 1e-9:
            # It lies across the seam, so the maps will count longitude as it does.
            turn = 0
        placed = shapely.transform(placed, lambda xy: xy + np.array([turn, 0]))
    return window if placed is window else as_area(placed)


def around(xy: Array, distance: float, crs: CRS | None) -> BaseGeometry:
    """Everywhere within a distance of the points: in map units or, for lon/lat, metres."""
    radii = np.full(xy.shape, require_length("buffer", distance))
    if is_geographic(crs):
        radii = (radii / unit_lengths(xy, crs, bounds_of(xy))).clip(max=180)
    # Points much closer than the distance add nothing to the outline but time.
    _, kept = np.unique(np.floor(20 * xy / radii.min(axis=0)), axis=0, return_index=True)
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    rings = xy[kept, None] + radii[kept, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    return shapely.union_all(shapely.polygons(rings))


def rectangle(bounds: Bounds) -> BaseGeometry:
    """Bounds as a polygon whose long edges cannot be mistaken for jumps over the antimeridian."""
    return shapely.segmentize(shapely.box(*bounds), max(np.subtract(bounds[2:], bounds[:2])) / 2)


def is_rectangle(window: BaseGeometry) -> bool:
    return bool(window.area >= (1 - 1e-9) * window.envelope.area)


def _refuse_jump(window: BaseGeometry) -> None:
    for ring in shapely.get_rings(shapely.get_parts(window)):
        longitude = shapely.get_coordinates(ring)[:, 0]
        step = np.abs(np.diff(longitude))
        if ((step > 270) & (step < 360)).any():
            raise ValueError(_ANTIMERIDIAN.format(extent(window.bounds)))
