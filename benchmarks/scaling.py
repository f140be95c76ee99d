"""Every public feature at a usual size and at ten times that."""

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

import spatialsdr as sdr
from spatialsdr import cli, screening, simulate

from .inputs import labelled_rows, write_stack
from .measure import duration, peak_megabytes, seconds

ESTIMATORS = [
    sdr.WPSVM,
    sdr.KernelWPSVM,
    sdr.IndexModel,
    sdr.SIR,
    sdr.SAVE,
    sdr.DR,
    sdr.NNIR,
    sdr.TSE,
]


def features(folder: Path, factor: int) -> dict[str, Callable[[], Any]]:
    """The usual size is 1,000 events on 300 x 300 cells x 8 layers, or 100 x 2,000 to screen."""
    side = round(300 * factor**0.5)
    layers = sdr.read_covariates(paths := write_stack(folder, side, 8))
    first = layers.select("layer0")
    xy = simulate.poisson(1000 * factor, sdr.derive.transform(first, np.exp))
    table = pd.DataFrame(xy, columns=["x", "y"]).assign(sp=np.arange(len(xy)) % 4)
    table["size"] = first.at(xy)["layer0"] + np.random.default_rng(0).normal(size=len(xy))
    table["died"], table["tag"] = table["size"] > 1.5, table.index
    table.to_csv(folder / "points.csv", index=False)
    cells = layers.grid.centres()
    pd.DataFrame(cells, columns=["x", "y"]).join(first.at(cells)).to_csv(
        folder / "grid.csv", index=False
    )
    scene = sdr.SpatialScene(table, layers)
    fit = scene.fit(sdr.WPSVM())
    X, y = labelled_rows(5000 * factor, 8)
    places = np.random.default_rng(0).random((len(X), 2))
    wide = simulate.family_data("S1", n=100, p=2000 * factor)
    rivers = shapely.linestrings(np.random.default_rng(0).uniform(0, side, (8, 2)))

    def estimator(kind):
        located = {"coordinates": places} if kind in (sdr.IndexModel, sdr.NNIR, sdr.TSE) else {}
        return lambda: kind().fit(X, y, **located).transform(X)

    def fresh():
        """A scene keeps what it has worked out, so each timing needs its own."""
        return sdr.SpatialScene(table, layers)

    def check(run, kind=sdr.WPSVM, **options):
        return lambda: run(fresh().fit(kind()), **options)

    census = table[["tag", "x", "y"]].assign(dbh=np.random.default_rng(1).lognormal(size=len(xy)))
    model = scene.fit(sdr.KernelWPSVM()).save(folder / "model.sdr")
    future = sdr.write_geotiff(layers, folder / "future.tif")

    def outcome():
        return sdr.SpatialScene(table.assign(dbh=census["dbh"]), layers, outcome="died")

    def command(*options, start=("fit", folder / "points.csv")):
        arguments = [
            *start,
            *paths,
            "--out",
            folder / "out",
            "--overwrite",
            *options,
        ]
        with contextlib.redirect_stdout(io.StringIO()):
            if cli.main(list(map(str, arguments))):
                raise RuntimeError("The command failed.")

    screens = (
        "HOLP",
        "SIS",
        "RRCS",
        "Combined",
        "NEL",
        "NLS",
        "QaSIS",
        "IterativeNEL",
        "IterativeNLS",
    )
    return {
        **{f"estimator: {kind.__name__}": estimator(kind) for kind in ESTIMATORS},
        **{
            f"estimator: {n}": lambda n=n: getattr(screening, n)().fit(wide.X, wide.y)
            for n in screens
        },
        "estimator: screen_and_test": lambda: screening.screen_and_test(
            wide.X, wide.y, wide.kinship
        ),
        "read_points, CSV": lambda: sdr.read_points(folder / "points.csv"),
        "read_covariates, GeoTIFF": lambda: sdr.read_covariates(paths),
        "read_covariates, table": lambda: sdr.read_covariates(folder / "grid.csv"),
        "derive.terrain": lambda: sdr.derive.terrain(first),
        "derive.distance": lambda: sdr.derive.distance(rivers, layers).to_arrays(),
        "simulate.gaussian_fields": lambda: simulate.gaussian_fields(8, shape=(side, side)),
        "scene: build": fresh,
        "scene: sample, thinned": lambda: fresh().sample(thin=True),
        **{
            f"scene: {kind.__name__} and maps": check(lambda f: f.predictors().to_arrays(), kind)
            for kind in ESTIMATORS
        },
        "scene: intensity": check(lambda f: f.intensity().to_arrays()),
        "scene: to_geotiff": lambda: fit.to_geotiff(folder / "map.tif", overwrite=True),
        "scene: to_geopackage": lambda: fit.to_geopackage(folder / "fit.gpkg", overwrite=True),
        "scene: evaluate": lambda: sdr.evaluate(fresh(), {"": sdr.WPSVM()}),
        "scene: shift_test": lambda: sdr.shift_test(fresh()),
        "scene: effects": lambda: sdr.effects(fresh()),
        "scene: select_dimension": lambda: sdr.select_dimension(fresh(), max_components=2),
        "scene: bootstrap, 20 refits": check(sdr.bootstrap, n_resamples=20),
        "scene: response_curves": check(sdr.response_curves, n_resamples=20),
        "scene: layer_curves": check(sdr.layer_curves),
        "scene: diagnose": check(sdr.diagnose),
        "scene: range_change": check(sdr.range_change, future=layers),
        "scene: importance": check(sdr.importance, sdr.KernelWPSVM, n_repeats=2),
        "scene: screen_layers": lambda: sdr.screen_layers(fresh()),
        "scene: fit_each, 4 groups": lambda: sdr.fit_each(fresh(), "sp"),
        "scene: PSVM and its summary": lambda: fresh().fit(sdr.PSVM(), mark="size").summary(),
        "derive.interpolate, 300 cores": lambda: sdr.derive.interpolate(
            table[:300], layers, columns="size"
        ).to_arrays(),
        "link_censuses": lambda: sdr.link_censuses(census, census[1:], years=5),
        "scene: outcome, tested with given": lambda: sdr.effects(outcome(), given="dbh"),
        "scene: outcome, mapped": lambda: (
            outcome().fit(sdr.KernelWPSVM()).probability().to_arrays()
        ),
        "scene: uncertainty": check(lambda f: f.uncertainty().to_arrays(), sdr.KernelWPSVM),
        "scene: novelty": check(lambda f: f.novelty().loaded()),
        "scene: range_change, 3 futures": check(
            sdr.range_change, sdr.KernelWPSVM, future=dict.fromkeys("abc", layers)
        ),
        "command line: predict --future": lambda: command(
            "--future", future, start=("predict", model)
        ),
        "command line: fit --quick": lambda: command("--quick"),
        "command line: fit --by": lambda: command("--by", "sp"),
        "command line: fit (analyze, report)": command,
    }


def rows(folder: Path, only: str) -> Iterator[list[str]]:
    usual, large = features(folder / "usual", 1), features(folder / "large", 10)
    for name in (name for name in usual if only in name):
        times = [seconds(work[name], 0.3) for work in (usual, large)]
        peaks = [peak_megabytes(work[name]) for work in (usual, large)]
        growth = times[1] / times[0], peaks[1] / peaks[0]
        marks = [f"{g:.1f}x" for g in growth]
        yield [name, *map(duration, times), marks[0], *(f"{peak:,.1f}" for peak in peaks), marks[1]]
