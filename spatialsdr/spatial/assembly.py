"""Bringing points, layers and window into one frame of reference."""

from typing import Any

import numpy as np
import shapely
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from .._messages import extent, listing, tell
from .._types import Array, Bounds
from .domain import Domain
from .geometry.crs import (
    as_crs,
    bounds_of,
    crs_name,
    lattice,
    reproject,
    tell_of_guessed_shift,
)
from .geometry.grid import Grid
from .geometry.window import Window, place_window
from .layers.covariates import Covariates
from .layers.overlay import could_be_degrees, distinct_grids, fits, with_crs
from .layers.source import FEW_CODES, ArraySource, count_codes


def assemble_domain(
    covariates: Covariates, window: Window | None, xy: Array, points_crs: CRS | None
) -> Domain:
    """The domain for the layers and window, with any missing CRS taken from the other inputs."""
    xy = xy[~np.isnan(xy[:, 0])]
    outline, window_crs, is_file = window or (None, None, False)
    if covariates.crs is None:
        donors = [("points", points_crs, xy)]
        if outline is not None:
            donors.append(("window", window_crs, shapely.get_coordinates(outline)))
        covariates = _borrow_crs(covariates, donors)
    if covariates.crs is None and _spans_the_globe(covariates.bounds):
        tell("The layers have no CRS, but span the globe in degrees; taking EPSG:4326.")
        covariates = Covariates(with_crs(covariates.layers, CRS.from_epsg(4326)))
    covariates = Covariates(covariates.layers, preferred_crs=points_crs or window_crs)
    if outline is not None:
        source = window_crs or _window_crs(outline, covariates, points_crs, is_file)
        tell_of_guessed_shift(shapely.get_coordinates(outline), source, covariates.crs, "window")
        outline = place_window(outline, source, covariates.crs, covariates.bounds)
    _refuse_shifted_tables(covariates, outline, reproject(xy, points_crs, covariates.crs))
    domain = Domain(covariates, outline)
    tell_of_guessed_shift(xy, points_crs, domain.crs, "points")
    for crs in dict.fromkeys(grid.crs for grid in distinct_grids(covariates.layers.values())):
        tell_of_guessed_shift(lattice(domain.bounds), domain.crs, crs, "layers")
    if len(xy):
        _tell_of_codes(domain.covariates)
    return domain


def frame_shapes(shapes: Array, crs: Any, covariates: Covariates) -> tuple[CRS | None, Grid]:
    """The shapes' CRS and the layers' finest grid, either taking a missing CRS from the other."""
    crs, xy = as_crs(crs), shapely.get_coordinates(shapes)
    if covariates.crs is None:
        covariates = _borrow_crs(covariates, [("shapes", crs, xy)])
        if crs is None and _look_unrelated(bounds_of(xy), covariates.grid):
            tell(
                f"Neither the shapes ({extent(bounds_of(xy))}) nor the layers "
                f"({extent(covariates.bounds)}) have a CRS, and they lie far apart. "
                "If their units differ, read both with crs=."
            )
    elif crs is None:
        if not fits(bounds_of(xy), covariates.grid):
            raise ValueError(
                f"The shapes have no CRS, and their extent ({extent(bounds_of(xy))}) does not fit "
                f"the layers ({extent(covariates.bounds)}). Give their CRS with crs=."
            )
        tell(f"The shapes have no CRS; taking {crs_name(covariates.crs)} from the layers.")
        crs = covariates.crs
    # Judged at the layers, since the shapes may cover the world.
    tell_of_guessed_shift(lattice(covariates.bounds), covariates.crs, crs, "shapes")
    return crs, covariates.grid


def _look_unrelated(bounds: Bounds, grid: Grid) -> bool:
    west, south, east, north = grid.bounds
    gap = shapely.distance(shapely.box(*bounds).envelope, shapely.box(*grid.bounds))
    return bool(gap > 20 * max(east - west, north - south))


