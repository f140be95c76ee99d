"""Raster files, read a part at a time."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ..._messages import listing
from ..._types import Array
from ...spatial.geometry.crs import as_crs
from ...spatial.geometry.grid import Grid, Span
from ...spatial.layers.missing import Nodata, blank_missing, nodata_for
from ...spatial.layers.source import Layer, Source, count_codes, pick_by_tile
from ..paths import reading
from .class_names import Names, class_names


def gdal_settings() -> rasterio.Env:
    """A small block cache: blocks are used once, and the default is 5% of all memory."""
    return rasterio.Env(GDAL_CACHEMAX=64 * 2**20)


@contextmanager
def opened(path: Path, variable: str | None = None, **settings: str) -> Iterator[DatasetReader]:
    """A raster file, or one variable of a NetCDF."""
    with reading(path, "a raster", RasterioError), gdal_settings(), rasterio.Env(**settings):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = rasterio.open(path if variable is None else f'NETCDF:"{path}":{variable}')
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
    classes: list[Names | None]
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
            scales, offsets, declared = dataset.scales, dataset.offsets, dataset.nodatavals
            masked = [flags == [MaskFlags.per_dataset] for flags in dataset.mask_flag_enums]
            rescaled = [band for band in bands if (scales[band], offsets[band]) != (1, 0)]
            dtype = np.result_type(np.float64 if rescaled else np.float32, *dataset.dtypes)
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
                    name = self.names[band]
                    if masked[band]:
                        values[dataset.read_masks(band + 1, window=window) == 0] = np.nan
                    stated = nodata_for(name, self.nodata)
                    blank_missing(
                        values,
                        name,
                        stated=stated,
                        declared=[] if declared[band] is None else [declared[band]],
                        classes=self.classes[band],
                    )
                    if band in rescaled:
                        values *= scales[band]
                        values += offsets[band]
                return block

            yield read


def raster_layers(
    path: Path, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each band, named by `name`, the band's description or the file."""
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
    settings: Mapping[str, str] | None = None,
) -> list[tuple[str, Layer]]:
    """The layers of an open file. One that needs GDAL `settings` is placed by the caller."""
    if dataset.transform.is_identity and settings is None:
        raise ValueError(f"{path.name} is not georeferenced, so its cells have no place.")
    grid = Grid(tuple(dataset.transform)[:6], dataset.shape, as_crs(dataset.crs) or crs)
    alpha, classes = _alpha_band(dataset), class_names(dataset, path)
    bands = [band for band in range(dataset.count) if band != alpha]
    descriptions, colors = dataset.descriptions, dataset.colorinterp
    labels = band_names([descriptions[band] for band in bands], name, path.stem)
    names = dict(zip(bands, labels, strict=True))
    source = FileSource(path, grid, names, nodata, classes, alpha, variable, settings or {})
    for band in bands:
        if not classes[band]:
            is_coded = colors[band] == ColorInterp.palette and _holds_codes(dataset, band)
            classes[band] = {} if is_coded else None
    return [(names[band], Layer(source, band, classes[band])) for band in bands]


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
    if len(descriptions) == 1:
        return [given or stem]
    if all(descriptions) and len(set(descriptions)) == len(descriptions):
        return [f"{given}_{text}" if given else str(text) for text in descriptions]
    return [f"{given or stem}_{number}" for number in range(1, len(descriptions) + 1)]
