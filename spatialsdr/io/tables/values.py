"""Tables that already hold the layers' values: MaxEnt's "samples with data"."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ..._messages import listing, require_column, tell
from ..._types import Array
from ...spatial.geometry.crs import as_crs, reproject
from ...spatial.layers.missing import Nodata, blank_missing, nodata_for
from ...spatial.sampling.background import ClassNames
from ...spatial.sampling.events import Events, point_coordinates, with_reasons
from ..paths import is_path
from .columns import CoordinateColumns, are_degrees, is_identifier
from .files import read_table

_ROW_NUMBER = re.compile(r"(site|point|record|row|plot|cell|object|f)id|unnamed.*|index", re.I)
# Fewer rows can be distinct, or apart from the other table's, by chance.
_TELLING_ROWS = 20


def as_table(source: Any, name: str, nodata: Nodata = None) -> pd.DataFrame:
    if is_path(source):
        return read_table(source, nodata=nodata)
    if not isinstance(source, pd.DataFrame):
        raise TypeError(f"{name} must be a DataFrame or a file; got {type(source).__name__}.")
    return source


def table_values(
    table: pd.DataFrame, names: list[str], categorical: Collection[str], nodata: Nodata = None
) -> tuple[Array, ClassNames]:
    """The (layers, n) values and class codes of the named columns, and the classes' names.

    In a categorical column a number is a code, and a word is a name. A blank is missing.
    """
    table = table.rename(columns=str)
    if faulty := [name for name in names if (table.columns == name).sum() != 1]:
        raise ValueError(
            f"The table needs one column for each layer, and has none or several for "
            f"{listing(faulty)}; its columns are {listing(table.columns)}."
        )
    values = np.empty((len(names), len(table)))
    classes: dict[str, Mapping[float, str] | None] = {}
    for row, name in enumerate(names):
        column, named = table[name], dict[float, str]()
        if column.dtype.kind in "biuf":
            values[row] = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            values[row], named = _coded(column.astype(object))
        if named and name not in categorical:
            raise ValueError(f"Column {name!r} must hold numbers; got {min(named.values())!r}.")
        blank_missing(
            values[row], name, stated=nodata_for(name, nodata), classes=named, kind="Column"
        )
        classes[name] = named if name in categorical else None
    return values, classes


def rows_with_values(
    tables: Mapping[str, pd.DataFrame],
    layers: Iterable[str] | None,
    categorical: Iterable[str],
    nodata: Nodata,
    outcome: str | None = None,
) -> tuple[dict[str, Events], ClassNames, CRS | None]:
    """The complete rows of the events' table and the others, of which the next names the layers."""
    tables = {label: table.rename(columns=str) for label, table in tables.items()}
    events, background, *_ = *tables.values(), *tables.values()
    if outcome is not None:
        require_column(events, outcome)
        if layers is not None and outcome in (layers := list(layers)):
            raise ValueError(f"{outcome!r} is the outcome, so it cannot be a layer.")
        background = events.drop(columns=outcome)
    names = layer_columns(events, background) if layers is None else list(layers)
    for name in categorical:
        require_column(background, name)
    classed = {*categorical, *(n for n in names if n in background and _is_text(background[n]))}
    for label, table in tables.items():
        if lacking := [name for name in names if (table.columns == name).sum() != 1]:
            raise ValueError(
                f"{label} has no column, or several, for {listing(lacking)}. Name the columns that "
                "are layers with layers=."
            )
    whole = pd.concat([pd.DataFrame(table)[names] for table in tables.values()], ignore_index=True)
    values, classes = table_values(whole, names, classed, nodata)
    parts = np.hsplit(values, np.cumsum([len(table) for table in tables.values()])[:-1])
    places = [coordinates_of(table) for table in tables.values()]
    crs = next((own for _, own in places if own is not None), None)
    rows = {
        label: _complete(table, reproject(xy, own, crs), crs, part, names, label)
        for (label, table), (xy, own), part in zip(tables.items(), places, parts, strict=True)
    }
    return rows, classes, crs


def layer_columns(events: pd.DataFrame, background: pd.DataFrame) -> list[str]:
    """The background's columns, but for coordinates and whatever only tells the tables apart."""
    pairs = CoordinateColumns().candidates(background.columns)
    placing = {"geometry", *(name for pair in pairs for name in pair)}
    names = [name for name in dict.fromkeys(background.columns) if name not in placing]
    single = [name for name in names if background[name].ndim == 1]
    if labels := [name for name in single if _is_label(background[name], events.get(name))]:
        tell(
            f"Taken for labels or identifiers, and so for no layers: {listing(labels)}. "
            "layers= names the layers outright."
        )
    if len(labels) == len(names):
        raise ValueError(f"background needs a column for each layer; got {listing(background)}.")
    return [name for name in names if name not in labels]


