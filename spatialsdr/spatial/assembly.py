"""Bringing points, layers and window into one frame of reference."""

import numpy as np
import shapely
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from .._messages import extent, listing, tell
from .._types import Array
from .alignment import could_be_degrees, distinct_grids, fits, with_crs
from .covariates import Covariates
from .crs import bounds_of, crs_name, reproject
from .domain import Domain
from .window import place_window

Window = tuple[BaseGeometry, CRS | None]


def assemble_domain(
    covariates: Covariates, window: Window | None, xy: Array, points_crs: CRS | None
) -> Domain:
    """The domain for the layers and window, with any missing CRS taken from the other inputs."""
    xy = xy[~np.isnan(xy[:, 0])]
    outline, window_crs = window or (None, None)
    if covariates.crs is None:
        donors = [("points", points_crs, xy)]
        if outline is not None:
            donors.append(("window", window_crs, shapely.get_coordinates(outline)))
        covariates = _borrow_crs(covariates, donors)
    covariates = Covariates(covariates.layers, preferred_crs=points_crs or window_crs)
    if outline is not None:
        source = window_crs or _window_crs(outline, covariates, points_crs)
        outline = place_window(outline, source, covariates.crs, covariates.bounds)
    _refuse_shifted_tables(covariates, outline, reproject(xy, points_crs, covariates.crs))
    return Domain(covariates, outline)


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
    outline: BaseGeometry, covariates: Covariates, points_crs: CRS | None
) -> CRS | None:
    """The first of the other inputs' CRSs in which the window meets the layers."""
    others = [grid.crs for grid in distinct_grids(covariates.layers.values())]
    for crs in filter(None, [covariates.crs, points_crs, *others]):
        if crs.is_geographic and not could_be_degrees(outline.bounds):
            continue
        if covariates.grid.part(*covariates.grid.span(outline.bounds, crs)).size:
            if crs is not covariates.crs:
                tell(f"The window has no CRS; taking {crs_name(crs)} from the other inputs.")
            return crs
    return None


def _refuse_shifted_tables(covariates: Covariates, outline: BaseGeometry | None, xy: Array) -> None:
    """Catch tables of corners that were read as centres, by how the plot lies on them."""
    guessed = {name: layer for name, layer in covariates.layers.items() if layer.anchor_guessed}
    for grid in distinct_grids(guessed.values()):
        half = np.abs([grid.transform[0], grid.transform[4]]) / 2
        low, high = np.array(grid.bounds[:2]), np.array(grid.bounds[2:])
        if outline is not None:
            offsets = np.reshape(outline.bounds, (2, 2)) - [low, high]
            shifted = np.allclose(offsets, half, rtol=0.02)
        else:
            fit_if_shifted = ((xy >= low + half) & (xy <= high + half)).all()
            shifted = bool(fit_if_shifted and (xy > high).any(axis=0).all())
        if shifted:
            names = [name for name, layer in guessed.items() if layer.grid == grid]
            raise ValueError(
                f"{listing(names)} ({extent(grid.bounds)}) lies half a cell off the plot, so the "
                "table's coordinates look like lower-left corners. Read it with anchor='corner', "
                "or with anchor='centre' if they are centres."
            )
