"""What the commands work out and write."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

import spatialsdr as sdr

from ..io.paths import file_names
from ..io.results import (
    FITTED,
    GROUP_FOLDERS,
    GROUPED,
    PREDICTED,
    Results,
    replacing_results,
    require_apart,
)
from ..io.staging import remove_leftovers
from ..io.writers import write_bytes, write_csv, write_geotiff, write_geotiffs
from ..model import Predicting
from ..modelling.model import OMISSION
from .arguments import METHODS
from .flags import BOARD, SCENE, reworded, speaking_of
from .inputs import layer_paths, read_futures, read_layers, read_outline, read_scene, read_values

_DEMO_TITLE = "Gorilla nests, Kagwene (data: WCS-TMLP)"


def run(options: argparse.Namespace) -> None:
    out = (options.out or _demo_folder(options.overwrite)).expanduser()
    model = Path(options.model).expanduser() if options.command == "predict" else None
    names = PREDICTED if model else FITTED if options.by is None else GROUPED
    folders = [out, *(out / name for name in GROUP_FOLDERS if names is GROUPED)]
    require_apart(layer_paths(options), folders)
    with replacing_results(out, names, overwrite=options.overwrite, model=model) as results:
        summary = (_predict if model else _fit)(options, results)
    print(f"{summary} Wrote {out}")


def _predict(options: argparse.Namespace, results: Results) -> str:
    model, table = sdr.load_model(options.model), read_values(options)
    layers = read_layers(options) if table is None else None
    futures = read_futures(options)
    with speaking_of(SCENE):
        window, checks = read_outline(options), not options.no_unit_check
        results.require_room()
        if table is None:
            more = ["extrapolation", *["novelty"] * (not model._core.is_migrated)]
            _write_maps(model, more, options, results.new, layers, window, checks)
            if futures:
                _write_change(
                    model,
                    futures,
                    options,
                    results.new,
                    present=layers,
                    window=window,
                    check_units=checks,
                )
            return f"Mapped {', '.join(model.names)}."
        predicted = model.predict(table, nodata=table.attrs["nodata"], check_units=checks)
    _write_predictions(table, predicted, results.new)
    return f"Predicted {len(table):,} rows."


def _write_maps(
    source: Predicting,
    more: list[str],
    options: argparse.Namespace,
    out: Path,
    layers: Any = None,
    window: Any = None,
    check_units: bool = True,
) -> None:
    core = source._refitted_core
    kinds = ["predictors", *core.maps, *more]
    kinds += ["suitable"] * (core.surface.kind != "mark")
    kinds += ["uncertainty"] * core.surface.has_refits
    maps = source._maps(kinds, layers, window, check_units, _omission(options))
    write_geotiffs(maps, {out / f"{kind}.tif": core.names_of([kind]) for kind in kinds})


def _write_change(
    model: Predicting, futures: dict[str, Any], options: argparse.Namespace, out: Path, **where: Any
) -> None:
    from ..plot.figures import as_png

    change = sdr.range_change(model, futures, omission=_omission(options), **where)
    write_csv(change.table.rename(columns={"area": f"area ({change.unit})"}), out / "change.csv")
    write_geotiff(change.layer, out / "change.tif")
    write_geotiff(change.agreement, out / "futures.tif")
    write_bytes(as_png(change.plot()), out / "change.png")
    print(change)


def _omission(options: argparse.Namespace) -> float | str:
    return OMISSION if options.omission is None else options.omission


def _write_predictions(table: pd.DataFrame, predicted: pd.DataFrame, out: Path) -> None:
    own = pd.DataFrame(table).drop(columns="geometry", errors="ignore")
    whole = own.join(predicted, lsuffix="_original").rename_axis("row")
    write_csv(whole, out / "predictions.csv")


def _fit(options: argparse.Namespace, results: Results) -> str:
    scene = read_scene(options)
    results.require_room()
    if options.where is not None:
        scene = scene.subset(options.where)
    (_fit_one if options.by is None else _fit_groups)(scene, options, results.new)
    if len(dropped := scene.dropped):
        write_csv(dropped.to_wkt().rename_axis("row"), results.new / "dropped.csv")
    return f"{scene.n_events:,} events, {len(scene._survey.design.classes)} layers."


def _estimator(options: argparse.Namespace) -> Any:
    settings = {} if options.components is None else {"n_components": options.components}
    return getattr(sdr, "PSVM" if options.mark else METHODS[options.method or "wpsvm"])(**settings)


def _fit_one(scene: sdr.SpatialScene, options: argparse.Namespace, out: Path) -> None:
    from ..plot.figures import as_png

    analysis = None
    if options.quick:
        fit = scene.fit(_estimator(options), mark=options.mark)
    else:
        estimator = options.method and _estimator(options)
        analysis = sdr.analyze(
            scene,
            estimator,
            mark=options.mark,
            given=options.given,
            n_components=options.components,
            cell_size=options.cell_size,
            n_jobs=options.jobs,
        )
        fit = analysis.fit
    intervals = analysis and analysis._reading.supported(analysis.intervals)
    result, has_maps = analysis or fit, scene._survey.has_maps
    result.save(out / "model.sdr")
    if analysis:
        title = _DEMO_TITLE if options.command == "demo" else Path(options.points).name
        analysis.to_html(out / "report.html", title=", ".join(filter(None, [title, options.where])))
        print(reworded(str(analysis.summary()), BOARD), end="\n\n")
    # The demo takes no --window, so its maps cover the whole layers, as those of predict do.
    layers = sdr.datasets.folder("gorillas") if options.command == "demo" else None
    if has_maps:
        _write_maps(result, [], options, out, layers)
        write_bytes(as_png(fit.plot()), out / "predictors.png")
    else:
        _write_predictions(scene.points, result.predict(scene.points, nodata=[]), out)
    write_csv(fit.loadings, out / "loadings.csv")
    if analysis and analysis.effects:
        write_csv(analysis.effects.table, out / "effects.csv")
    if analysis and analysis.layer_curves:
        write_csv(analysis.layer_curves.table.set_index("layer"), out / "curves.csv")
    if analysis and analysis.intervals:
        write_csv(analysis.intervals.table, out / "intervals.csv")
    if options.mark is None:
        write_bytes(as_png(sdr.plot.scatter(fit)), out / "scatter.png")
    write_bytes(as_png(sdr.plot.loadings(intervals or fit)), out / "loadings.png")


def _fit_groups(scene: sdr.SpatialScene, options: argparse.Namespace, out: Path) -> None:
    community = sdr.fit_each(
        scene,
        options.by,
        _estimator(options) if options.method or options.components else None,
        mark=options.mark,
        min_events=50 if options.min_events is None else options.min_events,
        cell_size=options.cell_size,
        n_jobs=options.jobs,
        given=options.given,
    )
    stems = pd.Series(file_names(community.fits), list(community.fits), object)
    paths = {"file": "predictors/{}.tif", "model": "models/{}.sdr", "map": "maps/{}.tif"}
    files = pd.DataFrame({column: stems.map(path.format) for column, path in paths.items()})
    if not scene._survey.has_maps:
        files[["file", "map"]] = None
    skipped = community.skipped.to_frame().assign(reason="skipped: too few events, or no group")
    write_csv(
        pd.concat([community.table.join([community.niches, files]), skipped]), out / "groups.csv"
    )
    write_csv(community.distances, out / "distances.csv")
    if len(community.effects):
        write_csv(community.effects, out / "effects.csv")
    if community.comparison:
        write_csv(community.comparison.table, out / "differences.csv")
    if community.gradients is not None:
        write_geotiff(community.gradients, out / "gradients.tif")
    for group, fit in community.fits.items():
        own = files.loc[group]
        if own["file"]:
            kinds = ["predictors", fit._core.maps[-1]]
            names = {
                out / own[at]: fit._core.names_of([kind])
                for at, kind in zip(("file", "map"), kinds, strict=True)
            }
            write_geotiffs(fit._maps(kinds, None, None, None), names)
        fit.save(out / own["model"])
    if options.quick:
        return
    title = ", ".join(filter(None, [Path(options.points).name, options.where, f"by {options.by}"]))
    community.to_html(out / "report.html", title=title)
    print(reworded(str(community.summary()), BOARD), end="\n\n")


def _demo_folder(overwrite: bool) -> Path:
    """A folder of its own for each run, so that the demo can be repeated and replaces nothing."""
    folder, run = Path("spatialsdr-demo"), 1
    while folder.exists() and not overwrite:
        if remove_leftovers(folder) and not any(folder.iterdir()):
            break
        run += 1
        folder = Path(f"spatialsdr-demo-{run}")
    return folder
