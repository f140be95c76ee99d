"""Coordinate reference systems, and lengths and areas on the sphere."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Proj, Transformer
from pyproj.exceptions import CRSError, ProjError
from scipy.ndimage import map_coordinates

from ..._messages import tell
from ..._types import Array, Bounds

EARTH_RADIUS = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS * np.pi / 180
_LATTICE_SIDE = 33
_METRES = {
    r"m|met(re|er)s?": 1.0,
    r"km|kilomet(re|er)s?": 1000.0,
    r"dm|decimet(re|er)s?": 0.1,
    r"cm|centimet(re|er)s?": 0.01,
    r"mm|millimet(re|er)s?": 0.001,
    r"(international)?(ft|foot|feet)": 0.3048,
    r"us(survey)?(ft|foot|feet)|(ft|foot|feet)us": 1200 / 3937,
}


def as_crs(value: Any) -> CRS | None:
    """One canonical object for a CRS however it is worded; None where it ties nothing to Earth."""
    if value is None or value == "":
        return None
    try:
        return _canonical(value.to_wkt() if hasattr(value, "to_wkt") else value)
    except (CRSError, TypeError):
        raise ValueError(f"crs must be a code such as 'EPSG:32632'; got {value!r}.") from None


@lru_cache(maxsize=256)
def _canonical(definition: str | int) -> CRS | None:
    crs = CRS.from_user_input(definition).to_2d()
    if crs.is_engineering:
        return None
    code = crs.to_epsg(min_confidence=90)
    return crs if code is None else CRS.from_epsg(code)


def metres_in(unit: str | None) -> float | None:
    """The metres in a unit of length, as files spell it; None for any other unit."""
    plain = re.sub(r"[\W_]", "", str(unit).lower())
    return next((size for form, size in _METRES.items() if re.fullmatch(form, plain)), None)


def height_unit(crs: Any) -> str | None:
    """The unit of the vertical axis that `as_crs` leaves out, if there is one."""
    axes = CRS.from_user_input(crs.to_wkt()).axis_info if crs else []
    return next((axis.unit_name for axis in axes if axis.direction == "up"), None)


def same_crs(first: CRS | None, second: CRS | None) -> bool:
    if first is second:
        return True
    return first is not None and second is not None and first.equals(second, ignore_axis_order=True)


def is_geographic(crs: CRS | None) -> bool:
    return crs is not None and crs.is_geographic


def crs_name(crs: CRS | None) -> str:
    if crs is None:
        return "no CRS"
    return crs.srs if crs.srs.startswith("EPSG:") else crs.name


@lru_cache(maxsize=64)
def _transformer(source: CRS, target: CRS) -> Transformer:
    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError:
        raise ValueError(
            f"Coordinates cannot be converted from {crs_name(source)} to {crs_name(target)}."
        ) from None


def reproject(xy: Array, source: CRS | None, target: CRS | None) -> Array:
    """Convert (n, 2) coordinates; those with no place in the target become NaN."""
    if source is None or target is None or same_crs(source, target):
        return xy
    moved = np.column_stack(_transformer(source, target).transform(xy[:, 0], xy[:, 1]))
    return np.where(np.isfinite(moved), moved, np.nan)


def tell_of_guessed_shift(xy: Array, source: CRS | None, target: CRS | None, what: str) -> None:
    """Warn if PROJ knows no shift between two datums in the middle of some points."""
    if source is None or target is None or same_crs(source, target) or not len(xy):
        return
    shapes = [crs.ellipsoid for crs in (source, target) if crs.ellipsoid is not None]
    # A sphere, as in MODIS, stands for WGS 84; and datums on GRS 80 lie within metres of that.
    if all(not e.inverse_flattening or e.semi_major_metre == 6_378_137 for e in shapes):
        return
    transformer = _transformer(source, target)
    is_placed = np.isfinite(transformer.transform(*np.median(xy, axis=0))).all()
    steps = transformer.description if is_placed else ""
    if is_placed and not transformer.operations:
        # PROJ had several ways, and chose one for this place.
        steps = transformer.get_last_used_operation().description
    if "Ballpark" in steps:
        tell(
            f"No shift is known between the datums of {crs_name(source)} and {crs_name(target)}, "
            f"so none is made, and the {what} may lie a few hundred metres off. "
            "Convert them first if that matters."
        )


def reproject_geometry(geometry: Any, source: CRS | None, target: CRS | None) -> Any:
    """Convert shapes, adding vertices first because straight edges bend."""
    if source is None or target is None or same_crs(source, target):
        return geometry
    xmin, ymin, xmax, ymax = shapely.total_bounds(geometry)
    span = max(xmax - xmin, ymax - ymin)
    dense = shapely.segmentize(geometry, span / 500) if span > 0 else geometry
    return shapely.transform(dense, lambda xy: reproject(xy, source, target))


def lattice(bounds: Bounds) -> Array:
    """Points spread over a rectangle, edges included, to follow it into another CRS."""
    x = np.linspace(bounds[0], bounds[2], _LATTICE_SIDE)
    y = np.linspace(bounds[1], bounds[3], _LATTICE_SIDE)
    return np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2)


def bounds_of(xy: Array) -> Bounds:
    (xmin, ymin), (xmax, ymax) = np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)
    return float(xmin), float(ymin), float(xmax), float(ymax)


def wrap_longitudes(xy: Array, bounds: Bounds) -> Array:
    """Move longitudes by a whole turn where that brings them nearer the middle of `bounds`."""
    offset = xy[:, 0] - (bounds[0] + bounds[2]) / 2
    # Beyond a turn the number is a mistake, and must not land on the map.
    stray = (np.abs(offset) > 180 + 1e-9) & (np.abs(xy[:, 0]) <= 360)
    if not stray.any():
        return xy
    return np.column_stack([xy[:, 0] - 360 * np.sign(offset) * stray, xy[:, 1]])


def circles_the_globe(bounds: Bounds, crs: CRS | None) -> bool:
    return is_geographic(crs) and bounds[2] - bounds[0] > 359


def positions(xy: Array, crs: CRS | None) -> Array:
    """Coordinates in which straight-line distance is true: 3-D metres for lon/lat."""
    if not is_geographic(crs):
        return xy
    longitude, latitude = np.radians(xy).T
    ring = np.cos(latitude)
    return EARTH_RADIUS * np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )


def area_scale(crs: CRS | None, bounds: Bounds) -> Callable[[Array], Array] | None:
    """Ground area per unit of map area, as a function of place; None where it is even.

    Projections that stretch areas by over 1% within `bounds`, such as Web Mercator, count too.
    """
    if crs is None:
        return None
    if crs.is_geographic:
        return lambda xy: METRES_PER_DEGREE**2 * np.cos(np.radians(np.clip(xy[:, 1], -90, 90)))
    stretch = _areal_stretch(crs, bounds)
    if stretch is None:
        return None
    corner, span = np.array(bounds[:2]), np.subtract(bounds[2:], bounds[:2])
    return lambda xy: map_coordinates(
        1 / stretch, ((xy - corner) / span * (_LATTICE_SIDE - 1)).T, order=1, mode="nearest"
    )


def unit_lengths(xy: Array, crs: CRS | None, bounds: Bounds) -> Array:
    """Metres on the ground in a unit of x and of y at each point; 1 without a CRS.

    In a projection this is the mean over directions, which serves for sizes but not for bearings.
    """
    scale = area_scale(crs, bounds)
    area = np.ones(len(xy)) if scale is None else scale(xy)
    if is_geographic(crs):
        return np.column_stack([area / METRES_PER_DEGREE, np.full(len(xy), METRES_PER_DEGREE)])
    metres = 1.0 if crs is None else crs.axis_info[0].unit_conversion_factor
    return metres * np.sqrt(np.column_stack([area, area]))


def middle_lengths(bounds: Bounds, crs: CRS | None) -> Array:
    """`unit_lengths` in the middle of a rectangle."""
    return unit_lengths(np.reshape(bounds, (2, 2)).mean(axis=0, keepdims=True), crs, bounds)[0]


@lru_cache(maxsize=64)
def _areal_stretch(crs: CRS, bounds: Bounds) -> Array | None:
    try:
        projection = Proj(crs)
        x, y = lattice(bounds).T
        degrees = projection(x, y, inverse=True)
        stretch = np.asarray(projection.get_factors(*degrees).areal_scale)
    except (CRSError, ProjError):
        return None
    on_earth = np.isfinite(stretch) & (stretch > 0)
    if not on_earth.any() or np.abs(stretch[on_earth] - 1).max() < 0.01:
        return None
    filled = np.where(on_earth, stretch, np.median(stretch[on_earth]))
    return filled.reshape(_LATTICE_SIDE, _LATTICE_SIDE)
