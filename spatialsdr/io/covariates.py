"""Covariates from any mix of raster files, gridded tables and xarray objects."""

import glob
from collections.abc import Iterable, Iterator, Mapping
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
from .paths import NETCDF_KINDS, existing, is_ascii_grid, is_path, kind_of
from .tables.columns import CoordinateColumns
from .tables.files import TABLE_KINDS, TableOptions, is_table
from .tables.gridded import table_layers

_RASTER_KINDS = {
    ".tif",
    ".tiff",
    ".asc",
    ".img",
    ".vrt",
    ".grd",
    ".bil",
    ".flt",
    *NETCDF_KINDS,
    ".jp2",
    ".sdat",
    ".rst",
}
# These are rasters if a .hdr file lies beside them, as in ENVI.
_RAW_KINDS = {"", ".dat", ".bsq", ".bip", ".bin", ".raw", ".envi"}
_ANCHORS = (None, "centre", "center", "corner")


def read_covariates(
    sources: Any,
    *,
    categorical: Categorical = (),
    columns: str | Iterable[str] | None = None,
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
        Layers of class codes. Those with class names or text need no mention.
    columns : names, optional
        The columns of gridded tables to read. By default all but IDs, dates and remarks.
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
        For gridded tables, as in `read_points`.
    """
    if anchor not in _ANCHORS:
        raise ValueError(f"anchor must be 'centre' or 'corner'; got {anchor!r}.")
    options = TableOptions(CoordinateColumns(x, y), sheet, decimal, encoding)
    crs = as_crs(crs)
    wanted = [columns] if isinstance(columns, str) else list(columns or ())
    unseen = dict.fromkeys(wanted)

    def layers_of(name: str | None, source: Any) -> list[tuple[str, Layer]]:
        if isinstance(source, Covariates):
            single = name is not None and len(source) == 1
            return [
                (str(name) if single else f"{name}_{own}" if name else own, layer)
                for own, layer in source.layers.items()
            ]
        if isinstance(source, pd.DataFrame) or (
            is_path(source) and source.is_file() and is_table(source) and not _is_bare_grid(source)
        ):
            found = table_layers(
                source,
                name,
                options,
                columns=wanted,
                anchor=anchor,
                cell_size=cell_size,
                categorical=[categorical] if isinstance(categorical, str) else categorical,
                nodata=nodata,
                crs=crs,
            )
            for column, _, _ in found:
                unseen.pop(column, None)
            return [(label, layer) for _, label, layer in found]
        # Imported here so that GDAL loads only for those who need it.
        from .rasters.files import raster_layers
        from .rasters.netcdf import netcdf_layers
        from .rasters.xarrays import xarray_layers

        if not is_path(source) and not _is_xarray(source):
            raise TypeError(
                "Covariates must be paths, DataFrames or xarray objects; got "
                f"{type(source).__name__}. For arrays, use Covariates.from_arrays."
            )
        if not is_path(source):
            return xarray_layers(source, name, nodata=nodata, crs=crs)
        read = netcdf_layers if kind_of(source) in NETCDF_KINDS else raster_layers
        return read(source, name, nodata=nodata, crs=crs)

    with noting() as notes:
        layers = uniquely_named(pair for named in _each(sources) for pair in layers_of(*named))
    if unseen:
        raise ValueError(f"columns= names columns of gridded tables; none has {listing(unseen)}.")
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
        rasters = [e for e in entries if _is_raster(e)]
        found = rasters or [entry for entry in entries if kind_of(entry) in TABLE_KINDS]
        if not found:
            seen = listing(entry.name for entry in entries) or "nothing"
            raise FileNotFoundError(f"{path} has no rasters or gridded tables; it has {seen}.")
    else:
        matches = [] if path.exists() else _matches(path)
        # A pattern such as "bio*" also matches the .prj and .aux.xml files beside the layers.
        found = (
            [m for m in matches if _is_raster(m) or kind_of(m) in TABLE_KINDS] or matches or [path]
        )
    return [_data_file(existing(entry)) for entry in found]


def _matches(pattern: Path) -> list[Path]:
    """Brackets in the name of a folder that exists are no pattern."""
    base = next((folder for folder in pattern.parents if folder.is_dir()), pattern.parent)
    found = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
    return sorted(base / match for match in found)


def _data_file(path: Path) -> Path:
    """The raster that a header describes; any other file as it is."""
    if kind_of(path) != ".hdr":
        return path
    beside = sorted(path.parent.iterdir())
    return next((e for e in beside if path.stem in (e.stem, e.name) and _is_raster(e)), path)


def _is_raster(path: Path) -> bool:
    return kind_of(path) in _RASTER_KINDS or _is_binary_grid(path) or _has_header(path)


def _has_header(path: Path) -> bool:
    headers = (f"{stem}.{end}" for stem in (path.stem, path.name) for end in ("hdr", "HDR"))
    is_raw = kind_of(path) in _RAW_KINDS and path.is_file()
    return is_raw and any(path.with_name(header).exists() for header in headers)


def _is_binary_grid(path: Path) -> bool:
    """An ESRI binary grid is a folder."""
    return path.is_dir() and (path / "hdr.adf").exists()


def _is_bare_grid(path: Path) -> bool:
    """ArcGIS exports ASCII grids as .txt, and ENVI writes .dat."""
    return is_ascii_grid(path) or _has_header(path)


def is_layer_source(source: Any) -> bool:
    """Whether only `read_covariates` could read it: rasters, xarray objects, or several files."""
    if isinstance(source, list | tuple):
        return bool(source) and all(is_path(s) or isinstance(s, Covariates) for s in source)
    if not is_path(source):
        return isinstance(source, dict) or _is_xarray(source)
    path = Path(source).expanduser()
    if path.is_file():
        return _is_raster(_data_file(path)) or _is_bare_grid(path)
    return bool(_matches(path)) and not any(path.glob("*.shp"))


def _is_xarray(source: Any) -> bool:
    return type(source).__module__.startswith("xarray.")


def as_covariates(source: Any) -> Covariates:
    return source if isinstance(source, Covariates) else read_covariates(source)


def as_thinning(thin: Any) -> bool | Covariates:
    return bool(thin) if isinstance(thin, bool | np.bool_) else as_covariates(thin)
