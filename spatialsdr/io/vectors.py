"""Shapes from vector files and from shapely and geopandas objects."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from .._messages import extent, listing
from ..spatial.geometry.crs import as_crs, crs_name, is_geographic, same_crs
from ..spatial.geometry.window import Window, as_area, checked_bounds, rectangle
from ..spatial.layers.overlay import could_be_degrees
from .paths import existing, is_path, kind_of, reading


def read_shapes(
    source: Any, *, layer: str | int | None = None, crs: Any = None
) -> gpd.GeoDataFrame:
    """Any vector input as a GeoDataFrame. `crs` is for an input that has none."""
    if is_path(source):
        shapes = _read_file(existing(source), layer, as_crs(crs))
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
    own, stated = as_crs(shapes.crs), as_crs(crs)
    if own is not None and stated is not None and not same_crs(own, stated):
        raise ValueError(f"crs={crs_name(stated)} was given for shapes in {crs_name(own)}.")
    return shapes.set_crs(own or stated, allow_override=True)


def read_window(source: Any, *, layer: str | int | None = None) -> Window:
    """A window as one valid area, and its CRS if it has one."""
    if isinstance(source, tuple | list | np.ndarray) and np.asarray(source).dtype.kind in "iuf":
        return Window(rectangle(checked_bounds(source)))
    shapes = read_shapes(source, layer=layer)
    return Window(as_area(shapes.geometry.to_numpy()), as_crs(shapes.crs), is_path(source))


def is_geoparquet(path: Path) -> bool:
    if kind_of(path) not in (".parquet", ".geoparquet"):
        return False
    from pyarrow.parquet import read_schema

    with reading(path, "Parquet", ValueError, OSError):
        return b"geo" in (read_schema(path).metadata or {})


def _read_file(path: Path, layer: str | int | None, crs: CRS | None) -> gpd.GeoDataFrame:
    if is_geoparquet(path):
        return gpd.read_parquet(path)
    from pyogrio.errors import DataLayerError, DataSourceError

    with reading(path, "a vector file", DataSourceError, DataLayerError):
        if layer is None:
            names = gpd.list_layers(path).dropna(subset="geometry_type")["name"].tolist()
            if len(names) > 1:
                raise ValueError(
                    f"{path.name} has layers {listing(names)}. Choose one with layer=."
                )
            layer = names[0] if names else None
        shapes = gpd.read_file(path, layer=layer)
    if not isinstance(shapes, gpd.GeoDataFrame):
        raise ValueError(f"{path.name} has no geometry.")
    bounds = tuple(shapes.total_bounds)
    beyond_degrees = np.isfinite(bounds).all() and not could_be_degrees(bounds)
    if is_geographic(shapes.crs) and kind_of(path) in (".geojson", ".json"):
        # GDAL calls any GeoJSON without a CRS lon/lat, even one in plot metres.
        if beyond_degrees or crs is not None:
            return shapes.set_crs(None, allow_override=True)
    elif is_geographic(shapes.crs) and max(np.abs(shapes.bounds).median()) > 360:
        raise ValueError(f"{path.name} says it is in lon/lat, but spans {extent(bounds)}.")
    return shapes
