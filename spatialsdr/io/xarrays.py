"""Layers from xarray objects, which need rioxarray."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from pyproj import CRS

from .._messages import require_extra
from ..spatial.geometry.crs import as_crs
from ..spatial.geometry.grid import Grid
from ..spatial.layers.covariates import array_layer
from ..spatial.layers.missing import Nodata, blank_missing, nodata_for
from ..spatial.layers.source import Layer
from .columns import CoordinateColumns, are_degrees
from .rasters import band_names


def is_xarray(source: Any) -> bool:
    return type(source).__module__.startswith("xarray.")


def xarray_layers(
    source: Any, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each band of a DataArray, or of each variable of a Dataset."""
    require_extra("xarray", "rioxarray")
    if hasattr(source, "data_vars"):
        return [
            layer
            for key, array in source.data_vars.items()
            if array.ndim >= 2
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
    layers, classes = [], None
    if isinstance(array.attrs.get("classes"), str):
        classes = {float(code): text for code, text in json.loads(array.attrs["classes"]).items()}
    for label, band in zip(
        band_names(described or [None] * len(bands), name, str(stem)), bands, strict=True
    ):
        values = band.astype(float)
        blank_missing(values, label, stated=nodata_for(label, nodata), declared=array.rio.nodata)
        # Decoded arrays keep these in .encoding instead, so nothing is scaled twice.
        values = values * array.attrs.get("scale_factor", 1) + array.attrs.get("add_offset", 0)
        layers.append(
            (label, replace(array_layer(label, values, grid, nodata=[]), classes=classes))
        )
    return layers


def _transform(array: Any, x: str, y: str) -> tuple[float, ...]:
    """From the coordinates where there are some: slicing leaves the stored transform stale."""
    if x not in array.coords or y not in array.coords or min(array.shape[-2:]) < 2:
        return tuple(array.rio.transform())[:6]
    axes = []
    for name in (x, y):
        centres = array[name].to_numpy().astype(float)
        step = (centres[-1] - centres[0]) / (len(centres) - 1)
        if not np.allclose(np.diff(centres), step, rtol=0.05, atol=0):
            raise ValueError(f"The DataArray's {name!r} coordinates are not evenly spaced.")
        axes.append((float(step), float(centres[0] - step / 2)))
    (width, left), (height, top) = axes
    return width, 0.0, left, 0.0, height, top
