"""A whole forest, a map larger than memory, a million events, and the import."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from rasterio.windows import Window

import spatialsdr as sdr

from . import bci
from .inputs import write_stack
from .measure import Comparison, duration, faster, in_new_process, memory, overhead, seconds


def forest(folder: Path) -> Iterator[Comparison]:
    if not os.environ.get("SPATIALSDR_BCI"):
        print("SPATIALSDR_BCI is not set, so the forest is left out.")
        return
    plot, results = bci.load_plot(), []

    def fit_all(n_jobs):
        start = time.perf_counter()
        results.append(sdr.fit_each(plot, "sp", n_jobs=n_jobs))
        results[-1].to_html(folder / "forest.html", overwrite=True)
        return time.perf_counter() - start

    one, two = fit_all(1), fit_all(2)
    scored = results[0].table.dropna(subset="auc").index
    start = time.perf_counter()
    for species in scored:
        bci.peer_auc(plot.subset(f"sp == {species!r}"), "MaxEnt")
    peer = time.perf_counter() - start
    work = f"{len(results[0].table)} BCI species: fits, scores, tests, effects and the page"
    yield faster(work, one, f"elapid's MaxEnt, AUC alone ({len(scored)} species)", peer)
    yield Comparison("the same on two cores", duration(two))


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
    yield overhead(work, float(elapsed), "reading and writing alone", seconds(copy))
    yield memory(work, peak)


def many_events(folder: Path) -> Iterator[Comparison]:
    paths = write_stack(folder / "layers", 1000, 15)
    intensity = sdr.derive.transform(sdr.read_covariates(paths[0]), np.exp)
    for count in (10_000, 100_000, 1_000_000):
        points, out = folder / f"{count}.csv", folder / str(count)
        xy = sdr.simulate.poisson(count, intensity)
        np.savetxt(points, xy, "%.3f", ",", header="x,y", comments="")
        arguments = ["fit", str(points), str(folder / "layers"), "--out", str(out)]
        start = time.perf_counter()
        peak, _ = in_new_process(f"from spatialsdr.cli import main\nassert not main({arguments})")
        cost = f"{duration(time.perf_counter() - start)}, {peak:,.0f} MB"
        yield Comparison(f"`spatialsdr fit`, {count:,} events on 1,000 x 1,000 x 15", cost)


def analyses(folder: Path) -> Iterator[Comparison]:
    """It uses only what every release has, so it can be run beside an older one."""
    layers = sdr.simulate.gaussian_fields(10, shape=(200, 200), correlation=0.4, random_state=71)
    values = layers.to_arrays()
    density = np.exp(0.7 * values["X2"] - 0.3 * values["X5"] - 0.4 * values["X7"] ** 2)
    density = sdr.Covariates.from_arrays({"it": density}, layers.bounds)
    xy = sdr.simulate.thomas(2000, density, random_state=72)
    scenes = {"2,000 simulated events on 10 layers": lambda: sdr.SpatialScene(xy, layers)}
    scenes |= {"the gorillas": sdr.datasets.load_gorillas, "bei": sdr.datasets.load_bei}
    if os.environ.get("SPATIALSDR_BCI"):
        plot = bci.load_plot()
        scenes["an island species on 15 layers"] = lambda: plot.subset("sp == 'poular'")
    sdr.analyze(sdr.SpatialScene(xy[:100], layers.select("X2"))).to_html(folder / "first.html")
    for number, (name, scene) in enumerate(scenes.items()):
        start = time.perf_counter()
        sdr.analyze(scene()).to_html(folder / f"{number}.html")
        yield Comparison(f"`analyze` and its report, {name}", duration(time.perf_counter() - start))
    start = time.perf_counter()
    in_new_process(
        f"from spatialsdr.cli import main\nmain(['demo', '--out', {str(folder / 'demo')!r}])"
    )
    yield Comparison("`spatialsdr demo`", duration(time.perf_counter() - start))


def many_trees(folder: Path) -> Iterator[Comparison]:
    layers = sdr.simulate.gaussian_fields(15, shape=(100, 200))
    generator = np.random.default_rng(0)
    trees = pd.DataFrame(generator.random((250_000, 3)), columns=["x", "y", "dbh"])
    trees = trees.assign(
        sp=generator.zipf(1.5, len(trees)) % 300, died=generator.random(len(trees)) < 0.1
    )

    def work():
        scene = sdr.SpatialScene(trees, layers, outcome="died")
        scene.fit(sdr.KernelWPSVM()).probability().to_arrays()
        sdr.shift_test(scene, given="dbh")

    yield Comparison(
        "250,000 trees of 300 species: deaths mapped, and tested given size",
        duration(seconds(work)),
    )


def bands(folder: Path) -> Iterator[Comparison]:
    from elapid import MaxentModel

    layers = sdr.read_covariates(write_stack(folder, 1000, 10))
    xy = sdr.simulate.poisson(500, sdr.derive.transform(layers.select("layer0"), np.exp))

    def mapped(*kinds):
        fit = sdr.SpatialScene(xy, layers).fit(sdr.KernelWPSVM())
        return fit._maps(["suitability", *kinds], None, None, None).loaded()

    work, both = (
        "a kernel fit and its map of a million cells, with the band",
        seconds(lambda: mapped("uncertainty")),
    )
    yield overhead(work, both, "without the band", seconds(mapped))
    sample, cells = sdr.SpatialScene(xy, layers).sample(10_000), layers.values_on(layers.grid).T
    start, model = time.perf_counter(), MaxentModel(n_cpus=1)
    model.fit(sample.X.to_numpy(), sample.y)
    for part in np.array_split(cells, 20):
        model.predict(part)
    yield faster(
        work,
        both,
        "ten replicates of elapid's MaxEnt (one, times ten)",
        10 * (time.perf_counter() - start),
    )


def importing(folder: Path) -> Iterator[Comparison]:
    def cost(statement):
        code = f"from time import perf_counter as now\nt = now()\n{statement}\nprint(now() - t)"
        return min(float(in_new_process(code)[1][0]) for _ in range(5))

    peer = cost("import sklearn.base")
    for statement in ("import spatialsdr", "from spatialsdr import WPSVM"):
        yield overhead(f"`{statement}`", cost(statement), "`import sklearn.base`", peer)


COMPARISONS = [analyses, many_trees, bands, forest, large_map, many_events, importing]
