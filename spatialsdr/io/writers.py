"""GeoTIFF, GeoPackage, CSV and other files, each written whole or not at all."""

import shutil
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from .._types import FilePath
from ..spatial.layers.covariates import Covariates
from .staging import IncompleteError, writing


def write_geotiff(layers: Covariates, target: FilePath, *, overwrite: bool = False) -> Path:
    """Stream any layers, such as ``fit.intensity()``, to a tiled float32 GeoTIFF.

    Each becomes a named band on the finest grid. A categorical one holds its codes, and their
    names go into an ``.aux.xml`` file beside it. Codes too long for float32 make the file float64.
    """
    write_geotiffs(layers, {target: layers.names}, overwrite=overwrite)
    return Path(target).expanduser()


def write_geotiffs(
    layers: Covariates, files: Mapping[Any, list[str]], *, overwrite: bool = False
) -> None:
    """Several files of the layers named for each, which are worked out together and once."""
    # Imported here so that GDAL loads only for those who need it.
    from .rasters.geotiff import create_geotiffs

    with ExitStack() as stack:
        partial = {
            stack.enter_context(writing(path, overwrite=overwrite)): names
            for path, names in files.items()
        }
        create_geotiffs(layers, partial)


def write_geopackage(
    tables: Mapping[str, gpd.GeoDataFrame], target: FilePath, *, overwrite: bool = False
) -> Path:
    """One layer for each table."""
    from pyogrio import read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    with (
        writing(target, DataLayerError, DataSourceError, overwrite=overwrite) as partial,
        tempfile.TemporaryDirectory() as scratch,
        warnings.catch_warnings(),
    ):
        # SQLite needs locks, which a network disk may lack, and pyogrio misreads some paths.
        local = Path(scratch, "tables.gpkg")
        warnings.filterwarnings("ignore", "'crs' was not provided")
        for name, table in tables.items():
            fields = _distinct_fields(table)
            options = {"FID": _unused("fid", fields), "GEOMETRY_NAME": _unused("geom", fields)}
            stored = _storable(table.set_axis(fields, axis=1).set_geometry(table.geometry.name))
            stored.to_file(local, layer=name, driver="GPKG", index=False, layer_options=options)
            # GDAL finishes a layer as it closes the file, and is silent if that fails.
            found = read_info(local, layer=name)
            if found["features"] != len(table) or not found["capabilities"]["fast_spatial_filter"]:
                raise IncompleteError
        shutil.copyfile(local, partial)
    return Path(target).expanduser()


def write_csv(table: pd.DataFrame, target: FilePath, *, overwrite: bool = False) -> Path:
    """A CSV in which no text can be taken for a spreadsheet formula."""
    inert = table.map(_inert).rename(index=_inert, columns=_inert)
    inert.index.names = [_inert(name) for name in table.index.names]
    return write_bytes(inert.to_csv(lineterminator="\n").encode(), target, overwrite=overwrite)


def write_bytes(data: bytes, target: FilePath, *, overwrite: bool = False) -> Path:
    with writing(target, overwrite=overwrite) as partial:
        partial.write_bytes(data)
    return Path(target).expanduser()


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def _storable(table: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Columns of a type that GeoPackage lacks, such as durations and intervals, become text."""
    stored = table.copy()
    for name, column in table.drop(columns=table.geometry.name).items():
        dtype = column.cat.categories.dtype if column.dtype == "category" else column.dtype
        if dtype.kind not in "biufM" and not pd.api.types.is_object_dtype(dtype):
            stored[name] = pd.Series(map(str, column), table.index, object).where(column.notna())
    return stored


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
