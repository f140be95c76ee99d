"""NetCDF variables as layers. GDAL takes the last two dimensions for y and x, whatever they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pyproj import CRS
from rasterio.io import DatasetReader

from ..._messages import listing
from ..._types import Array
from ...spatial.geometry.crs import as_crs
from ...spatial.geometry.grid import Grid
from ...spatial.layers.missing import Nodata
from ...spatial.layers.overlay import could_be_degrees
from ...spatial.layers.source import ArraySource, Layer
from .files import band_names, dataset_layers, opened

# What the name, units, standard name or axis of a coordinate may be, by the CF conventions.
_X = ("lon", "longitude", "degrees_east", "degree_east", "x", "projection_x_coordinate", "easting")
_Y = (
    "lat",
    "latitude",
    "degrees_north",
    "degree_north",
    "y",
    "projection_y_coordinate",
    "northing",
)
_IN_DEGREES = 4
Axis = tuple[str, Array, bool]


def netcdf_layers(
    path: Path, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each mapped variable, or for each of its times or depths."""
    with opened(path) as dataset:
        if dataset.count:
            return _variable_layers(dataset, path, name, path.stem, nodata, crs)
        variables = [part.rsplit(":", 1)[-1] for part in dataset.subdatasets]
    found, helpers = {}, set[str]()
    for variable in variables:
        with opened(path, variable) as dataset:
            for key, value in dataset.tags().items():
                if key.endswith(("#bounds", "#coordinates")):
                    helpers.update(value.split())
            if not dataset.transform.is_identity or len(_axes(dataset, path)) == 2:
                stem = variable.strip("/").replace("/", "_")
                found[variable] = f"{name}_{stem}" if name else stem
    layers = []
    for variable in (variable for variable in found if variable not in helpers):
        with opened(path, variable) as dataset:
            layers += _variable_layers(dataset, path, found[variable], "", nodata, crs, variable)
    if not layers:
        raise ValueError(f"{path.name} has no variable on a regular grid: {listing(variables)}.")
    return layers


def _variable_layers(
    dataset: DatasetReader,
    path: Path,
    name: str | None,
    stem: str,
    nodata: Nodata,
    crs: CRS | None,
    variable: str | None = None,
) -> list[tuple[str, Layer]]:
    axes = _axes(dataset, path)
    if len(axes) < 2:
        return dataset_layers(dataset, path, name or stem, nodata, crs, variable=variable)
    (_, x, in_degrees), (_, y, _) = axes
    if in_degrees and could_be_degrees((x.min(), y.min(), x.max(), y.max())):
        crs = crs or as_crs(4326)
    sizes, y_at, x_at = _order(dataset, path, *axes)
    if (y_at, x_at) == (len(sizes) - 2, len(sizes) - 1) and not dataset.transform.is_identity:
        return dataset_layers(dataset, path, name or stem, nodata, crs, variable=variable)
    # Read as stored, and then put in order.
    stored = {"GDAL_NETCDF_BOTTOMUP": "NO"}
    [(_, first), *_] = dataset_layers(
        dataset, path, name or stem, nodata, crs, variable=variable, settings=stored
    )
    cube = first.source.read(range(dataset.count), first.grid.whole).reshape(sizes)
    bands = np.moveaxis(cube, (y_at, x_at), (-2, -1)).reshape(-1, len(y), len(x))
    if y[0] < y[-1]:
        bands, y = bands[:, ::-1], y[::-1]
    source = ArraySource(bands, Grid.from_centres(x, y, first.grid.crs))
    names = band_names([None] * len(bands), name, stem)
    return [(label, replace(first, source=source, band=band)) for band, label in enumerate(names)]


def _axes(dataset: DatasetReader, path: Path) -> list[Axis]:
    """The name and values of the x and the y coordinate, and whether they are degrees."""
    words: dict[str, set[str]] = {}
    for key, value in dataset.tags().items():
        owner, _, attribute = key.partition("#")
        if attribute in ("units", "standard_name", "axis") and owner != "NC_GLOBAL":
            words.setdefault(owner, {owner.lower()}).add(value.lower())
    words.pop(dataset.tags(1).get("NETCDF_VARNAME", ""), None)
    axes = []
    for known in (_X, _Y):
        # A coordinate without attributes is not listed, and can only be asked for by name.
        for name in [name for name in words if words[name] & set(known)] or known:
            try:
                with opened(path, name) as coordinate:
                    values = coordinate.read(1, out_dtype=float)[0]
                    is_axis = coordinate.height == 1
            except ValueError:
                continue
            if is_axis:
                in_degrees = bool(words.get(name, {name}) & set(known[:_IN_DEGREES]))
                axes.append((name, values, in_degrees))
                break
    return axes


def _order(dataset: DatasetReader, path: Path, x: Axis, y: Axis) -> tuple[list[int], int, int]:
    """The sizes of the stored dimensions, and the places of y and x among them."""
    tags = dataset.tags()
    extra = [name for name in tags.get("NETCDF_DIM_EXTRA", "").strip("{}").split(",") if name]
    sizes = [int(tags[f"NETCDF_DIM_{name}_DEF"].strip("{}").split(",")[0]) for name in extra]
    sizes += dataset.shape
    fitting = [
        [extra.index(name)]
        if name in extra
        else [at for at in (len(extra), len(extra) + 1) if sizes[at] == len(values)]
        for name, values, _ in (y, x)
    ]
    orders = [(row, column) for row in fitting[0] for column in fitting[1] if row != column]
    if len(orders) == 2 and not dataset.transform.is_identity and not {x[0], y[0]} & {*extra}:
        # On a square, GDAL's columns show which coordinate it took for x. If the two are the
        # same, it leaves the rows unturned when it has seen that they are swapped.
        first = dataset.transform.c + dataset.transform.a / 2
        from_y, from_x = abs(first - y[1][0]), abs(first - x[1][0])
        is_swapped = from_y < from_x if from_y != from_x else dataset.transform.e > 0
        orders = [orders[int(is_swapped)]]
    if len(orders) != 1:
        raise ValueError(
            f"{path.name} does not show which of its dimensions are {x[0]!r} and {y[0]!r}. "
            "Pass xarray.open_dataset(file) in place of the file."
        )
    return sizes, *orders[0]
