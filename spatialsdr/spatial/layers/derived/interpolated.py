"""Layers from scattered samples, and what the user must know of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...._messages import extent, listing, noting, tell
from ...._types import Array
from ...geometry.crs import bounds_of, is_geographic, positions, wrap_longitudes
from ...geometry.grid import Grid
from ..covariates import Covariates
from ..source import Layer
from .kriging import KrigedSource, Kriging

_FEWEST_PLACES = 10
_POOR_R2, _MOST_BEYOND_RANGE = 0.1, 0.1


class Interpolated(Covariates):
    """Kriged layers. ``table`` has a row for each, with its leave-one-out error."""

    table: pd.DataFrame

    def _shown(self) -> pd.DataFrame:
        return self.table


def interpolated(
    xy: Array, columns: Mapping[str, Array], grid: Grid, log: bool | None, notes: list[str]
) -> Interpolated:
    """Krige each column from its rows that have a value. `xy` are in the grid's CRS."""
    _require_near(xy, grid)
    places, cells = positions(xy, grid.crs), positions(grid.coarsened(2500).centres(), grid.crs)
    krigings, rows, own_notes = [], [], []
    for name, values in columns.items():
        known = ~np.isnan(values)
        _require_enough(name, places[known], values[known], log)
        krigings.append(kriging := Kriging(places[known], values[known], log))
        rmse = np.sqrt(np.mean((kriging.observed - kriging.held_out) ** 2))
        scale, count = "log" if kriging.is_log else "linear", len(kriging.places)
        rows.append((known.sum(), count, scale, kriging.range, rmse, kriging.explained))
        with noting() as doubts:
            _tell_of_doubts(name, kriging, cells)
        averaged = f", the means of {known.sum():,} samples," * bool(count < known.sum())
        error = (
            f"{name!r} was kriged from {count:,} places{averaged} on a {scale} scale. With each "
            f"left out in turn, the RMSE is {rmse:.3g} and R² is {kriging.explained:.2f}."
        )
        own_notes.append((*notes, error, *doubts))
    source = KrigedSource(krigings, grid)
    layers = Interpolated(
        {name: Layer(source, band, notes=own_notes[band]) for band, name in enumerate(columns)}
    )
    layers.table = pd.DataFrame(
        rows, list(columns), ["samples", "places", "scale", "range", "rmse", "r2"]
    )
    return layers


def _require_near(xy: Array, grid: Grid) -> None:
    low, high = np.reshape(grid.bounds, (2, 2))
    xy = wrap_longitudes(xy, grid.bounds) if is_geographic(grid.crs) else xy
    if not (np.abs(xy - (low + high) / 2) <= high - low).all(axis=1).any():
        raise ValueError(
            f"The samples ({extent(bounds_of(xy))}) must lie on or near the layers "
            f"({extent(grid.bounds)}). Check the coordinate columns and the CRS."
        )


def _require_enough(name: str, places: Array, values: Array, log: bool | None) -> None:
    if (count := len(np.unique(places, axis=0))) < _FEWEST_PLACES:
        raise ValueError(
            f"Kriging needs values at {_FEWEST_PLACES} places or more; {name!r} has {count}. "
            "Choose the others with columns=."
        )
    if not np.ptp(values):
        raise ValueError(
            f"Kriging needs values that differ; {name!r} is always {values[0]:g}. "
            "Choose the others with columns=."
        )
    if log and values.min() < 0:
        raise ValueError(
            f"log=True needs values of 0 or more; {name!r} has {listing(values[values < 0], 3)}."
        )


def _tell_of_doubts(name: str, kriging: Kriging, cells: Array) -> None:
    if kriging.explained < _POOR_R2:
        tell(
            f"The samples of {name!r} hardly predict one another (R² {kriging.explained:.2f}), "
            "so its map is mostly noise, and finding no effect of it says little."
        )
    elif (share := kriging.beyond_range(cells).mean()) > _MOST_BEYOND_RANGE:
        tell(
            f"{share:.0%} of the grid is beyond the range ({kriging.range:.3g}) of every sample of "
            f"{name!r}, and has about their mean. Keep the window to where they were taken."
        )
