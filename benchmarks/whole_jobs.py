"""A whole forest, a map larger than memory, and the import."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import rasterio
from rasterio.windows import Window

import spatialsdr as sdr
from spatialsdr.spatial.sampling.dummies import default_count

from . import bci
from .inputs import write_stack
from .measure import Comparison, at_most, duration, faster, in_new_process, seconds, within


def forest(folder: Path) -> Iterator[Comparison]:
    if not os.environ.get("SPATIALSDR_BCI"):
        print("SPATIALSDR_BCI is not set, so the forest is left out.")
        return
    plot, results = bci.load_plot(), []

    def fit_all(n_jobs):
        start = time.perf_counter()
        results.append(sdr.fit_each(plot, "sp", sdr.WPSVM(), cell_size=100, n_jobs=n_jobs))
        return time.perf_counter() - start

    one, two = fit_all(1), fit_all(2)
    counts = results[0].table.dropna(subset="auc")["n_events"].sort_values()
    # The middle species of each sixth, by abundance.
    sampled = counts.index[len(counts) // 12 :: len(counts) // 6]
    start = time.perf_counter()
    for species in sampled:
        bci.peer_auc(plot.subset(f"sp == {species!r}"), "MaxEnt")
    # Scaled by rows, not species: a few abundant ones hold most of the trees.
    rows = counts + counts.map(default_count)
    peer = (time.perf_counter() - start) * rows.sum() / rows[sampled].sum()
    work = f"{len(results[0].table)} BCI species: WPSVM, held-out AUC and shift test"
    yield faster(
        work, one, f"elapid's MaxEnt, AUC alone ({len(sampled)} species, scaled by rows)", peer, 20
    )
    yield Comparison("the same on two cores", duration(two), "", "", "about 60 s", two < 70)


def large_map(folder: Path) -> Iterator[Comparison]:
    paths = write_stack(folder / "layers", 10_000, 10)
    peak, [elapsed] = in_new_process(
        "import time, numpy as np, spatialsdr as sdr, rasterio\n"
        "xy = np.random.default_rng(0).uniform(0, 10_000, (1000, 2))\n"
        f"fit = sdr.SpatialScene(xy, {str(folder / 'layers')!r}).fit(sdr.WPSVM())\n"
        f"start = time.perf_counter()\nfit.to_geotiff({str(folder / 'map.tif')!r})\n"
        "print(time.perf_counter() - start)"
    )
    with rasterio.open(folder / "map.tif") as ours:
        # The same values, since the time to compress depends on them.
        profile, output = ours.profile | {"zlevel": 1, "predictor": 3}, ours.read()

    def copy():
        sources = [rasterio.open(path) for path in paths]
        with (
            rasterio.Env(GDAL_CACHEMAX=2**26),
            rasterio.open(folder / "copy.tif", "w", **profile) as target,
        ):
            for top in range(0, 10_000, 256):
                window = Window(0, top, 10_000, min(256, 10_000 - top))
                for source in sources:
                    source.read(1, window=window)
                target.write(output[:, top : top + 256], window=window)
        for source in sources:
            source.close()

    work = "a linear map of a 10,000 x 10,000 x 10 stack"
    yield at_most(work, float(elapsed), "reading and writing alone", seconds(copy), 1.5)
    yield within(work, peak, 1000)


def importing(folder: Path) -> Iterator[Comparison]:
    def cost(statement):
        code = f"from time import perf_counter as now\nt = now()\n{statement}\nprint(now() - t)"
        return min(float(in_new_process(code)[1][0]) for _ in range(5))

    peer = cost("import sklearn.base")
    for statement in ("import spatialsdr", "from spatialsdr import WPSVM"):
        yield at_most(f"`{statement}`", cost(statement), "`import sklearn.base`", peer, 1.3)


COMPARISONS = [forest, large_map, importing]
