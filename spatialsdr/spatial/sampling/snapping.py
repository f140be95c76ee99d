"""Moving records that just miss the domain, as on a coast, into it."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from ..._types import Array
from ..domain import Domain
from ..geometry.crs import METRES_PER_DEGREE, positions
from ..geometry.grid import TILE

# The nearest cell is not always that with the nearest centre.
_CANDIDATES = 8
# In cells from a centre: just short of the edge, so that rounding leaves a point in its cell.
_NEARLY_HALF = 0.499
_HALVINGS = 12


def snapped(xy: Array, domain: Domain, reach: float) -> tuple[Array, Array]:
    """Points moved just inside the nearest valid cell within `reach`, and how far each went.

    The distance is 0 for a point that was in the domain, and NaN for one that still is not.
    """
    xy, moved = xy.copy(), np.full(len(xy), np.nan)
    moved[domain.valid(xy)[0]] = 0
    lost = np.flatnonzero(np.isnan(moved) & ~np.isnan(xy).any(axis=1))
    if not len(lost):
        return xy, moved
    own, margin = positions(xy[lost], domain.crs), _diagonal(domain, 1, 1)
    centres = np.vstack([np.empty((0, 2)), *_border_cells(xy[lost], domain, reach)])
    if not len(centres):
        return xy, moved
    gaps, near = KDTree(positions(centres, domain.crs)).query(
        own, range(1, min(_CANDIDATES, len(centres)) + 1)
    )
    is_close = gaps[:, 0] <= reach + margin
    lost, own, near = lost[is_close], own[is_close], near[is_close]
    places = _nearest_in_cell(xy[lost].repeat(near.shape[1], 0), centres[near.ravel()], domain)
    away = positions(places, domain.crs) - own.repeat(near.shape[1], 0)
    lengths = np.linalg.norm(away, axis=1).reshape(near.shape)
    best = np.arange(len(lost)) * near.shape[1] + lengths.argmin(axis=1)
    is_near = lengths.flat[best] <= reach
    xy[lost[is_near]], moved[lost[is_near]] = places[best[is_near]], lengths.flat[best[is_near]]
    return xy, moved


def _diagonal(domain: Domain, rows: int, columns: int) -> float:
    """No two places in a block of cells are further apart than this."""
    a, b, _, d, e, _ = np.abs(domain.grid.transform)
    length = np.hypot(a * columns + b * rows, d * columns + e * rows)
    return float(length * (METRES_PER_DEGREE if domain.is_geographic else 1))


def _border_cells(lost: Array, domain: Domain, reach: float) -> Iterator[Array]:
    """The centres of the valid cells that can be nearest to a lost point, by tiles near one."""
    grid, tree = domain.grid, KDTree(positions(lost, domain.crs))
    height, width = grid.shape
    rows, columns = grid.cells(lost)
    # A window can cut into a cell whose centre, and whose neighbours, are all valid.
    held = np.unique((rows * width + columns)[(rows >= 0) & (columns >= 0)])
    centres = grid.place(held // width + 0.5, held % width + 0.5)
    yield centres[domain.valid(centres)[0]]
    for top, left in product(range(0, height, TILE), range(0, width, TILE)):
        tile = grid.part(slice(top, min(top + TILE, height)), slice(left, min(left + TILE, width)))
        middle = positions(np.reshape(tile.bounds, (2, 2)).mean(0, keepdims=True), domain.crs)
        if tree.query(middle[0])[0] <= reach + _diagonal(domain, *tile.shape) / 2:
            valid = domain.valid_cells(tile)[0].reshape(tile.shape)
            yield tile.centres()[(valid & ~binary_erosion(valid)).ravel()]


def _nearest_in_cell(xy: Array, centres: Array, domain: Domain) -> Array:
    """For each point, the valid place nearest to it in the cell with the given valid centre."""
    offset = xy - centres
    if domain.is_geographic:
        offset[:, 0] = (offset[:, 0] + 180) % 360 - 180
    a, b, _, d, e, _ = domain.grid.transform
    steps = np.array([[a, d], [b, e]])
    places = centres + (offset @ np.linalg.inv(steps)).clip(-_NEARLY_HALF, _NEARLY_HALF) @ steps
    # Where the window or another layer's edge crosses the cell, close in on it from the centre.
    cut = np.delete(np.arange(len(xy)), domain.valid(places)[0])
    good, step = centres[cut], places[cut] - centres[cut]
    for _ in range(_HALVINGS if len(cut) else 0):
        step /= 2
        further = domain.valid(good + step)[0]
        good[further] += step[further]
    places[cut] = good
    return places
