"""Layers from xarray objects, which need rioxarray."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from pyproj import CRS

from ..._messages import listing, require_extra
from ..._types import Array
from ...spatial.geometry.crs import as_crs, height_unit
from ...spatial.geometry.grid import Grid
from ...spatial.layers.missing import Nodata
from ...spatial.layers.source import ArraySource, Layer
from ..tables.columns import CoordinateColumns
from .conventions import (
    Axis,
    Coding,
    helper_names,
    is_axis,
    mapped_crs,
    mapping_name,
    north_up_grid,
)
from .files import band_names


def xarray_layers(
    source: Any, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each band of a DataArray, or of each mapped variable of a Dataset."""
    require_extra("xarray", "rioxarray")
    if not hasattr(source, "data_vars"):
        return _array_layers(source, name, nodata, crs)
    attributes = [own.encoding | own.attrs for own in source.variables.values()]
    # As coordinates, grid mappings stay with each variable.
    helpers = helper_names(attributes) | set(map(mapping_name, attributes))
    source = source.set_coords(helpers & set(source.data_vars))
    mapped = [key for key, array in source.data_vars.items() if _sides(array)]
    if not mapped:
        raise ValueError(f"The Dataset has no variable on a regular grid: {listing(source)}.")
    return [
        layer
        for key in mapped
        for layer in _array_layers(source[key], f"{name}_{key}" if name else None, nodata, crs)
    ]


def _sides(array: Any) -> tuple[str, ...]:
    """The dimensions of x and y; none unless it has both."""
    found = [[d for d in array.dims if is_axis(side, d, array[d].attrs)] for side in "xy"]
    if all(found):
        return found[0][0], found[1][0]
    return next(iter(CoordinateColumns().candidates(array.dims)), ())


def _array_layers(
    array: Any, name: str | None, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    if not (sides := _sides(array)):
        raise ValueError(f"A DataArray needs dimensions of x and y; got {listing(array.dims)}.")
    x, y = sides
    array = array.transpose(..., y, x).rio.set_spatial_dims(x, y)
    attributes = array.encoding | array.attrs
    mapping = array.coords.get(mapping_name(attributes))
    stated = None if mapping is None else mapped_crs(mapping.attrs, array[x].attrs)
    crs = stated or as_crs(array.rio.crs) or crs
    bands = array.to_numpy().reshape(-1, *array.shape[-2:])
    if x in array.coords and y in array.coords and min(array.shape[-2:]) > 1:
        # Slicing leaves the stored transform stale.
        across, up = (Axis(side, array[side].to_numpy(), array[side].attrs) for side in sides)
        grid = north_up_grid(across, up, crs, "the DataArray")
        bands = bands[:, ::-1] if up.ascends else bands
    else:
        grid = Grid(tuple(array.rio.transform())[:6], array.shape[-2:], crs)
    described = np.atleast_1d(array.attrs.get("long_name", [])).tolist()
    if len(described) != len(bands):
        labels = array[array.dims[0]].to_numpy()
        described = labels.tolist() if array.ndim == 3 and labels.dtype.kind in "OU" else []
    # rioxarray makes up names such as band_1 where it has none.
    unnamed = array.name is None or str(array.name).startswith("band_")
    stem = described[0] if unnamed and len(described) == 1 else array.name or "layer"
    labels = band_names(described or [None] * len(bands), name, str(stem))
    coding, stored = _coding(array), _stored(bands, array.encoding)
    scales = _per_band(array, "scales", coding.scale)
    offsets = _per_band(array, "offsets", coding.offset)
    for label, values, scale, offset in zip(labels, stored, scales, offsets, strict=True):
        replace(coding, scale=scale, offset=offset).decode(values, label, nodata)
    source, unit = ArraySource(stored, grid), coding.unit or height_unit(array.rio.crs) or ""
    return [(label, Layer(source, n, coding.classes, unit=unit)) for n, label in enumerate(labels)]


def _coding(array: Any) -> Coding:
    encoding = array.encoding
    stored = np.dtype(encoding.get("rasterio_dtype", encoding.get("dtype", array.dtype)))
    coding = Coding.of(encoding | array.attrs, stored)
    if array.rio.nodata is not None:
        coding = replace(coding, missing=(*coding.missing, float(array.rio.nodata)))
    if isinstance(names := array.attrs.get("classes"), str):
        coding = replace(coding, classes={float(c): text for c, text in json.loads(names).items()})
    if str(encoding.get("source")).lower().endswith((".tif", ".tiff")):
        # As when it is read directly: a GeoTIFF only inherits these from what it was made of.
        return replace(coding, valid=Coding.valid)
    low, high = coding.valid
    if "dtype" not in encoding and "source" not in encoding and np.isfinite(coding.valid).any():
        beyond = (array < low) | (array > high)
        if (beyond & ~array.isin(coding.missing)).any():
            # A calculation, such as a change of units, keeps the attributes.
            raise ValueError(
                f"{array.name!r} has values beyond its valid range, {low:g} to {high:g}. Mask "
                "them, or delete that attribute if it no longer holds."
            )
    return coding


def _stored(bands: Array, encoding: dict[str, Any]) -> Array:
    """The numbers as a file held them, since codes and limits are given in those."""
    values = (bands.astype(float) - encoding.get("add_offset", 0)) / encoding.get("scale_factor", 1)
    is_packed = encoding.get("scale_factor", 1) != 1 or encoding.get("add_offset", 0) != 0
    was_whole = np.dtype(encoding.get("rasterio_dtype", encoding.get("dtype"))).kind in "iu"
    if is_packed and was_whole and not (np.abs(values - np.rint(values)) > 0.25).any():
        return np.rint(values)
    return values


def _per_band(array: Any, key: str, common: float) -> Array:
    """rioxarray lists those of all the file's bands, also after some were selected."""
    count = int(np.prod(array.shape[:-2]))
    if key not in array.attrs:
        return np.full(count, common)
    numbers = np.ravel(array["band"]) if "band" in array.coords else np.empty(0)
    listed = np.ravel(array.attrs[key])
    if numbers.dtype.kind in "iu" and len(numbers) == count and numbers.max() <= len(listed):
        return listed[numbers.astype(int) - 1]
    if len(listed) != count:
        raise ValueError(
            f"The DataArray has {len(listed)} {key} for {count} bands. "
            "Open its file with mask_and_scale=True."
        )
    return listed
