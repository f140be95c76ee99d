"""Raster files, read a part at a time."""

import re
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ..._messages import listing
from ..._types import Array
from ...spatial.geometry.crs import as_crs, height_unit
from ...spatial.geometry.grid import Grid, Span
from ...spatial.layers.covariates import composed
from ...spatial.layers.missing import Nodata
from ...spatial.layers.source import ArraySource, Layer, Source, count_codes, pick_by_tile
from ..paths import NETCDF_KINDS, is_ascii_grid, kind_of, reading
from ..tables.columns import is_number
from ..tables.numbers import MISSING
from .class_names import class_names
from .conventions import Coding

# GDAL would put 0 beyond a NetCDF's valid range where it has no fill value, and rescale its axes.
_AS_STORED = {"HONOUR_VALID_RANGE": "NO", "PRESERVE_AXIS_UNIT_IN_CRS": "YES"}
_ASCII_KEY = rb"(?i)ncols|nrows|[xy]ll\w+|cellsize|d[xy]|nodata_value"


def gdal_settings() -> rasterio.Env:
    """A small block cache: blocks are used once, and the default is 5% of all memory.

    GDAL would also take 360 from any NetCDF coordinate x over 180, even one in kilometres.
    """
    return rasterio.Env(GDAL_CACHEMAX=64 * 2**20, GDAL_NETCDF_CENTERLONG_180="NO")


@contextmanager
def opened(path: Path, variable: str | None = None, **settings: str) -> Iterator[DatasetReader]:
    """A raster file, or one variable of a NetCDF."""
    with reading(path, "a raster", RasterioError), gdal_settings(), rasterio.Env(**settings):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            options = _AS_STORED if kind_of(path) in NETCDF_KINDS else {}
            address = path if variable is None else f'NETCDF:"{path}":{variable}'
            dataset = rasterio.open(address, **options)
        with dataset:
            yield dataset


@dataclass(eq=False)
class FileSource(Source):
    """The bands of a raster file, which is open only while it is being read.

    `alpha` is the band that hides cells of the others, if there is one.
    """

    path: Path
    grid: Grid
    names: dict[int, str]
    nodata: Nodata
    codings: list[Coding]
    alpha: int | None
    variable: str | None
    settings: Mapping[str, str]

    def __post_init__(self) -> None:
        self._stamp = self._current_stamp()

    def read(self, bands: Sequence[int], span: Span) -> Array:
        with self._reader(bands) as read:
            return read(span)

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        with self._reader(bands) as read:
            return pick_by_tile(read, len(bands), rows, columns)

    def _current_stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    @contextmanager
    def _reader(self, bands: Sequence[int]) -> Iterator[Callable[[Span], Array]]:
        if self._current_stamp() != self._stamp:
            raise ValueError(f"{self.path.name} has changed since it was opened. Read it again.")
        with opened(self.path, self.variable, **self.settings) as dataset:
            masked = [flags == [MaskFlags.per_dataset] for flags in dataset.mask_flag_enums]
            is_scaled = any(self.codings[band].is_scaled for band in bands)
            dtype = np.result_type(np.float64 if is_scaled else np.float32, *dataset.dtypes)
            # rasterio reads only bands of one type at once, and a VRT may mix them.
            is_mixed = len(set(dataset.dtypes)) > 1
            numbers = [band + 1 for band in bands]

            def read(span: Span) -> Array:
                window = Window.from_slices(*span)
                get = partial(dataset.read, window=window, out_dtype=dtype)
                block = np.stack([get(number) for number in numbers]) if is_mixed else get(numbers)
                if self.alpha is not None:
                    block[:, get(self.alpha + 1) == 0] = np.nan
                for band, values in zip(bands, block, strict=True):
                    if masked[band]:
                        values[dataset.read_masks(band + 1, window=window) == 0] = np.nan
                    self.codings[band].decode(values, self.names[band], self.nodata)
                return block

            yield read


