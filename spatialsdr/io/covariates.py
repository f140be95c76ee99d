"""Covariates from any mix of raster files, gridded tables and xarray objects."""

import glob
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._messages import listing, noting
from ..spatial.geometry.crs import as_crs
from ..spatial.layers.covariates import (
    Categorical,
    Covariates,
    mark_categorical,
    require_layers,
    uniquely_named,
)
from ..spatial.layers.missing import Nodata
from ..spatial.layers.source import Layer, with_notes
from .columns import CoordinateColumns
from .gridded import table_layers
from .paths import existing, is_path, kind_of
from .tables import TABLE_KINDS, TableOptions, is_table

_RASTER_KINDS = {
    ".tif",
    ".tiff",
    ".asc",
    ".img",
    ".vrt",
    ".grd",
    ".bil",
    ".flt",
    ".nc",
    ".sdat",
    ".rst",
}
_ANCHORS = (None, "centre", "center", "corner")


def read_covariates(
    sources: Any,
    *,
    categorical: Categorical = (),
    sheet: str | int | None = None,
    anchor: str | None = None,
    cell_size: float | None = None,
    nodata: Nodata = None,
    crs: Any = None,
    x: str | None = None,
    y: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Covariates:
    """Read covariate layers. Each keeps its own grid and CRS, and large files stay on disk.

    Parameters
    ----------
    sources : path, folder, glob, DataFrame, xarray object, or a list or {name: source} of these
        Rasters that GDAL reads, and gridded tables (x, y and a column a layer). A folder gives
        its rasters, or its tables if it has no raster.
    categorical : names, or {name: {code: class name}}
        Layers of class codes. Those with class names, a colour table or text need no mention.
    sheet : str or int, optional
        The sheet of a workbook that has several grids.
    anchor : {"centre", "corner"}, optional
        Whether a table's coordinates are its cells' centres (nodes too) or lower-left corners.
        They are taken as centres unless they look like corners, which is an error.
    cell_size : float, optional
        The side of a cell, for a table whose coordinates number its quadrats from 1 or from 0.
    nodata : number, list or {name: number}, optional
        Raw values that mark missing cells, beyond those that the files declare.
    crs : optional
        The CRS of those sources that have none.
    x, y, decimal, encoding : optional
        For gridded tables, as in :func:`read_points`.
    """
    if anchor not in _ANCHORS:
        raise ValueError(f"anchor must be 'centre' or 'corner'; got {anchor!r}.")
    options = TableOptions(CoordinateColumns(x, y), sheet, decimal, encoding)
    crs = as_crs(crs)

    def layers_of(name: str | None, source: Any) -> list[tuple[str, Layer]]:
        if isinstance(source, Covariates):
            single = name is not None and len(source) == 1
            return [
                (str(name) if single else f"{name}_{own}" if name else own, layer)
                for own, layer in source.layers.items()
            ]
        if isinstance(source, pd.DataFrame) or (
            is_path(source) and source.is_file() and is_table(source) and not _is_ascii_grid(source)
        ):
            return table_layers(
                source,
                name,
                options,
                anchor=anchor,
                cell_size=cell_size,
                categorical=[categorical] if isinstance(categorical, str) else categorical,
                nodata=nodata,
                crs=crs,
            )
        # Imported here so that GDAL loads only for those who need it.
        from .rasters import raster_layers
        from .xarrays import is_xarray, xarray_layers

        if not is_path(source) and not is_xarray(source):
            raise TypeError(
                "Covariates must be paths, DataFrames or xarray objects; got "
                f"{type(source).__name__}. For arrays, use Covariates.from_arrays."
            )
        read = raster_layers if is_path(source) else xarray_layers
        return read(source, name, nodata=nodata, crs=crs)

    with noting() as notes:
        layers = uniquely_named(pair for named in _each(sources) for pair in layers_of(*named))
    if isinstance(nodata, Mapping):
        require_layers(nodata, layers)
    return Covariates(with_notes(mark_categorical(layers, categorical), notes)).loaded()


def _each(sources: Any, name: str | None = None) -> Iterator[tuple[str | None, Any]]:
    if isinstance(sources, dict):
        for key, source in sources.items():
            yield from _each(source, str(key))
    elif isinstance(sources, list | tuple | Iterator):
        for source in sources:
            yield from _each(source, name)
    elif is_path(sources):
        paths = _files(Path(sources).expanduser())
        for path in paths:
            yield f"{name}_{path.stem}" if name and len(paths) > 1 else name, path
    else:
        yield name, sources


def _files(path: Path) -> list[Path]:
    if path.is_dir() and not _is_binary_grid(path):
        entries = sorted(
            entry for entry in path.iterdir() if not entry.name.startswith((".", "~$"))
        )
        rasters = [e for e in entries if kind_of(e) in _RASTER_KINDS or _is_binary_grid(e)]
        found = rasters or [entry for entry in entries if kind_of(entry) in TABLE_KINDS]
        if not found:
            seen = listing(entry.name for entry in entries) or "nothing"
            raise FileNotFoundError(f"{path} has no rasters or gridded tables; it has {seen}.")
    else:
        matches = [] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        # A pattern such as "bio*" also matches the .prj and .aux.xml files beside the layers.
        found = (
            [m for m in matches if kind_of(m) in _RASTER_KINDS | TABLE_KINDS] or matches or [path]
        )
    return [existing(entry) for entry in found]


def _is_binary_grid(path: Path) -> bool:
    """An ESRI binary grid is a folder."""
    return path.is_dir() and (path / "hdr.adf").exists()


def _is_ascii_grid(path: Path) -> bool:
    """ArcGIS exports ASCII grids as .txt."""
    with path.open("rb") as stream:
        return stream.read(6).lower() in (b"ncols ", b"ncols\t")


def as_covariates(source: Any) -> Covariates:
    return source if isinstance(source, Covariates) else read_covariates(source)


def as_thinning(thin: Any) -> bool | Covariates:
    return bool(thin) if isinstance(thin, bool | np.bool_) else as_covariates(thin)
