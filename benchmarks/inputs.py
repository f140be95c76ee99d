"""Made-up rasters and rows for the benchmarks."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window


def write_layer(path: Path, shape: tuple[int, int], seed: int, **profile) -> Path:
    """A tiled float32 GeoTIFF of waves and noise, with cells of one unit by default."""
    generator = np.random.default_rng(seed)
    height, width = shape
    profile = {"transform": rasterio.Affine(1, 0, 0, 0, -1, height), "tiled": True} | profile
    across = np.sin(np.linspace(0, generator.uniform(10, 60), width) + seed, dtype="float32")
    down = np.cos(np.linspace(0, generator.uniform(10, 60), height) + seed, dtype="float32")
    noise = generator.normal(0, 0.3, (256, width)).astype("float32")
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", **profile) as raster:
        for top in range(0, height, 256):
            rows = down[top : top + 256, None]
            raster.write(
                across + rows + noise[: len(rows)], 1, window=Window(0, top, width, len(rows))
            )
    return path


def write_stack(folder: Path, side: int, count: int) -> list[Path]:
    folder.mkdir(exist_ok=True)
    return [write_layer(folder / f"layer{i}.tif", (side, side), i) for i in range(count)]


def labelled_rows(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated covariates, with about four dummies for each event."""
    generator = np.random.default_rng(7)
    X = generator.normal(size=(n, p))
    X += 0.6 * generator.normal(size=(n, 1))
    odds = np.exp(-1.3 + 0.7 * X[:, 0] - 0.3 * X[:, 1] ** 2)
    return X, (generator.random(n) < odds / (1 + odds)).astype(int)
