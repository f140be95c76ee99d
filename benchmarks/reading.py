"""Reading rasters."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio

import spatialsdr as sdr

from .inputs import write_layer, write_stack
from .measure import Comparison, faster, in_new_process, memory, seconds


def sampling(folder: Path) -> Iterator[Comparison]:
    paths = write_stack(folder, 1500, 15)
    xy = np.random.default_rng(0).uniform(0, 1500, (200_000, 2))
    ours = seconds(lambda: sdr.read_covariates(paths).at(xy))

    def peer():
        with rasterio.open(paths[0]) as raster:
            return list(raster.sample(xy))

    work = "200,000 points x 15 GeoTIFFs, sampled"
    yield faster(work, ours, "rasterio `sample` (one file x 15)", 15 * seconds(peer))


def small_window(folder: Path) -> Iterator[Comparison]:
    transform = rasterio.Affine(1 / 120, 0, -180, 0, -1 / 120, 90)
    path = write_layer(folder / "world.tif", (21_600, 43_200), 0, transform=transform, crs=4326)
    peak, _ = in_new_process(
        "import numpy as np, spatialsdr as sdr\n"
        "xy = np.random.default_rng(0).uniform(5, 10, (500, 2))\n"
        f"sdr.SpatialScene(xy, {str(path)!r}, window=(5, 5, 10, 10)).fit(sdr.WPSVM())"
    )
    yield memory("a 5° window of a 43,200 x 21,600 file, loaded and fitted", peak)


COMPARISONS = [sampling, small_window]
