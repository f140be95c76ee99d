"""Raster files, read a part at a time."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from .._messages import listing
from .._types import Array
from ..spatial.geometry.crs import as_crs
from ..spatial.geometry.grid import Grid, Span
from ..spatial.layers.missing import Nodata, blank_missing, nodata_for
from ..spatial.layers.source import Layer, Source, pick_by_tile
from .class_names import class_names
from .paths import reading


def gdal_settings() -> rasterio.Env:
    """A small block cache: blocks are used once, and the default is 5% of all memory."""
    return rasterio.Env(GDAL_CACHEMAX=64 * 2**20)


@contextmanager
def _opened(path: Path) -> Iterator[DatasetReader]:
    with reading(path, "a raster", RasterioError), gdal_settings():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = rasterio.open(path)
        with dataset:
            yield dataset


class FileSource(Source):
    """The bands of a raster file, which is open only while it is being read."""

    def __init__(self, path: Path, grid: Grid, names: dict[int, str], nodata: Nodata) -> None:
        self.path, self.grid, self.names, self.nodata = path, grid, names, nodata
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
        with _opened(self.path) as dataset:
            scales, offsets, declared = dataset.scales, dataset.offsets, dataset.nodatavals
            masked = [MaskFlags.per_dataset in flags for flags in dataset.mask_flag_enums]
            rescaled = [band for band in bands if (scales[band], offsets[band]) != (1, 0)]
            dtype = np.result_type(np.float64 if rescaled else np.float32, *dataset.dtypes)

            def read(span: Span) -> Array:
                window = Window.from_slices(*span)
                block = dataset.read([band + 1 for band in bands], window=window, out_dtype=dtype)
                for band, values in zip(bands, block, strict=True):
                    name = self.names[band]
                    if masked[band]:
                        values[dataset.read_masks(band + 1, window=window) == 0] = np.nan
                    stated = nodata_for(name, self.nodata)
                    blank_missing(values, name, stated=stated, declared=declared[band])
                    if band in rescaled:
                        values *= scales[band]
                        values += offsets[band]
                return block

            yield read


def raster_layers(
    path: Path, name: str | None, *, nodata: Nodata, crs: CRS | None
) -> list[tuple[str, Layer]]:
    """A layer for each band, named by `name`, the band's description or the file."""
    with _opened(path) as dataset:
        if not dataset.count:
            variables = listing(part.rsplit(":", 1)[-1] for part in dataset.subdatasets)
            raise ValueError(
                f"{path.name} holds several rasters ({variables}). Open it with xarray."
            )
        if dataset.transform.is_identity:
            raise ValueError(f"{path.name} is not georeferenced, so its cells have no place.")
        grid = Grid(tuple(dataset.transform)[:6], dataset.shape, as_crs(dataset.crs) or crs)
        colors, descriptions = dataset.colorinterp, dataset.descriptions
    bands = [band for band, color in enumerate(colors) if color != ColorInterp.alpha]
    names = dict(
        zip(bands, band_names([descriptions[b] for b in bands], name, path.stem), strict=True)
    )
    source = FileSource(path, grid, names, nodata)
    layers = []
    for band in bands:
        classes = class_names(path, band)
        if classes is None and colors[band] == ColorInterp.palette:
            classes = {}
        layers.append((names[band], Layer(source, band, classes)))
    return layers


def band_names(descriptions: Sequence[str | None], given: str | None, stem: str) -> list[str]:
    if len(descriptions) == 1:
        return [given or stem]
    if all(descriptions) and len(set(descriptions)) == len(descriptions):
        return [f"{given}_{text}" if given else str(text) for text in descriptions]
    return [f"{given or stem}_{number}" for number in range(1, len(descriptions) + 1)]
