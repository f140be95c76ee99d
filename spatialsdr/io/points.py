"""Point patterns from files, tables and arrays."""

import re
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from .._messages import listing, noting
from .._types import Array
from ..spatial.geometry.crs import as_crs
from ..spatial.layers.covariates import checked_coordinates
from .paths import existing, is_path, kind_of
from .tables.columns import CoordinateColumns
from .tables.files import TableOptions, chosen, is_table, read_tables, typed_table
from .tables.numbers import RawTable
from .tables.r_objects import R_KINDS, r_objects
from .vectors import is_geoparquet, read_shapes

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def read_points(
    source: Any,
    *,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    layer: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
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
        The CRS of an input that has none. Columns named as lon/lat default to EPSG:4326.
    layer : str, optional
        The layer, sheet, R object or zipped file to read, where there are several.
    decimal : {".", ","}, optional
        The decimal mark. Needed only where numbers such as 1,234 leave it open.
    encoding : str, optional
        The encoding of a text file, shapefile or R file that does not state its own.

    Examples
    --------
    >>> trees = read_points(pd.DataFrame({"GX": [1.5, 8.0], "GY": [2.0, 3.0], "sp": ["a", "b"]}))
    >>> trees.geometry.x.tolist(), trees["sp"].tolist()
    ([1.5, 8.0], ['a', 'b'])
    """
    options = TableOptions(CoordinateColumns(x, y), layer, decimal, encoding)
    with noting() as notes:
        points = _read(source, options, crs)
    if notes:
        points.attrs["notes"] = notes
    return points


def _read(source: Any, options: TableOptions, crs: Any) -> gpd.GeoDataFrame:
    x, layer = options.columns.x, options.part
    if is_path(source) and kind_of(path := existing(source)) in R_KINDS:
        source = _r_points(path, options)
    elif is_path(source) and is_table(path) and not is_geoparquet(path):
        return _from_table(_only(read_tables(path, options), path), options.columns, crs)
    if is_path(source) or isinstance(source, gpd.GeoDataFrame | gpd.GeoSeries | shapely.Geometry):
        shapes = read_shapes(
            source, layer=layer, crs=crs if x is None else None, encoding=options.encoding
        )
        if x is None:
            return _single_points(shapes)
        source = pd.DataFrame(shapes.drop(columns=shapes.geometry.name))
    if isinstance(source, pd.DataFrame):
        points = _from_table(typed_table(source, "The table", options), options.columns, crs)
        if "window" in source.attrs:
            points.attrs["window"] = source.attrs["window"]
        return points
    return gpd.GeoDataFrame(geometry=_geometry(checked_coordinates(source)), crs=as_crs(crs))


def _only(parts: dict[str, Any], path: Path) -> Any:
    if len(parts) > 1:
        raise ValueError(f"{path.name} has points in {listing(parts)}. Choose one with layer=.")
    [part] = parts.values()
    return part


def _r_points(path: Path, options: TableOptions) -> pd.DataFrame:
    objects = r_objects(path, options.encoding)
    frames = {name: frame for name, frame in objects.items() if isinstance(frame, pd.DataFrame)}
    found = {
        name: frame
        for name in chosen(list(frames), options.part, path)
        if isinstance(frame := frames[name], gpd.GeoDataFrame) or options.columns.candidates(frame)
    }
    if not found:
        raise options.columns.absent([c for frame in frames.values() for c in frame], path.name)
    return _only(found, path).rename(columns=str).reset_index(drop=True)


def _from_table(table: RawTable, columns: CoordinateColumns, crs: Any) -> gpd.GeoDataFrame:
    pair = columns.pair(list(table.cells.columns), table.where)
    coordinates, in_degrees = table.coordinates(pair)
    xy = dict(zip(pair, coordinates.T.copy(), strict=True))
    coordinates[_total_rows(table.cells, coordinates)] = np.nan
    placed = np.asarray(np.isfinite(coordinates).all(axis=1))
    frame = pd.DataFrame(
        {
            name: xy[name] if name in xy else table.typed(name, placed)
            for name in table.cells.columns
        },
        index=table.cells.index,
    ).rename(columns={"geometry": "geometry_original"})
    # Projected coordinates are sometimes headed "long" and "lat" too.
    if crs is None and in_degrees and (np.abs(coordinates) > 360).mean() < 0.25:
        crs = "EPSG:4326"
    return gpd.GeoDataFrame(frame, geometry=_geometry(coordinates), crs=as_crs(crs))


def _total_rows(cells: pd.DataFrame, xy: Array) -> list[int]:
    """Rows at the foot that say they are totals or means, and are: they are not places."""
    foot = range(max(len(cells) - 3, 2), len(cells))
    labelled = [row for row in foot if any(_TOTAL.fullmatch(str(c)) for c in cells.iloc[row])]
    if not labelled:
        return []
    body = xy[: labelled[0]]
    total = np.nansum(body, axis=0)
    figures = total, total / np.maximum(np.isfinite(body).sum(axis=0), 1)
    return [row for row in labelled if np.isclose(figures, xy[row], rtol=1e-3).all(axis=1).any()]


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
