"""The measurements in a table of scattered samples, such as soil cores."""

from collections.abc import Iterable

import geopandas as gpd
import numpy as np
import pandas as pd

from .._messages import listing, require_column, tell
from .._types import Array
from ..spatial.layers.missing import Nodata, blank_missing, nodata_for
from .columns import CoordinateColumns
from .layer_columns import holds_amounts
from .numbers import RawTable


def measurements(
    samples: gpd.GeoDataFrame,
    names: str | Iterable[str] | None,
    coordinates: CoordinateColumns,
    *,
    decimal: str | None,
    nodata: Nodata,
) -> dict[str, Array]:
    """The named columns as numbers; by default every column of amounts."""
    cells = pd.DataFrame(samples.drop(columns=samples.geometry.name)).rename(columns=str)
    table = RawTable(cells, "the samples", decimal, is_typed=True)
    if names is None:
        pairs = coordinates.candidates(cells) + CoordinateColumns().candidates(cells)
        others = [name for name in cells if not any(name in pair for pair in pairs)]
        names = [name for name in others if holds_amounts(table, name)]
        if names and (left_out := [name for name in others if name not in names]):
            tell(
                f"Left out {listing(left_out)} of the samples, as IDs, dates, text or constants. "
                "Choose the measurements with columns=."
            )
    columns = {}
    for name in [names] if isinstance(names, str) else names:
        require_column(cells, name)
        columns[name] = np.array(table.numbers(name))
        blank_missing(columns[name], name, stated=nodata_for(name, nodata))
    if not columns:
        raise ValueError(
            f"The samples need a column of measurements; they have {listing(cells) or 'none'}."
        )
    return columns
