"""What the commands read and write."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

import spatialsdr as sdr

from ..inference.attempts import Attempts
from ..inference.together import FEWEST_GROUPS
from ..io.paths import file_names, refuse_to_replace
from ..io.writers import write_bytes, write_csv, write_geotiff
from .arguments import METHODS, numbers

_MAPS = ("predictors", "intensity", "suitability")
_PROJECTED = (*_MAPS, "extrapolation")
# Everything that any run may write, so that the files of two runs are never mixed unasked.
_OUTPUTS = (
    "report.html",
    "dropped.csv",
    "model.sdr",
    *(f"{name}.tif" for name in _PROJECTED),
    "loadings.csv",
    "intervals.csv",
    "effects.csv",
    "differences.csv",
    "gradients.tif",
    "predictors.png",
    "scatter.png",
    "loadings.png",
    "groups.csv",
    "distances.csv",
    "predictors",
    "models",
)
_DEMO_TITLE = "Gorilla nests, Kagwene (data: WCS-TMLP)"


def run(options: argparse.Namespace) -> None:
    out = options.out or _demo_folder(options.overwrite)
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder; {out} is a file.")
    (_predict if options.command == "predict" else _fit)(options, out)


def _predict(options: argparse.Namespace, out: Path) -> None:
    for name in () if options.overwrite else _PROJECTED:
        refuse_to_replace(out / f"{name}.tif")
    model = sdr.load_model(options.model)
    _write_maps(model, _PROJECTED, out, _layers(options), _window(options))
    print(f"Mapped {', '.join(model.names)}. Wrote {out}")


def _write_maps(
    model: sdr.Model | sdr.SceneFit,
    names: Iterable[str],
    out: Path,
    layers: Any,
    window: Any = None,
) -> None:
    for name in names:
        mapped = getattr(model, name)(layers, window=window)
        write_geotiff(mapped, out / f"{name}.tif", overwrite=True)


def _fit(options: argparse.Namespace, out: Path) -> None:
    for name in () if options.overwrite else _OUTPUTS:
        refuse_to_replace(out / name)
    scene = _scene(options)
    if options.where is not None:
        scene = scene.subset(options.where)
    (_fit_one if options.by is None else _fit_groups)(scene, options, out)
    if len(dropped := scene.dropped):
        write_csv(dropped.to_wkt().rename_axis("row"), out / "dropped.csv")
    print(f"{scene.n_events:,} events, {len(scene.covariates)} layers. Wrote {out}")


def _clear(out: Path) -> None:
    """Once there is a new result, remove the files of the old, which would pass for its own."""
    for name in _OUTPUTS:
        if (out / name).is_file():
            (out / name).unlink()


def _estimator(options: argparse.Namespace) -> Any:
    settings = {} if options.components is None else {"n_components": options.components}
    return getattr(sdr, METHODS[options.method or "wpsvm"])(**settings)


def _fit_one(scene: sdr.SpatialScene, options: argparse.Namespace, out: Path) -> None:
    from ..plot.figures import as_png

    analysis = None
    if options.quick:
        fit = scene.fit(_estimator(options))
    else:
        estimator = options.method and _estimator(options)
        analysis = sdr.analyze(
            scene,
            estimator,
            given=options.given,
            n_components=options.components,
            cell_size=options.cell_size,
            n_jobs=options.jobs,
        )
        fit = analysis.fit
    intervals = analysis and analysis.reading.supported_intervals
    model = fit.model
    _clear(out)
    model.save(out / "model.sdr")
    if analysis:
        title = _DEMO_TITLE if options.command == "demo" else Path(options.points).name
        analysis.to_html(out / "report.html", title=", ".join(filter(None, [title, options.where])))
        print(analysis.summary(), end="\n\n")
    # The demo takes no --window, so its maps cover the whole layers, as those of predict do.
    _write_maps(
        fit, _MAPS, out, sdr.datasets.folder("gorillas") if options.command == "demo" else None
    )
    write_csv(fit.loadings, out / "loadings.csv")
    if analysis and analysis.effects:
        write_csv(analysis.effects.table, out / "effects.csv")
    if analysis and analysis.intervals:
        write_csv(analysis.intervals.table, out / "intervals.csv")
    write_bytes(as_png(fit.plot()), out / "predictors.png")
    write_bytes(as_png(sdr.plot.scatter(fit)), out / "scatter.png")
    write_bytes(as_png(sdr.plot.loadings(intervals or fit)), out / "loadings.png")


def _fit_groups(scene: sdr.SpatialScene, options: argparse.Namespace, out: Path) -> None:
    from ..workflow.page import community_page

    estimator, cell_size = _estimator(options), scene.folds(options.cell_size).cell_size
    community = sdr.fit_each(
        scene,
        options.by,
        estimator,
        min_events=options.min_events,
        cell_size=cell_size,
        n_jobs=options.jobs,
        given=options.given,
    )
    comparison = None
    if 2 <= len(community.table) < FEWEST_GROUPS:
        comparison = Attempts()(
            "", lambda: sdr.compare_groups(scene, options.by, min_events=options.min_events)
        )
    stems = dict(zip(community.fits, file_names(community.fits), strict=True))
    files = {group: f"predictors/{stem}.tif" for group, stem in stems.items()}
    models = {group: f"models/{stem}.sdr" for group, stem in stems.items()}
    listed = community.table.join(community.niches).assign(
        file=pd.Series(files, dtype=object), model=pd.Series(models, dtype=object)
    )
    skipped = community.skipped.to_frame().assign(reason="skipped: too few events, or no group")
    table = pd.concat([listed, skipped])
    _clear(out)
    write_csv(table, out / "groups.csv")
    write_csv(community.distances, out / "distances.csv")
    if comparison:
        write_csv(comparison.table, out / "differences.csv")
    if community.gradients is not None:
        write_geotiff(community.gradients, out / "gradients.tif")
    for group, fit in community.fits.items():
        fit.to_geotiff(out / files[group], overwrite=True)
        fit.save(out / models[group], overwrite=True)
    settings = {
        "estimator": repr(estimator),
        "rows": options.where,
        "chessboard square": cell_size,
        "fewest events": options.min_events,
        "tests allow for": ", ".join(options.given) or None,
        "seed": 0,
    }
    page = community_page(
        community, comparison, scene, f"{Path(options.points).name}, by {options.by}", settings
    )
    write_bytes(page.encode(), out / "report.html")


def _scene(options: argparse.Namespace) -> sdr.SpatialScene:
    if options.command == "demo":
        return sdr.datasets.load_gorillas()
    return sdr.SpatialScene(
        sdr.read_points(options.points, **_reading(options, "x", "y", "crs", "layer")),
        _layers(options),
        window=_window(options),
        buffer=options.buffer,
        count=None if options.count == "None" else options.count,
    )


def _layers(options: argparse.Namespace) -> sdr.Covariates:
    settings = _reading(options, "categorical", "sheet", "anchor", "nodata")
    return sdr.read_covariates(options.rasters, crs=options.layers_crs, **settings)


def _reading(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in (*names, "decimal", "encoding")}


def _window(options: argparse.Namespace) -> Any:
    window = options.window
    if window is not None and re.fullmatch(r"[-+\d.e,\s]+", window) and not Path(window).exists():
        return numbers(window)
    return window


def _demo_folder(overwrite: bool) -> Path:
    """A folder of its own for each run, so that the demo can be repeated and replaces nothing."""
    folder, run = Path("spatialsdr-demo"), 1
    while folder.exists() and not overwrite:
        run += 1
        folder = Path(f"spatialsdr-demo-{run}")
    return folder
