"""GeoTIFF, GeoPackage, CSV and other files, each written whole or not at all."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from .._types import FilePath
from ..spatial.geometry.grid import TILE
from ..spatial.layers.covariates import Covariates
from .paths import writing


def write_geotiff(layers: Covariates, target: FilePath, *, overwrite: bool = False) -> Path:
    """Stream any layers, such as ``fit.intensity()``, to a tiled float32 GeoTIFF.

    Each becomes a named band on the finest grid; a categorical one holds its codes.
    """
    import rasterio
    from rasterio.windows import Window

    from .rasters import gdal_settings

    grid = layers.grid
    profile = {
        "driver": "GTiff",
        "height": grid.shape[0],
        "width": grid.shape[1],
        "count": len(layers),
        "dtype": "float32",
        "nodata": np.nan,
        "crs": grid.crs and grid.crs.to_wkt(),
        "transform": rasterio.Affine(*grid.transform),
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "interleave": "band",
        "compress": "deflate",
        "zlevel": 1,
        "predictor": 3,
        "bigtiff": "if_safer",
    }
    with (
        writing(target, overwrite=overwrite) as partial,
        gdal_settings(),
        rasterio.open(partial, "w", **profile) as dataset,
    ):
        dataset.descriptions = tuple(layers.names)
        for span in grid.blocks(len(layers)):
            block = grid.part(*span)
            values = layers.values_on(block).reshape(-1, *block.shape)
            dataset.write(values.astype(np.float32), window=Window.from_slices(*span))
    # Statistics that a GIS stored for the replaced file would be shown for the new one.
    Path(f"{target}.aux.xml").unlink(missing_ok=True)
    return Path(target)


def write_geopackage(
    tables: Mapping[str, gpd.GeoDataFrame], target: FilePath, *, overwrite: bool = False
) -> Path:
    """One layer for each table."""
    with writing(target, overwrite=overwrite) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        for name, table in tables.items():
            fields = _distinct_fields(table)
            options = {"FID": _unused("fid", fields), "GEOMETRY_NAME": _unused("geom", fields)}
            renamed = table.set_axis(fields, axis=1).set_geometry(table.geometry.name)
            renamed.to_file(partial, layer=name, driver="GPKG", index=False, layer_options=options)
    return Path(target)


def write_csv(table: pd.DataFrame, target: FilePath, *, overwrite: bool = False) -> Path:
    """A CSV in which no text can be taken for a spreadsheet formula."""
    inert = table.map(_inert).rename(index=_inert, columns=_inert)
    inert.index.names = [_inert(name) for name in table.index.names]
    return write_bytes(inert.to_csv(lineterminator="\n").encode(), target, overwrite=overwrite)


def write_bytes(data: bytes, target: FilePath, *, overwrite: bool = False) -> Path:
    with writing(target, overwrite=overwrite) as partial:
        partial.write_bytes(data)
    return Path(target)


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def _distinct_fields(table: gpd.GeoDataFrame) -> list[str]:
    """GeoPackage ignores letter case, so "P" and "p" need telling apart."""
    fields: list[str] = []
    for name in table.columns:
        is_geometry = name == table.geometry.name
        fields.append(name if is_geometry else _unused(str(name), [table.geometry.name, *fields]))
    return fields


def _unused(name: str, fields: list[str]) -> str:
    taken = {field.lower() for field in fields}
    while name.lower() in taken:
        name += "_"
    return name
