"""Point patterns from files, tables and arrays."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from .._messages import listing, noting
from .._types import Array
from ..spatial.geometry.crs import as_crs
from ..spatial.layers.covariates import checked_coordinates
from ..spatial.layers.missing import Nodata
from .paths import existing, is_path
from .standards import on_wgs84
from .tables.columns import CoordinateColumns
from .tables.files import TableOptions, is_table, only, read_tables, typed_table, without_codes
from .tables.numbers import RawTable
from .vectors import is_geoparquet, read_shapes

_CARRIED = ("window", "nodata")


def read_points(
    source: Any,
    *,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    layer: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    nodata: Nodata = None,
) -> gpd.GeoDataFrame:
    """Read a point pattern, keeping every row and its other columns.

    Rows without coordinates stay, without a geometry, so that a scene can account for them.
    The parts of a MultiPoint become rows that share its index, and heights are ignored.

    Parameters
    ----------
    source : path, DataFrame, GeoDataFrame or (n, 2) array
        Files may be CSV or TSV (also in gz or zip), Excel, Parquet, any vector format that GDAL
        reads, or .rdata and .rds with a data frame, an sf table or a spatstat pattern.
    x, y : str, optional
        The coordinate columns. By default x/y, gx/gy, PX/PY, lon/lat, easting/northing and the
        like are found, in any letter case.
    crs : optional
        The CRS of an input that has none. Columns named as lon/lat default to EPSG:4326, to which
        they are converted from any ``geodeticDatum``.
    layer : str, optional
        The layer, sheet, R object or zipped file to read, where there are several.
    decimal : {".", ","}, optional
        The decimal mark. Needed only where numbers such as 1,234 leave it open.
    encoding : str, optional
        The encoding of a text file, shapefile or R file that does not state its own.
    nodata : number, list or {column: number}, optional
        Codes such as -999 that mark missing values in the columns of numbers. Give a column, or
        all, ``[]`` if what looks like such a code is a value.

    Examples
    --------
    >>> trees = read_points(pd.DataFrame({"GX": [1.5, 8.0], "GY": [2.0, 3.0], "sp": ["a", "b"]}))
    >>> trees.geometry.x.tolist(), trees["sp"].tolist()
    ([1.5, 8.0], ['a', 'b'])
    """
    options = TableOptions(CoordinateColumns(x, y), layer, decimal, encoding)
    with noting() as notes:
        points = without_codes(_read(source, options, crs), nodata)
    if notes:
        points.attrs["notes"] = [*points.attrs.get("notes", ()), *notes]
    return points


def _read(source: Any, options: TableOptions, crs: Any) -> gpd.GeoDataFrame:
    x, layer = options.columns.x, options.part
    if is_path(source) and is_table(path := existing(source)) and not is_geoparquet(path):
        table = only(read_tables(path, options), path)
        if not isinstance(source := table.cells, gpd.GeoDataFrame):
            return _from_table(table, options.columns, crs)
    if is_path(source) or isinstance(source, gpd.GeoDataFrame | gpd.GeoSeries | shapely.Geometry):
        shapes = read_shapes(
            source, layer=layer, crs=crs if x is None else None, encoding=options.encoding
        )
        if x is None:
            return _single_points(typed_table(shapes, "The table", options).all_typed())
        source = pd.DataFrame(shapes.drop(columns=shapes.geometry.name))
    if isinstance(source, pd.DataFrame):
        return _from_table(typed_table(source, "The table", options), options.columns, crs)
    return gpd.GeoDataFrame(geometry=_geometry(checked_coordinates(source)), crs=as_crs(crs))


def _from_table(table: RawTable, columns: CoordinateColumns, crs: Any) -> gpd.GeoDataFrame:
    pair = columns.pair(list(table.cells.columns), table.where)
    coordinates, in_degrees = table.coordinates(pair)
    xy = dict(zip(pair, coordinates.T.copy(), strict=True))
    coordinates[table.totals(coordinates)] = np.nan
    placed = np.asarray(np.isfinite(coordinates).all(axis=1))
    frame = pd.DataFrame(
        {name: xy[name] if name in xy else table.typed(name, placed) for name in table.cells},
        index=table.cells.index,
    ).rename(columns={"geometry": "geometry_original"})
    # Projected coordinates are sometimes headed "long" and "lat" too.
    if crs is None and in_degrees and (np.abs(coordinates) > 360).mean() < 0.25:
        coordinates, crs = on_wgs84(coordinates, frame), "EPSG:4326"
    points = gpd.GeoDataFrame(frame, geometry=_geometry(coordinates), crs=as_crs(crs))
    points.attrs = {key: own for key, own in table.cells.attrs.items() if key in _CARRIED}
    return points


def _geometry(xy: Array) -> Array:
    points = shapely.points(np.nan_to_num(xy))
    points[~np.isfinite(xy).all(axis=1)] = None
    return points


def _single_points(shapes: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    geometry = shapes.geometry.to_numpy()
    kinds = np.where(shapely.is_empty(geometry), -1, shapely.get_type_id(geometry))
    several = kinds == shapely.GeometryType.MULTIPOINT
    if (kinds > 0).any() and not (several | (kinds == 0)).any():
        found = listing(shapes.geom_type.dropna().unique())
        raise ValueError(f"A point pattern must be made of points; got {found}.")
    if not several.any() and not shapely.has_z(geometry).any():
        return shapes
    rows = np.repeat(
        np.arange(len(shapes)), np.where(several, shapely.get_num_geometries(geometry), 1)
    )
    parts = geometry[rows]
    parts[several[rows]] = shapely.get_parts(geometry[several])
    single = shapes.iloc[rows].copy()
    single[shapes.geometry.name] = gpd.array.from_shapely(shapely.force_2d(parts), crs=shapes.crs)
    return single
