"""What a step on a map is on the ground, however the projection stretches, shears or turns it."""

import numpy as np
from pyproj import CRS

from ..._types import Array, Bounds
from .crs import is_geographic, lattice, reproject
from .grid import Grid

_SCALE_TOLERANCE = 0.005
# Interpolating between steps that bend by this share is wrong by an eighth of it.
_MOST_BEND = 1e-3


def lonlat_crs(crs: CRS) -> CRS:
    """Degrees of longitude and latitude, on the same datum where it has them."""
    own = crs.geodetic_crs
    if own is not None and own.is_derived:
        # Degrees about a rotated pole.
        own = own.source_crs
    in_degrees = own is not None and np.isclose(
        own.axis_info[0].unit_conversion_factor, np.pi / 180
    )
    return own if own is not None and in_degrees else CRS.from_epsg(4326)


def ground_steps(xy: Array, steps: Array, crs: CRS) -> Array:
    """The metres east and north that each map step makes at each point: (steps, 2, n)."""
    degrees = lonlat_crs(crs)
    geod, start = degrees.get_geod(), reproject(xy, crs, degrees)
    assert geod is not None

    def towards(step: Array) -> Array:
        azimuth, _, length = geod.inv(*start.T, *reproject(xy + step, crs, degrees).T)
        return length * np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))])

    return np.array([50 * (towards(step / 100) - towards(-step / 100)) for step in steps])


def is_true_to_scale(crs: CRS, bounds: Bounds) -> bool:
    """Whether lengths on the map are within 0.5% of those on the ground, in every direction."""
    if is_geographic(crs):
        return False
    metre = np.eye(2) / crs.axis_info[0].unit_conversion_factor
    steps = ground_steps(lattice(bounds)[::4], 100 * metre, crs).T / 100
    if not np.isfinite(steps).all():
        return False
    return bool(np.abs(np.linalg.svd(steps, compute_uv=False) - 1).max() < _SCALE_TOLERANCE)


def cell_steps(grid: Grid) -> Array:
    """The metres east and north to the next column and row; broadcasts to (2, 2, rows, columns).

    They are measured at as few cells as interpolation allows. Without a CRS, y points north.
    """
    a, b, _, d, e, _ = grid.transform
    steps = np.array([[a, d], [b, e]])
    if grid.crs is None:
        return steps[..., None, None]
    # Along a parallel nothing changes.
    shape = (grid.shape[0], 1) if is_geographic(grid.crs) and not grid.is_rotated else grid.shape
    side = 5
    while True:
        rows, columns = (np.linspace(0, count - 1, min(side, count)) for count in shape)
        xy = grid.place(rows[:, None] + 0.5, columns + 0.5)
        found = ground_steps(xy.reshape(-1, 2), steps, grid.crs).reshape(2, 2, *xy.shape[:2])
        if side >= max(shape):
            return found
        if _is_nearly_linear(found):
            return _spread(rows, shape[0]) @ found @ _spread(columns, shape[1]).T
        side *= 3


def _is_nearly_linear(steps: Array) -> bool:
    allowed = _MOST_BEND * np.hypot(steps[:, :1], steps[:, 1:]).min(axis=(2, 3), keepdims=True)
    return all((np.abs(np.diff(steps, 2, axis)) <= allowed).all() for axis in (2, 3))


def _spread(nodes: Array, count: int) -> Array:
    """The (count, nodes) weights of linear interpolation."""
    return np.array([np.interp(np.arange(count), nodes, unit) for unit in np.eye(len(nodes))]).T
