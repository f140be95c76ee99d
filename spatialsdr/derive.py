"""New layers from elevation, shapes and other layers. Join them to the rest with ``|``.

Examples
--------
>>> import spatialsdr as sdr
>>> layers = sdr.datasets.load_bei().covariates.select("elevation")
>>> (layers | sdr.derive.terrain(layers)).names
['elevation', 'slope', 'northness', 'eastness', 'convexity']
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ._messages import listing, noting, require_column, require_length, tell
from ._types import Array
from .io.covariates import as_covariates
from .io.paths import is_path
from .io.points import read_points
from .io.tables.columns import CoordinateColumns
from .io.tables.layer_columns import measurements
from .io.vectors import read_shapes
from .spatial.assembly import frame_shapes
from .spatial.geometry.crs import crs_name, metres_in, reproject
from .spatial.geometry.grid import Grid
from .spatial.layers.covariates import Covariates, composed
from .spatial.layers.derived.from_layers import MEASURES, PointwiseSource, TerrainSource
from .spatial.layers.derived.from_shapes import DistanceSource, PolygonSource
from .spatial.layers.derived.interpolated import Interpolated, interpolated
from .spatial.layers.missing import Nodata
from .spatial.layers.source import Layer
from .spatial.sampling.events import point_coordinates

__all__ = ["distance", "inside", "interpolate", "polygon_attribute", "terrain", "transform"]
_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "square": np.square,
    "asinh": np.arcsinh,
}


def terrain(
    elevation: Any, measures: str | Iterable[str] = MEASURES, *, z_factor: float | None = None
) -> Covariates:
    """Slope, northness, eastness and convexity, on the elevation layer's own grid.

    Slope is in degrees. Northness and eastness are the cosine and sine of the direction that
    the slope faces, from true north, and 0 on the flat. Convexity is a cell's height above its
    eight neighbours.

    Parameters
    ----------
    elevation : one layer, or its file
    measures : names
        Which of the four to make.
    z_factor : float, optional
        Metres in a unit of elevation: 0.3048 for feet. By default that of the unit which the file
        states, and otherwise 1. Needed where the CRS is in feet and the file states none.
    """
    name, layer = _numeric_layer(elevation)
    z_factor = _metres_of_height(name, layer) if z_factor is None else z_factor
    source = TerrainSource(layer, require_length("z_factor", z_factor))
    layers = Covariates({name: Layer(source, band) for band, name in enumerate(MEASURES)})
    return layers.select(measures).loaded()


def distance(
    shapes: Any,
    like: Any,
    *,
    name: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
) -> Covariates:
    """Metres to the nearest point, line or polygon, wherever that lies; 0 inside a polygon.

    Parameters
    ----------
    shapes : path, or shapely or geopandas object
    like : Covariates, or their files
        The result is on their finest grid. Without a CRS, distances are in its units.
    name : str, optional
        By default ``distance_to_`` and the file's name.
    layer, crs, encoding : optional
        As in `read_points`.
    """
    table, own_crs, grid = _shapes_and_grid(shapes, like, layer, crs, encoding)
    name = name or (
        f"distance_to_{layer or composed(Path(shapes).stem)}" if is_path(shapes) else "distance"
    )
    return Covariates({name: Layer(DistanceSource(table.geometry.to_numpy(), own_crs, grid))})


def polygon_attribute(
    polygons: Any,
    column: str,
    like: Any,
    *,
    categorical: bool = False,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
) -> Covariates:
    """A column of a polygon file as a layer of that name, missing outside the polygons.

    Text is categorical; pass ``categorical=True`` for numeric class codes. Where polygons
    overlap, the smallest wins. The other options are as in `distance`.
    """
    table, own_crs, grid = _shapes_and_grid(polygons, like, layer, crs, encoding)
    require_column(table, column)
    _require_polygons(table)
    table = table.dropna(subset=column)
    classes: dict[float, str] | None = {} if categorical else None
    values = table[column]
    if not pd.api.types.is_numeric_dtype(values):
        values, names = pd.factorize(values.astype(str).str.strip(), sort=True)
        classes = {float(code): text for code, text in enumerate(names)}
    source = PolygonSource(
        table.geometry.to_numpy(), own_crs, np.asarray(values, dtype=float), grid
    )
    return Covariates({column: Layer(source, classes=classes)})


def inside(
    polygons: Any,
    like: Any,
    *,
    name: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
) -> Covariates:
    """1 in the cells whose centre is in a polygon, such as a reserve, and 0 elsewhere.

    By default it is named ``inside_`` and the file's name. The options are as in `distance`.
    """
    table, own_crs, grid = _shapes_and_grid(polygons, like, layer, crs, encoding)
    _require_polygons(table)
    name = name or (
        f"inside_{layer or composed(Path(polygons).stem)}" if is_path(polygons) else "inside"
    )
    source = PolygonSource(table.geometry.to_numpy(), own_crs, np.ones(len(table)), grid, fill=0)
    return Covariates({name: Layer(source)})


def interpolate(
    samples: Any,
    like: Any,
    *,
    columns: str | Iterable[str] | None = None,
    log: bool | None = None,
    nodata: Nodata = None,
    **reading: Any,
) -> Interpolated:
    """Layers kriged from scattered samples, such as soil cores, with their error in ``.table``.

    Each column gets its own Matérn covariance and nugget, by maximum likelihood. Samples at one
    place are averaged, and an empty cell leaves a sample out of that column alone. The table has
    the leave-one-out ``rmse``, in the column's units, and ``r2``, on the scale that was kriged.
    Both also go into the notes of any scene that uses the layer.

    Parameters
    ----------
    samples : path, DataFrame or GeoDataFrame
    like : Covariates, or their files
        The result is on their finest grid.
    columns : names, optional
        By default every column of numbers but coordinates and IDs.
    log : bool, optional
        Krige the logarithms, so that the layer is a median, still in the column's units. By default
        for amounts with a skewness above 1 that this lessens.
    nodata : optional
        As in `read_covariates`.
    **reading
        The options of `read_points`.
    """
    with noting() as notes:
        table = read_points(samples, **reading)
        xy = point_coordinates(table)
        if np.isnan(xy).all():
            raise ValueError(f"The samples need coordinates; none of {len(xy):,} rows has any.")
        own_crs, grid = frame_shapes(
            shapely.points(xy[~np.isnan(xy[:, 0])]), table.crs, as_covariates(like)
        )
        xy = reproject(xy, own_crs, grid.crs)
        placed = ~np.isnan(xy).any(axis=1)
        if not placed.all():
            tell(f"Left out the samples without a place: rows {listing(table.index[~placed], 5)}.")
        coordinates = CoordinateColumns(reading.get("x"), reading.get("y"))
        values = measurements(
            table[placed],
            columns,
            coordinates,
            decimal=reading.get("decimal"),
            nodata=table.attrs.get("nodata") if nodata is None else nodata,
        )
    return interpolated(xy[placed], values, grid, log, notes)


def transform(
    source: Any, function: str | Callable[[Array], Array], *, name: str | None = None
) -> Covariates:
    """A function of one layer, named like ``log(P)``.

    `function` is "log", "log10", "log1p", "sqrt", "square", "asinh", or any function that works
    on an array cell by cell. A value for which it is undefined is an error, not a missing cell.
    """
    own_name, layer = _numeric_layer(source)
    if not callable(function) and function not in _FUNCTIONS:
        raise ValueError(
            f"function must be callable or one of {listing(_FUNCTIONS)}; got {function!r}."
        )
    label = function if isinstance(function, str) else getattr(function, "__name__", "f")
    name = name or f"{label.replace('<lambda>', 'f')}({own_name})"
    apply = _FUNCTIONS[function] if isinstance(function, str) else function
    return Covariates({name: Layer(PointwiseSource(layer, apply, name))})


def _numeric_layer(source: Any) -> tuple[str, Layer]:
    layers = as_covariates(source)
    if len(layers) != 1 or layers.categorical:
        raise ValueError(
            f"Give one numeric layer, as with .select(name); got {listing(layers.names)}."
        )
    [named] = layers.layers.items()
    return named


def _metres_of_height(name: str, layer: Layer) -> float:
    metres, crs = metres_in(layer.unit), layer.grid.crs
    is_in_feet = crs is not None and "foot" in crs.axis_info[0].unit_name
    if is_in_feet and metres is None and layer.unit is not None:
        raise ValueError(
            f"{name!r} is mapped in feet ({crs_name(crs)}), and does not state the unit of its "
            "heights. Pass z_factor=0.3048 for feet, or z_factor=1 for metres."
        )
    if metres not in (None, 1):
        tell(f"The heights of {name!r} are taken in {layer.unit!r}, as it states.")
    return metres or 1.0


def _require_polygons(table: gpd.GeoDataFrame) -> None:
    if (shapely.get_dimensions(table.geometry.to_numpy()) < 2).any():
        raise ValueError(f"The shapes must be polygons; got {listing(table.geom_type.unique())}.")


def _shapes_and_grid(
    shapes: Any, like: Any, layer: str | None, crs: Any, encoding: str | None
) -> tuple[gpd.GeoDataFrame, CRS | None, Grid]:
    table = read_shapes(shapes, layer=layer, crs=crs, encoding=encoding)
    table = table[~(table.geometry.isna() | table.geometry.is_empty)]
    if table.empty:
        raise ValueError("There are no shapes to make a layer from.")
    table = table.set_geometry(table.geometry.force_2d())
    return table, *frame_shapes(table.geometry.to_numpy(), table.crs, as_covariates(like))