def raster_layers(
    path: Path, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each band, named by `name`, the band's description or the file."""
    if is_ascii_grid(path) and _has_words(path):
        with TemporaryDirectory() as scratch:
            copy = _without_words(path, Path(scratch))
            [(label, layer)] = raster_layers(copy, name, nodata=nodata, crs=crs)
            held = ArraySource(layer.source.read([0], layer.grid.whole), layer.grid)
        return [(label, replace(layer, source=held))]
    with opened(path) as dataset:
        if not dataset.count:
            parts = listing(part.rsplit(":", 1)[-1] for part in dataset.subdatasets)
            raise ValueError(
                f"{path.name} holds several rasters ({parts}). Open it with rioxarray."
            )
        return dataset_layers(dataset, path, name, nodata, crs)


def dataset_layers(
    dataset: DatasetReader,
    path: Path,
    name: str | None,
    nodata: Nodata,
    crs: CRS | None,
    *,
    variable: str | None = None,
    grid: Grid | None = None,
    settings: Mapping[str, str] | None = None,
) -> list[tuple[str, Layer]]:
    """The layers of an open file, on its own grid unless the caller knows better."""
    if grid is None and dataset.transform.is_identity:
        raise ValueError(f"{path.name} is not georeferenced, so its cells have no place.")
    grid = grid or Grid(tuple(dataset.transform)[:6], dataset.shape, as_crs(dataset.crs) or crs)
    alpha, codings = _alpha_band(dataset), _codings(dataset, path)
    bands = [band for band in range(dataset.count) if band != alpha]
    descriptions = dataset.descriptions
    labels = band_names([descriptions[band] for band in bands], name, path.stem)
    names = dict(zip(bands, labels, strict=True))
    source = FileSource(path, grid, names, nodata, codings, alpha, variable, settings or {})
    return [(names[n], Layer(source, n, codings[n].classes, unit=codings[n].unit)) for n in bands]


def typed_tags(tags: Mapping[str, str]) -> dict[str, Any]:
    """GDAL gives every attribute as text, and a list as {1,2}."""
    typed: dict[str, Any] = dict(tags)
    for key, text in tags.items():
        with suppress(ValueError):
            words = text.strip("{}[]").replace(",", " ").split()
            is_whole = all(re.fullmatch(r"-?\d{1,18}", word) for word in words)
            numbers = np.array(words, dtype=np.int64 if is_whole else float)
            typed[key] = numbers.item() if numbers.size == 1 else numbers if words else text
    return typed


def _codings(dataset: DatasetReader, path: Path) -> list[Coding]:
    scales, offsets, units = dataset.scales, dataset.offsets, dataset.units
    colors, fills, dtypes = dataset.colorinterp, dataset.nodatavals, dataset.dtypes
    codings, height = [], height_unit(dataset.crs)
    for band, named in enumerate(class_names(dataset, path)):
        tags = typed_tags(dataset.tags(band + 1))
        if dataset.driver != "netCDF":
            # Other formats only inherit limits and codes from what they were made of.
            tags = {key: tags[key] for key in tags if key.startswith(("flag_", "units"))}
        coding = Coding.of(tags, np.dtype(dtypes[band]))
        classes = named or coding.classes
        if classes is None and colors[band] == ColorInterp.palette and _holds_codes(dataset, band):
            classes = {}
        codings.append(
            replace(
                coding,
                missing=coding.missing + (() if fills[band] is None else (fills[band],)),
                scale=scales[band],
                offset=offsets[band],
                classes=classes,
                unit=units[band] or coding.unit or height or "",
            )
        )
    return codings


def _has_words(path: Path) -> bool:
    """Whether an ASCII grid has any, which GDAL would read as 0."""
    with path.open("rb") as stream:
        text = re.sub(_ASCII_KEY, b"", stream.read(1000))
        while text:
            if text.translate(None, b"0123456789+-.,eE \t\r\n\x1a") or re.search(
                rb"-\s|\s\.\s", text
            ):
                return True
            text = stream.read(2**24)
    return False


def _without_words(path: Path, folder: Path) -> Path:
    """A copy in which the words for a missing cell are a number beyond any measurement."""
    text, blank = path.read_bytes(), MISSING.encode() + rb"|(?i:-nan|[-+]?inf)"
    if declared := re.search(rb"(?i)nodata_value[ \t]+([^\s\d]+)\s", text[:1000]):
        blank += b"|" + re.escape(declared[1])
    text = re.sub(rb"(?<=\s)(?=\S)(?:%b)(?!\S)" % blank, b"-3.0e38", text)
    for side in (path.with_suffix(".prj"), path.with_suffix(".PRJ"), Path(f"{path}.aux.xml")):
        with suppress(FileNotFoundError):
            shutil.copyfile(side, folder / side.name)
    (copy := folder / path.name).write_bytes(text)
    if _has_words(copy):
        words = (cell.decode(errors="replace") for cell in re.sub(_ASCII_KEY, b"", text).split())
        raise ValueError(
            f"The cells of an ASCII grid must be numbers or NA; got "
            f"{next((word for word in words if not is_number(word)), '')!r} in {path.name}."
        )
    return copy


def _alpha_band(dataset: DatasetReader) -> int | None:
    """GDAL labels the last of any four bands of bytes alpha, so there it must look the part."""
    if ColorInterp.alpha not in dataset.colorinterp[1:]:
        return None
    band = int(dataset.colorinterp.index(ColorInterp.alpha, 1))
    if dataset.dtypes != ("uint8",) * 4:
        return band
    if description := dataset.descriptions[band]:
        return band if description.lower() in ("alpha", "mask") else None
    return band if np.isin(_patches(dataset, band).data, (0, 255)).all() else None


def _holds_codes(dataset: DatasetReader, band: int) -> bool:
    """A colour table may as well be a ramp over percentages, so the cells decide."""
    rows = np.ma.filled(_patches(dataset, band).astype(float), np.nan)
    return bool(np.isnan(rows).all() or count_codes(rows))


def _patches(dataset: DatasetReader, band: int) -> np.ma.MaskedArray:
    """The rows of up to 25 squares spread over a band, whatever its size."""
    sides = [min(count, 128) for count in dataset.shape]
    starts = [
        np.linspace(0, count - side, min(-(-count // side), 5)).astype(int)
        for count, side in zip(dataset.shape, sides, strict=True)
    ]
    windows = [Window(left, top, sides[1], sides[0]) for top, left in product(*starts)]
    return np.ma.vstack([dataset.read(band + 1, window=window, masked=True) for window in windows])


def band_names(descriptions: Sequence[str | None], given: str | None, stem: str) -> list[str]:
    given, stem = given and composed(given), composed(stem)
    if len(descriptions) == 1:
        return [given or stem]
    if all(descriptions) and len(set(descriptions)) == len(descriptions):
        return [f"{given}_{text}" if given else str(text) for text in descriptions]
    return [f"{given or stem}_{number}" for number in range(1, len(descriptions) + 1)]
