"""Shapes from vector files and from shapely and geopandas objects."""

import zipfile
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from .._messages import extent, listing
from ..spatial.geometry.crs import as_crs, crs_name, is_geographic, same_crs
from ..spatial.geometry.window import Window, as_area, checked_bounds, rectangle
from ..spatial.layers.overlay import could_be_degrees
from .paths import existing, gdal_path, is_path, kind_of, reading
from .tables.delimited import tell_of_guessed_encoding
from .tables.files import chosen
from .tables.numbers import trimmed
from .tables.r_objects import R_KINDS, r_objects

_ZIPPED_KINDS = {".shp", ".gpkg", ".geojson"}


def read_shapes(
    source: Any, *, layer: str | int | None = None, crs: Any = None, encoding: str | None = None
) -> gpd.GeoDataFrame:
    """Any vector input as a GeoDataFrame. `crs` is for an input that has none."""
    if is_path(source):
        shapes = _read_file(existing(source), layer, as_crs(crs), encoding)
    elif isinstance(source, gpd.GeoDataFrame):
        shapes = source.copy()
    elif isinstance(source, gpd.GeoSeries):
        shapes = gpd.GeoDataFrame(geometry=source.rename("geometry"))
    elif all(isinstance(shape, BaseGeometry) for shape in np.atleast_1d(source)):
        shapes = gpd.GeoDataFrame(geometry=list(np.atleast_1d(source)))
    else:
        raise TypeError(
            f"Shapes must be a path, or shapely or geopandas objects; got {source!r:.80}."
        )
    for name in shapes.columns[~shapes.columns.duplicated(keep=False)]:
        shapes[name] = trimmed(shapes[name])
    own, stated = as_crs(shapes.crs), as_crs(crs)
    if own is not None and stated is not None and not same_crs(own, stated):
        raise ValueError(f"crs={crs_name(stated)} was given for shapes in {crs_name(own)}.")
    return shapes.set_crs(own or stated, allow_override=True)


def read_window(source: Any, *, layer: str | int | None = None) -> Window:
    """A window as one valid area, and its CRS if it has one."""
    if isinstance(source, tuple | list | np.ndarray) and np.asarray(source).dtype.kind in "iuf":
        return Window(rectangle(checked_bounds(source)))
    shapes = read_shapes(
        _read_file(existing(source), layer, is_window=True) if is_path(source) else source
    )
    return Window(as_area(shapes.geometry.to_numpy()), as_crs(shapes.crs), is_path(source))


def is_geoparquet(path: Path) -> bool:
    if kind_of(path) not in (".parquet", ".geoparquet"):
        return False
    from pyarrow.parquet import read_schema

    with reading(path, "Parquet", ValueError, OSError):
        return b"geo" in (read_schema(path).metadata or {})


def _choose(path: Path, kinds: dict[str, str], layer: str | int | None, is_window: bool) -> str:
    """The layer that was asked for, or the only one that will do. `kinds` are geometry types."""
    names = list(kinds)
    if not names:
        raise ValueError(f"{path.name} has no geometry.")
    if layer is not None:
        return chosen(names, layer, path)[0]
    if is_window:
        areas = [name for name in names if "Polygon" in kinds[name] or kinds[name] == "Unknown"]
        names = areas or names
    if len(names) > 1:
        how = "a scene's window_layer=, or give its shapes as the window" if is_window else "layer="
        raise ValueError(f"{path.name} has layers {listing(names)}. Choose one with {how}.")
    return names[0]


def _r_shapes(path: Path, encoding: str | None) -> dict[str, gpd.GeoDataFrame]:
    """The file's sf objects, and the windows of its spatstat ones."""
    found = {}
    for name, member in r_objects(path, encoding).items():
        if isinstance(member, gpd.GeoDataFrame):
            found[name] = member
        elif isinstance(member, gpd.array.GeometryArray):
            found[name] = gpd.GeoDataFrame(geometry=member)
        elif isinstance(member, BaseGeometry):
            found[name] = gpd.GeoDataFrame(geometry=[member])
        elif isinstance(member, pd.DataFrame) and "window" in member.attrs:
            found[name] = gpd.GeoDataFrame(geometry=[shapely.from_wkt(member.attrs["window"])])
    return found


def _gdal_layers(path: Path) -> dict[str, tuple[str, str, str]]:
    """The dataset, name and geometry type of each layer, in any folder of a zip too."""
    members = []
    if kind_of(path) == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [
                name
                for name in archive.namelist()
                if kind_of(Path(name)) in _ZIPPED_KINDS and not name.startswith("__MACOSX")
            ]
    layers: dict[str, tuple[str, str, str]] = {}
    for member in members or [""]:
        dataset = f"/vsizip/{path.as_posix()}/{member}" if member else gdal_path(path)
        for name, kind in gpd.list_layers(dataset).dropna().to_numpy():
            layers[f"{member}/{name}" if name in layers else name] = dataset, name, kind
    return layers


def _is_ascii(shapes: gpd.GeoDataFrame) -> bool:
    text = shapes.select_dtypes(["object", "string"]).to_numpy().ravel()
    return all(str(cell).isascii() for cell in (*shapes.columns, *text))


def _read_file(
    path: Path,
    layer: str | int | None,
    crs: CRS | None = None,
    encoding: str | None = None,
    *,
    is_window: bool = False,
) -> gpd.GeoDataFrame:
    if is_geoparquet(path):
        return gpd.read_parquet(path)
    if kind_of(path) in R_KINDS:
        found = _r_shapes(path, encoding)
        kinds = {name: str(set(shapes.geom_type)) for name, shapes in found.items()}
        return found[_choose(path, kinds, layer, is_window)]
    from pyogrio import read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    faults = DataSourceError, DataLayerError, zipfile.BadZipFile, UnicodeError, LookupError
    with reading(path, "a vector file", *faults):
        layers = _gdal_layers(path)
        kinds = {name: kind for name, (_, _, kind) in layers.items()}
        dataset, name, _ = layers[_choose(path, kinds, layer, is_window)]
        # Of GDAL's formats only shapefiles leave the encoding open.
        is_shapefile = kind_of(Path(dataset)) == ".shp" or path.is_dir()
        shapes = gpd.read_file(
            dataset,
            layer=name,
            encoding=encoding if is_shapefile else None,
            columns=[] if is_window else None,
        )
        if is_shapefile and encoding is None and not _is_ascii(shapes):
            taken = read_info(dataset, layer=name)["encoding"]
            if taken != "UTF-8":
                tell_of_guessed_encoding(path.name, taken)
    bounds = tuple(shapes.total_bounds)
    beyond_degrees = np.isfinite(bounds).all() and not could_be_degrees(bounds)
    if is_geographic(shapes.crs) and kind_of(path) in (".geojson", ".json"):
        # GDAL calls any GeoJSON without a CRS lon/lat, even one in plot metres.
        if beyond_degrees or crs is not None:
            return shapes.set_crs(None, allow_override=True)
    elif is_geographic(shapes.crs) and max(np.abs(shapes.bounds).median()) > 360:
        raise ValueError(f"{path.name} says it is in lon/lat, but spans {extent(bounds)}.")
    return shapes
