"""NetCDF variables as layers. GDAL takes the last two dimensions for y and x, whatever they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pyproj import CRS
from rasterio.io import DatasetReader

from ..._messages import listing
from ...spatial.geometry.crs import as_crs
from ...spatial.layers.missing import Nodata
from ...spatial.layers.source import ArraySource, Layer
from .conventions import (
    Attributes,
    Axis,
    helper_names,
    is_axis,
    mapped_crs,
    mapping_name,
    north_up_grid,
)
from .files import band_names, dataset_layers, opened, typed_tags

_USUAL_NAMES = {
    "x": ("lon", "longitude", "x", "easting"),
    "y": ("lat", "latitude", "y", "northing"),
}


def netcdf_layers(
    path: Path, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each mapped variable, or for each of its times or depths."""
    with opened(path) as dataset:
        if dataset.count:
            return _variable_layers(dataset, path, name or path.stem, nodata, crs)
        variables = [part.rsplit(":", 1)[-1] for part in dataset.subdatasets]
    found, helpers = {}, set[str]()
    for variable in variables:
        with opened(path, variable) as dataset:
            helpers |= helper_names(_attributes(dataset).values())
            if not dataset.transform.is_identity or len(_axes(dataset, path)) == 2:
                stem = variable.strip("/").replace("/", "_")
                found[variable] = f"{name}_{stem}" if name else stem
    layers = []
    for variable in (variable for variable in found if variable not in helpers):
        with opened(path, variable) as dataset:
            layers += _variable_layers(dataset, path, found[variable], nodata, crs, variable)
    if not layers:
        raise ValueError(f"{path.name} has no variable on a regular grid: {listing(variables)}.")
    return layers


def _variable_layers(
    dataset: DatasetReader,
    path: Path,
    name: str,
    nodata: Nodata,
    crs: CRS | None,
    variable: str | None = None,
) -> list[tuple[str, Layer]]:
    axes = _axes(dataset, path)
    if len(axes) < 2 or min(len(axis.centres) for axis in axes) < 2:
        return dataset_layers(dataset, path, name, nodata, crs, variable=variable)
    x, y = axes
    mapping = _attributes(dataset).get(mapping_name(dataset.tags(1)), {})
    crs = mapped_crs(mapping, x.attributes) or as_crs(dataset.crs) or crs
    grid = north_up_grid(x, y, crs, path.name)
    sizes, y_at, x_at = _order(dataset, path, x, y)
    is_in_order = (y_at, x_at) == (len(sizes) - 2, len(sizes) - 1)
    layers = dataset_layers(
        dataset,
        path,
        name,
        nodata,
        crs,
        variable=variable,
        grid=grid if is_in_order else replace(grid, shape=dataset.shape),
        settings={"GDAL_NETCDF_BOTTOMUP": "YES" if is_in_order and y.ascends else "NO"},
    )
    if is_in_order:
        return layers
    # Read as stored, and then put in order.
    first = layers[0][1]
    cube = first.source.read(range(dataset.count), first.grid.whole).reshape(sizes)
    bands = np.moveaxis(cube, (y_at, x_at), (-2, -1)).reshape(-1, *grid.shape)
    source = ArraySource(bands[:, ::-1] if y.ascends else bands, grid)
    names = band_names([None] * len(bands), name, "")
    return [(label, replace(first, source=source, band=band)) for band, label in enumerate(names)]


def _attributes(dataset: DatasetReader) -> dict[str, Attributes]:
    """Those of the variable, of its coordinates and of its grid mapping."""
    found: dict[str, dict] = {}
    for key, value in typed_tags(dataset.tags()).items():
        owner, _, attribute = key.partition("#")
        if attribute and owner != "NC_GLOBAL":
            found.setdefault(owner, {})[attribute] = value
    return dict(found)


def _axes(dataset: DatasetReader, path: Path) -> list[Axis]:
    """The x and the y coordinate, as far as the variable has them."""
    listed, axes = _attributes(dataset), []
    listed.pop(dataset.tags(1).get("NETCDF_VARNAME", ""), None)
    for side, usual in _USUAL_NAMES.items():
        for name in [name for name in listed if is_axis(side, name, listed[name])] or usual:
            try:
                with opened(path, name) as coordinate:
                    # One without attributes is never listed; another is, if it is the variable's.
                    own = _attributes(coordinate).get(name, {})
                    if (name in listed or not own) and coordinate.height == 1:
                        stored = coordinate.read(1, out_dtype=float)[0]
                        centres = stored * coordinate.scales[0] + coordinate.offsets[0]
                        axes.append(Axis(name, centres, own))
                        break
            except ValueError:
                continue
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
    if len(orders) == 2 and not dataset.transform.is_identity and not {x.name, y.name} & {*extra}:
        # On a square, GDAL's columns show which coordinate it took for x. If the two are the
        # same, it leaves the rows unturned when it has seen that they are swapped.
        first = dataset.transform.c + dataset.transform.a / 2
        from_y, from_x = abs(first - y.centres[0]), abs(first - x.centres[0])
        is_swapped = from_y < from_x if from_y != from_x else dataset.transform.e > 0
        orders = [orders[int(is_swapped)]]
    if len(orders) != 1:
        raise ValueError(
            f"{path.name} does not show which of its dimensions are {x.name!r} and {y.name!r}. "
            "Pass xarray.open_dataset(file) in place of the file."
        )
    return sizes, *orders[0]
