"""Layers as a GeoTIFF, with their classes' names where GDAL looks for them."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from ..._types import Array
from ...spatial.geometry.grid import TILE, Grid
from ...spatial.layers.covariates import Covariates
from ...spatial.layers.source import ComputedSource
from ..staging import IncompleteError
from .files import gdal_settings

# GDAL's codes for the types and uses of an attribute table's fields.
_INTEGER, _REAL, _TEXT = 0, 1, 2
_NAME, _VALUE = 2, 5


def create_geotiffs(layers: Covariates, files: Mapping[Path, list[str]]) -> None:
    """A file of the named layers for each path, from one pass over them all."""
    grid = layers.grid
    try:
        with gdal_settings(), ExitStack() as stack:
            writers = [
                stack.enter_context(_writer(layers.select(names), grid, path))
                for path, names in files.items()
            ]
            for span in grid.blocks(len(layers)):
                block = grid.part(*span)
                values = layers.values_on(block).reshape(-1, *block.shape)
                for write, names in zip(writers, files.values(), strict=True):
                    write(
                        values[[layers.names.index(name) for name in names]],
                        Window.from_slices(*span),
                    )
    except (RasterioError, ElementTree.ParseError):
        raise IncompleteError from None


@contextmanager
def _writer(
    layers: Covariates, grid: Grid, path: Path
) -> Iterator[Callable[[Array, Window], None]]:
    classes = {
        layers.names.index(name): _classes(layers.select(name)) for name in layers.categorical
    }
    codes = np.array([code for names in classes.values() for code in names])
    dtype = "float32" if (codes.astype("float32") == codes).all() else "float64"
    profile = {
        "driver": "GTiff",
        "height": grid.shape[0],
        "width": grid.shape[1],
        "count": len(layers),
        "dtype": dtype,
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
    checksums = list[tuple[Window, int]]()

    def write(values: Array, window: Window) -> None:
        values = values.astype(dtype, "C")
        dataset.write(values, window=window)
        checksums.append((window, _checksum(values)))

    with rasterio.open(path, "w", **profile) as dataset:
        dataset.descriptions = tuple(layers.names)
        dataset.units = tuple(layer.unit or "" for layer in layers.layers.values())
        yield write
    _add_class_names(Path(f"{path}.aux.xml"), classes)
    # GDAL writes the last tiles as it closes the file, and is silent if that fails.
    with rasterio.open(path) as dataset:
        if bool(dataset.crs) != bool(grid.crs) or any(
            _checksum(dataset.read(window=window)) != crc for window, crc in checksums
        ):
            raise IncompleteError


def _checksum(values: np.ndarray) -> int:
    """A tile that is all missing reads back with a NaN of GDAL's own, so NaNs are made alike."""
    return zlib.crc32(np.where(np.isnan(values), np.inf, values).data)


def _classes(single: Covariates) -> dict[float, str]:
    """A name for each code that the layer names or holds, so that it reads back as classes."""
    [layer] = single.layers.values()
    codes, grid = set(layer.classes or ()), layer.grid
    # A model's maps name all their codes, and are costly to go through.
    for span in () if codes and isinstance(layer.source, ComputedSource) else grid.blocks(1):
        values = single.values_on(grid.part(*span))
        codes.update(np.unique(values[~np.isnan(values)]).tolist())
    return {float(code): layer.class_name(code) for code in sorted(codes)}


def _add_class_names(path: Path, classes: dict[int, dict[float, str]]) -> None:
    """An attribute table for each band. GDAL may have begun the file, for an unusual CRS."""
    root = ElementTree.parse(path).getroot() if path.exists() else ElementTree.Element("PAMDataset")
    for band, names in classes.items():
        if (node := root.find(f"PAMRasterBand[@band='{band + 1}']")) is None:
            node = SubElement(root, "PAMRasterBand", band=str(band + 1))
        table = SubElement(node, "GDALRasterAttributeTable", tableType="thematic")
        whole = all(code.is_integer() and abs(code) < 2**31 for code in names)
        fields = ("Value", _INTEGER if whole else _REAL, _VALUE), ("Class", _TEXT, _NAME)
        for index, field in enumerate(fields):
            definition = SubElement(table, "FieldDefn", index=str(index))
            for tag, text in zip(("Name", "Type", "Usage"), field, strict=True):
                SubElement(definition, tag).text = str(text)
        for index, (code, name) in enumerate(names.items()):
            row = SubElement(table, "Row", index=str(index))
            for text in (f"{code:.17g}", name):
                SubElement(row, "F").text = text
    if classes:
        path.write_bytes(ElementTree.tostring(root, encoding="unicode").encode())
