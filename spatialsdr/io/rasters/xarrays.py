"""Layers from xarray objects, which need rioxarray."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from pyproj import CRS

from ..._messages import require_extra
from ..._types import Array
from ...spatial.geometry.crs import as_crs
from ...spatial.geometry.grid import Grid
from ...spatial.layers.covariates import array_layer
from ...spatial.layers.missing import Nodata, blank_missing, nodata_for
from ...spatial.layers.source import Layer
from ..tables.columns import CoordinateColumns, are_degrees
from .class_names import from_flags
from .files import band_names


def is_xarray(source: Any) -> bool:
    return type(source).__module__.startswith("xarray.")


def xarray_layers(
    source: Any, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each band of a DataArray, or of each variable of a Dataset."""
    require_extra("xarray", "rioxarray")
    if hasattr(source, "data_vars"):
        edges = {axis.attrs.get("bounds") for axis in source.coords.values()}
        return [
            layer
            for key, array in source.data_vars.items()
            if array.ndim >= 2 and key not in edges
            for layer in xarray_layers(
                array, f"{name}_{key}" if name else None, nodata=nodata, crs=crs
            )
        ]
    x, y = CoordinateColumns().pair(source.dims, "The DataArray")
    array = source.transpose(..., y, x).rio.set_spatial_dims(x, y)
    crs = as_crs(array.rio.crs) or crs or as_crs("EPSG:4326" if are_degrees(x, y) else None)
    grid = Grid(_transform(array, x, y), array.shape[-2:], crs)
    bands = array.to_numpy().reshape(-1, *grid.shape)
    described = np.atleast_1d(array.attrs.get("long_name", [])).tolist()
    if len(described) != len(bands):
        labels = array[array.dims[0]].to_numpy()
        described = labels.tolist() if array.ndim == 3 and labels.dtype.kind in "OU" else []
    # rioxarray makes up names such as band_1 where it has none.
    unnamed = array.name is None or str(array.name).startswith("band_")
    stem = described[0] if unnamed and len(described) == 1 else array.name or "layer"
    layers, classes = [], from_flags(array.attrs)
    if isinstance(array.attrs.get("classes"), str):
        classes = {float(code): text for code, text in json.loads(array.attrs["classes"]).items()}
    labels = band_names(described or [None] * len(bands), name, str(stem))
    # Decoded arrays keep these in .encoding instead, so nothing is scaled twice.
    scales = _per_band(array, "scales", array.attrs.get("scale_factor", 1))
    offsets = _per_band(array, "offsets", array.attrs.get("add_offset", 0))
    for label, band, scale, offset in zip(labels, bands, scales, offsets, strict=True):
        values, stated = band.astype(float), nodata_for(label, nodata)
        declared = [] if array.rio.nodata is None else [array.rio.nodata]
        blank_missing(values, label, stated=stated, declared=declared, classes=classes)
        values = values * scale + offset
        layers.append(
            (label, replace(array_layer(label, values, grid, nodata=[]), classes=classes))
        )
    return layers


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


def _transform(array: Any, x: str, y: str) -> tuple[float, ...]:
    """From the coordinates where there are some: slicing leaves the stored transform stale."""
    if x not in array.coords or y not in array.coords or min(array.shape[-2:]) < 2:
        return tuple(array.rio.transform())[:6]
    return Grid.from_centres(*(array[name].to_numpy().astype(float) for name in (x, y))).transform
