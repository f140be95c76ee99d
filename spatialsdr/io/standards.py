"""Rows that Darwin Core and ForestGEO tables mark as no event."""

import geopandas as gpd
import pandas as pd

from .._types import Array
from ..spatial.geometry.crs import is_geographic
from ..spatial.sampling.events import point_coordinates
from .columns import plain_name


def non_events(points: gpd.GeoDataFrame) -> dict[str, Array]:
    """For each reason, the rows that stand for no event."""
    columns = {plain_name(name): column for name, column in points.items()}
    marked = {}
    if "occurrencestatus" in columns:
        marked["recorded as absent"] = _says(columns["occurrencestatus"], ["absent"])
    if is_geographic(points.crs):
        marked["at 0°, 0°"] = (point_coordinates(points) == 0).all(axis=1)
    return marked


def _says(column: pd.Series, words: list[str]) -> Array:
    return column.astype("string").str.strip().str.lower().isin(words).to_numpy(dtype=bool)