def _tell_of_codes(covariates: Covariates) -> None:
    """Layers of a few codes are named by the cleaning; many show only in their pattern."""
    for name, layer in covariates.layers.items():
        if layer.classes is None and isinstance(layer.source, ArraySource):
            values = layer.source.values[layer.band]
            is_whole = not (np.nan_to_num(values[len(values) // 2]) % 1).any()
            if is_whole and (count := count_codes(values[:: len(values) // 64 + 1])) > FEW_CODES:
                tell(
                    f"{name!r} holds at least {count} whole numbers in patches, and they are taken "
                    "as amounts. If they are class codes, read it with categorical=."
                )


def _spans_the_globe(bounds: Bounds) -> bool:
    west, south, east, north = bounds
    starts_right = min(abs(west), abs(west + 180)) < 2
    return (
        could_be_degrees(bounds) and starts_right and east - west > 358 and south < -50 < 50 < north
    )


def _borrow_crs(covariates: Covariates, donors: list[tuple[str, CRS | None, Array]]) -> Covariates:
    offers = [(what, crs, xy) for what, crs, xy in donors if crs is not None and len(xy)]
    for what, crs, xy in offers:
        plausible = could_be_degrees(covariates.bounds) or not crs.is_geographic
        if plausible and fits(bounds_of(xy), covariates.grid):
            tell(f"The layers have no CRS; taking {crs_name(crs)} from the {what}.")
            return Covariates(with_crs(covariates.layers, crs))
    if offers:
        what, crs, xy = offers[0]
        raise ValueError(
            f"The layers have no CRS, and their extent ({extent(covariates.bounds)}) does not fit "
            f"the {what} ({extent(bounds_of(xy))}, {crs_name(crs)}). Read the layers with crs=."
        )
    return covariates


def _window_crs(
    outline: BaseGeometry, covariates: Covariates, points_crs: CRS | None, is_file: bool
) -> CRS | None:
    """The first of the other inputs' CRSs in which the window meets the layers."""
    others = [grid.crs for grid in distinct_grids(covariates.layers.values())]
    for crs in filter(None, [covariates.crs, points_crs, *others]):
        if crs.is_geographic and not could_be_degrees(outline.bounds):
            continue
        if covariates.grid.within(outline.bounds, crs).size:
            # Bounds and shapely objects never have a CRS, and are naturally in the layers'.
            if is_file or crs is not covariates.crs:
                tell(f"The window has no CRS; taking {crs_name(crs)} from the other inputs.")
            return crs
    return None


def _refuse_shifted_tables(covariates: Covariates, outline: BaseGeometry | None, xy: Array) -> None:
    """Catch tables of corners that were read as centres, by how the plot lies on them."""
    guessed = {name: layer for name, layer in covariates.layers.items() if layer.anchor_guessed}
    for grid in distinct_grids(guessed.values()):
        # In cells along the table's own axes, which may since have been turned.
        places = xy if outline is None else shapely.get_coordinates(outline)
        rows, columns = grid.fractional(places, covariates.crs)
        cells, size = np.column_stack([columns, grid.shape[0] - rows]), np.flip(grid.shape)
        if outline is not None:
            shifted = np.allclose([cells.min(axis=0), cells.max(axis=0) - size], 0.5, rtol=0.02)
        else:
            fit_if_shifted = (np.abs(cells - 0.5 - size / 2) <= size / 2 + 1e-6).all()
            shifted = bool(fit_if_shifted and (cells > size + 1e-6).any(axis=0).all())
        if shifted:
            names = [name for name, layer in guessed.items() if layer.grid == grid]
            raise ValueError(
                f"{listing(names)} ({extent(grid.bounds)}) lies half a cell off the plot, so the "
                "table's coordinates look like lower-left corners. Read it with anchor='corner', "
                "or with anchor='centre' if they are centres."
            )
