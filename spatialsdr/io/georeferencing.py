"""A plot's points, shapes and layers, put on the map by its surveyed posts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from .._messages import listing, tell
from .._types import Array
from ..spatial.geometry.crs import as_crs, crs_name, reproject
from ..spatial.geometry.placement import Placement
from ..spatial.layers.covariates import Covariates
from ..spatial.layers.source import MovedSource, with_notes
from ..spatial.sampling.events import point_coordinates
from .covariates import is_layer_source, read_covariates
from .paths import existing, is_path
from .points import read_points
from .tables.columns import CoordinateColumns, NoTableError, are_degrees, plain_name
from .tables.files import TableOptions, is_table, read_tables, typed_table
from .tables.gridded import NotAGridError
from .vectors import is_geoparquet, read_shapes, read_window

_PLOT_X = ("gx", "px", "x")
_OPTIONS_OF_LAYERS = {"categorical", "columns", "sheet", "anchor", "cell_size"}


def georeference(
    thing: Any,
    corners: Any,
    crs: Any,
    *,
    corners_crs: Any = None,
    mirrored: bool = False,
    **reading: Any,
) -> Any:
    """Move points, shapes or layers from a plot's own metres onto the map.

    The plot is turned, shifted and scaled to fit its surveyed posts by least squares, and keeps its
    shape. No cell is resampled. A warning, which a scene keeps in its notes, gives the misfit.

    Parameters
    ----------
    thing : points, shapes, layers or (xmin, ymin, xmax, ymax), or their files
        Without a CRS. Layers come back as Covariates, and the rest as a GeoDataFrame. A table in
        a file is layers if it fills a regular grid; a DataFrame is points.
    corners : {(plot x, plot y): (map x, map y)}, rows of those four numbers, a table or its file
        Two or more posts. A table has gx/gy, PX/PY or x/y for the plot, and lon/lat,
        easting/northing or a geometry for the map.
    crs
        The CRS of the result, and of the posts unless they are evidently lon/lat.
    corners_crs : optional
        The CRS of the posts, where that is another.
    mirrored : bool
        The plot's y axis lies clockwise of its x axis, as when x runs north and y east.
    **reading
        The options of `read_points` or `read_covariates`, of which ``decimal`` and ``encoding``
        serve the file of posts too. One that only layers have makes any table layers.

    Examples
    --------
    >>> posts = {(0, 0): (500_000, 1_000_000), (100, 0): (500_080, 1_000_060)}
    >>> georeference([[0, 50]], posts, "EPSG:32617").get_coordinates().round(2).values.tolist()
    [[499970.0, 1000040.0]]
    """
    if (target := as_crs(crs)) is None:
        raise ValueError(f"crs must be a CRS on the Earth, such as 'EPSG:32617'; got {crs!r}.")
    thing = _read(thing, reading)
    if (own := as_crs(thing.crs)) is not None:
        raise ValueError(f"Only plot metres, with no CRS, can be placed; got {crs_name(own)}.")
    plot, posts, source = _posts(corners, reading)
    source = as_crs(corners_crs) or source or _evident_crs(plot, posts, target)
    placement = Placement.of(plot, reproject(posts, source, target), target, mirrored=mirrored)
    tell(placement.note)
    return (_layers if isinstance(thing, Covariates) else _shapes)(thing, placement)


def _read(thing: Any, reading: dict[str, Any]) -> Covariates | gpd.GeoDataFrame:
    if reading.keys() & _OPTIONS_OF_LAYERS or is_layer_source(thing):
        return read_covariates(thing, **reading)
    if isinstance(thing, Covariates):
        return thing
    if is_path(thing) and is_table(path := existing(thing)) and not is_geoparquet(path):
        with suppress(NotAGridError, NoTableError):
            if "layer" not in reading:
                return read_covariates(thing, **reading)
        return read_points(thing, **reading)
    is_shapes = isinstance(thing, gpd.GeoDataFrame | gpd.GeoSeries | shapely.Geometry)
    if is_path(thing) or is_shapes:
        if reading.keys() - {"layer", "encoding", "decimal"}:
            return read_points(thing, **reading)
        return read_shapes(thing, layer=reading.get("layer"), encoding=reading.get("encoding"))
    if not isinstance(thing, pd.DataFrame | np.ndarray | list | tuple):
        raise TypeError(
            "Give points, shapes or layers, as from read_points or read_covariates; "
            f"got {thing!r:.80}."
        )
    if np.shape(thing) == (4,):
        return read_shapes(read_window(thing).outline)
    return read_points(thing, **reading)


def _layers(covariates: Covariates, placement: Placement) -> Covariates:
    layers = covariates.layers
    sources = {
        own.source: MovedSource(own.source, placement.grid(own.grid)) for own in layers.values()
    }
    moved = {name: replace(layer, source=sources[layer.source]) for name, layer in layers.items()}
    return Covariates(with_notes(moved, [placement.note]))


def _shapes(table: gpd.GeoDataFrame, placement: Placement) -> gpd.GeoDataFrame:
    moved = table.set_crs(placement.crs, allow_override=True)
    shapes = shapely.transform(table.geometry.to_numpy(), placement)
    moved[table.geometry.name] = gpd.array.from_shapely(shapes, crs=placement.crs)
    moved.attrs["notes"] = [*table.attrs.get("notes", ()), placement.note]
    if "window" in table.attrs:
        window = shapely.from_wkt(table.attrs["window"])
        moved.attrs["window"] = shapely.transform(window, placement).wkt
    return moved


def _evident_crs(plot: Array, posts: Array, target: CRS) -> CRS | None:
    """Posts that span far fewer units than the plot has metres are in degrees."""
    is_small = np.ptp(posts, axis=0).max() < np.ptp(plot, axis=0).max() / 1000
    return (
        as_crs(4326) if is_small and np.abs(posts).max() <= 360 and target.is_projected else target
    )


def _posts(corners: Any, reading: dict[str, Any]) -> tuple[Array, Array, CRS | None]:
    """Where the posts are on the plot and on the map, and the CRS if they state one."""
    crs = None
    if is_path(corners) or isinstance(corners, pd.DataFrame):
        corners, crs = _from_table(corners, reading)
    try:
        rows = np.array(list(corners.items()) if isinstance(corners, Mapping) else corners, float)
        rows = rows.reshape(len(rows), 4)
    except (TypeError, ValueError):
        raise ValueError(
            "corners must give each post on the plot and on the map, as in "
            f"{{(0, 0): (625774, 1011776), ...}}; got {corners!r:.80}."
        ) from None
    if not np.isfinite(rows).all():
        raise ValueError(f"Every post needs four coordinates; got {rows.tolist()!r:.200}.")
    if (count := len(np.unique(rows[:, :2], axis=0))) < 2:
        raise ValueError(f"Placing a plot needs two posts or more; got {count}.")
    return rows[:, :2], rows[:, 2:], crs


def _from_table(source: Any, reading: dict[str, Any]) -> tuple[Array, CRS | None]:
    columns = CoordinateColumns(optional=True)
    options = TableOptions(columns, None, reading.get("decimal"), reading.get("encoding"))
    if is_path(source) and is_table(path := existing(source)) and not is_geoparquet(path):
        tables = read_tables(path, options).values()
        table = max(tables, key=lambda table: len(columns.candidates(table.cells)))
        source = table.cells
    else:
        source = read_points(source) if is_path(source) else source
        table = typed_table(pd.DataFrame(source), "The table of posts", options)
    pairs = columns.candidates(table.cells)
    on_plot = [pair for x in _PLOT_X for pair in pairs if plain_name(pair[0]) == x]
    if on_plot and isinstance(source, gpd.GeoDataFrame):
        places = table.coordinates(on_plot[0])[0], point_coordinates(source)
        return np.hstack(places), as_crs(source.crs)
    if not on_plot or len(pairs) < 2:
        raise ValueError(
            "The posts need gx/gy, PX/PY or x/y for the plot, and lon/lat or easting/northing for "
            f"the map; the columns are {listing(table.cells)}."
        )
    pairs.remove(on_plot[0])
    # Lon/lat, unlike eastings, leave no doubt about the zone.
    posts, in_degrees = table.coordinates(max(pairs, key=lambda pair: are_degrees(*pair)))
    return np.hstack([table.coordinates(on_plot[0])[0], posts]), as_crs(
        4326 if in_degrees else None
    )
