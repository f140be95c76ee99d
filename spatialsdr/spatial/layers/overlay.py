"""How layers on different grids and in different CRSs lie together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from pyproj import CRS

from ..._messages import extent, listing, tell
from ..._types import Bounds
from ..geometry.crs import (
    bounds_of,
    crs_name,
    is_geographic,
    lattice,
    reproject,
    same_crs,
    wrap_longitudes,
)
from ..geometry.grid import Grid
from .source import Layer, with_notes


def distinct_grids(layers: Iterable[Layer]) -> list[Grid]:
    """The layers' grids, finest first, in an order that does not depend on the layers'."""
    grids = {layer.grid.key: layer.grid for layer in layers}
    return sorted(
        grids.values(),
        key=lambda grid: (
            float(f"{grid.resolution:.6g}"),
            grid.transform,
            grid.shape,
            crs_name(grid.crs),
        ),
    )


def leading_crs(layers: Iterable[Layer], preferred: CRS | None = None) -> CRS | None:
    """The CRS to work in: projected before lon/lat, then `preferred`, then the finest layer's."""
    systems = [grid.crs for grid in distinct_grids(layers) if grid.crs is not None]
    return min(
        systems, key=lambda crs: (crs.is_geographic, not same_crs(crs, preferred)), default=None
    )


def with_crs(layers: Mapping[str, Layer], crs: CRS) -> dict[str, Layer]:
    """The layers, declared to be in `crs`."""
    sources = {layer.source: layer.source.with_crs(crs) for layer in layers.values()}
    return {name: replace(layer, source=sources[layer.source]) for name, layer in layers.items()}


def share_crs(layers: Mapping[str, Layer]) -> dict[str, Layer]:
    """Give layers without a CRS that of a layer they overlap."""
    known = distinct_grids(layer for layer in layers.values() if layer.grid.crs is not None)
    unknown = distinct_grids(layer for layer in layers.values() if layer.grid.crs is None)
    shared = dict(layers)
    for grid in unknown if known else ():
        bare = {name: layer for name, layer in layers.items() if layer.grid == grid}
        donor = next((other for other in known if fits(grid.bounds, other)), None)
        if donor is None or donor.crs is None:
            raise ValueError(
                f"{listing(bare)} has no CRS, and its extent ({extent(grid.bounds)}) does not fit "
                f"the layers in {crs_name(known[0].crs)} ({extent(known[0].bounds)}). "
                "Read it with crs=."
            )
        note = f"{listing(bare)} has no CRS; taking {crs_name(donor.crs)} from the other layers."
        tell(note)
        shared |= with_notes(with_crs(bare, donor.crs), [note])
    return shared


def fits(bounds: Bounds, grid: Grid) -> bool:
    """Whether coordinates within `bounds` could be in the grid's CRS and meet the grid."""
    if is_geographic(grid.crs) and not could_be_degrees(bounds):
        return False
    return grid.within(bounds).size > 0


def could_be_degrees(bounds: Bounds) -> bool:
    # Global grids of nodes reach half a cell past the poles.
    return max(abs(bounds[0]), abs(bounds[2])) <= 362 and max(abs(bounds[1]), abs(bounds[3])) <= 92


def common_bounds(layers: Mapping[str, Layer], crs: CRS | None) -> Bounds:
    """The rectangle, in `crs`, outside which some layer has no cells."""
    grids = distinct_grids(layers.values())
    # Layers in `crs` first: they cut a global layer down before it has to be reprojected.
    grids.sort(key=lambda grid: (not same_crs(grid.crs, crs), grid.bounds[2] - grid.bounds[0]))
    bounds = grids[0].bounds
    for grid in grids[1:]:
        part = grid.within(bounds, crs)
        if part.size:
            outline = reproject(lattice(part.bounds), grid.crs, crs)
            if is_geographic(crs) and part.bounds[2] - part.bounds[0] < 359:
                outline = wrap_longitudes(outline, bounds)
            elif is_geographic(crs):
                outline[:, 0] = lattice(bounds)[:, 0]
            if np.isfinite(outline).all():
                bounds = overlap(bounds, bounds_of(outline))
        if not part.size or bounds[0] >= bounds[2] or bounds[1] >= bounds[3]:
            names = [name for name, layer in layers.items() if layer.grid == grid]
            raise ValueError(
                f"{listing(names)} ({extent(grid.bounds)}, {crs_name(grid.crs)}) does not overlap "
                f"the other layers ({extent(grids[0].bounds)}, {crs_name(grids[0].crs)})."
            )
    return bounds


def overlap(first: Bounds, second: Bounds) -> Bounds:
    return (
        max(first[0], second[0]),
        max(first[1], second[1]),
        min(first[2], second[2]),
        min(first[3], second[3]),
    )


def map_grid(layers: Mapping[str, Layer], bounds: Bounds, crs: CRS | None) -> Grid:
    """The finest layer's cells within `bounds`, or cells as fine if it is in another CRS."""
    grids = distinct_grids(layers.values())
    own = next(grid for grid in grids if same_crs(grid.crs, crs))
    own = own.over(bounds)
    finer = 1.0
    for grid in grids:
        if not same_crs(grid.crs, crs):
            # Measured where the layers meet, since a degree's length changes with latitude.
            finer = max(finer, own.resolution / grid.within(bounds, crs).resolution)
    if finer < 1.05:
        return own
    side = own.cell_area**0.5 / finer
    shape = (round((bounds[3] - bounds[1]) / side), round((bounds[2] - bounds[0]) / side))
    return Grid.from_bounds(bounds, (max(shape[0], 1), max(shape[1], 1)), crs)