def coordinates_of(table: pd.DataFrame) -> tuple[Array, CRS | None]:
    """NaN where the table has none."""
    if isinstance(table, gpd.GeoDataFrame):
        return point_coordinates(table), as_crs(table.crs)
    if not (pairs := CoordinateColumns().candidates(table.columns)):
        return np.full((len(table), 2), np.nan), None
    xy = np.column_stack([pd.to_numeric(table[name], errors="coerce") for name in pairs[0]])
    in_degrees = are_degrees(*pairs[0]) and not (np.abs(xy) > 360).any()
    return xy.astype(float), as_crs(4326) if in_degrees else None


def _is_label(column: pd.Series, of_events: pd.Series | None) -> bool:
    if column.dtype.kind == "f" and (column.iloc[:100] % 1).nunique() > 1:
        return False
    own = column.dropna()
    other = own[:0] if of_events is None or of_events.ndim > 1 else of_events.dropna()
    if own.empty:
        return True
    is_apart = len(other) > 0 and not other.isin(own).any()
    is_distinct = len(own) >= _TELLING_ROWS and own.is_unique
    if _is_text(own):
        return is_apart or is_distinct
    own, other = (pd.to_numeric(part, errors="coerce").dropna() * 1.0 for part in (own, other))
    if own.nunique() == 1:
        return bool((other != own.iloc[0]).any())
    if (own % 1).any() or (other % 1).any():
        return False
    is_beyond = len(own) >= _TELLING_ROWS and (other.min() > own.max() or other.max() < own.min())
    # Rows that were numbered one after another, in this table or in each.
    is_run = is_distinct and np.ptp(own) < 2 * len(own)
    is_run &= is_apart or (len(other) > 2 and other.is_unique and other.min() == own.min())
    is_named = is_identifier(column.name) or bool(_ROW_NUMBER.fullmatch(str(column.name)))
    return (is_named and is_distinct) or is_run or is_beyond


def _is_text(column: pd.Series) -> bool:
    """A stray word among numbers is a mistake to report, not a class."""
    if column.ndim > 1 or column.dtype.kind in "biuf":
        return False
    numbers = pd.to_numeric(column.dropna().astype(object), errors="coerce")
    return bool(column.dtype == "category" or numbers.isna().mean() > 0.5)


def _coded(column: pd.Series) -> tuple[Array, dict[float, str]]:
    numbers = pd.to_numeric(column, errors="coerce")
    is_word = (numbers.isna() & column.notna()).to_numpy()
    words = column[is_word].map(str).astype(object)
    ranks, labels = pd.factorize(words.where(words.map(str.strip) != ""), sort=True)
    # Negative halves, so that no whole code, here or in a raster, is taken for a word's class.
    codes = np.arange(-len(labels), 0) + 0.5
    values = numbers.to_numpy(dtype=float, na_value=np.nan, copy=True)
    values[is_word] = np.append(codes, np.nan)[ranks]
    return values, dict(zip(codes.tolist(), labels, strict=True))


def _complete(
    table: pd.DataFrame, xy: Array, crs: CRS | None, values: Array, names: list[str], label: str
) -> Events:
    is_placed = np.isfinite(xy).all(axis=1)
    faults = {f"no value in {name}": ~np.isfinite(v) for name, v in zip(names, values, strict=True)}
    faults["missing coordinates"] = ~is_placed & is_placed.any()
    fault = np.select(list(faults.values()), range(len(faults)), -1)
    kept, shapes = fault < 0, np.full(len(xy), None)
    shapes[is_placed] = shapely.points(xy[is_placed])
    columns = pd.DataFrame(table).drop(columns="geometry", errors="ignore")
    points = gpd.GeoDataFrame(columns, geometry=shapes, crs=crs)
    dropped = with_reasons(points[~kept], np.array(list(faults), dtype=object)[fault[~kept]])
    if len(dropped):
        tally = ", ".join(f"{n:,} {why}" for why, n in dropped["reason"].value_counts().items())
        tell(f"Dropped {len(dropped):,} of {len(table):,} rows of {label}: {tally}.")
    if kept.sum() < 2:
        raise ValueError(f"{label} needs at least 2 complete rows; got {kept.sum()}.")
    ones = np.ones(kept.sum(), dtype=np.intp)
    return Events(points[kept], xy[kept], values[:, kept], ones, dropped, shapes[kept])
