"""The command line: ``spatialsdr fit`` and ``spatialsdr demo``."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import spatialsdr as sdr

_METHODS = {
    "wpsvm": "WPSVM",
    "kernel": "KernelWPSVM",
    "sir": "SIR",
    "save": "SAVE",
    "dr": "DR",
    "nnir": "NNIR",
    "tse": "TSE",
    "index": "IndexModel",
}
_OUTPUTS = ("predictors.tif", "loadings.csv", "predictors.png", "scatter.png", "loadings.png")
# Messages name Python's keywords; here the same options are flags.
_KEYWORD = re.compile(r"(?<![\w'])(x|y|crs|layer|sheet|anchor|nodata|decimal|encoding|count)=")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"spatialsdr: error: {message} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = _parser().parse_args(arguments)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("note", message)
        try:
            _run(options)
        except (ValueError, OSError, MemoryError) as error:
            _say("error", error)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0


def _say(kind: str, message: object) -> None:
    line = _KEYWORD.sub(r"--\1=", " ".join(str(message).split()))
    print(f"spatialsdr: {kind}: {line}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="spatialsdr", description=sdr.__doc__)
    parser.add_argument("--version", action="version", version=sdr.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    fit = commands.add_parser("fit", help="map the sufficient predictors of your own files")
    demo = commands.add_parser("demo", help="do the same for the bundled gorilla nests")
    fit.add_argument("points", metavar="POINTS", help="a vector file, or a table with coordinates")
    fit.add_argument(
        "rasters", metavar="RASTER", nargs="+", help="rasters, gridded tables or folders"
    )
    fit.add_argument("--window", metavar="W", help="a polygon file, or xmin,ymin,xmax,ymax")
    fit.add_argument("--out", metavar="DIR", type=Path, required=True, help="the output folder")
    demo.add_argument(
        "--out", metavar="DIR", type=Path, help="default: a new spatialsdr-demo folder"
    )
    for command in (fit, demo):
        command.add_argument("--method", type=str.lower, choices=_METHODS, default="wpsvm")
        command.add_argument("--components", metavar="K", type=int, help="how many predictors")
        command.add_argument("--overwrite", action="store_true", help="replace earlier output")
    points = fit.add_argument_group("reading the points")
    points.add_argument("--x", help="the column of x or longitude")
    points.add_argument("--y", help="the column of y or latitude")
    points.add_argument("--crs", help="their CRS if the file has none, such as EPSG:4326")
    points.add_argument("--layer", help="the layer or sheet, if the file has several")
    points.add_argument("--count", default="auto", help="a column of counts, or None")
    layers = fit.add_argument_group("reading the layers")
    layers.add_argument(
        "--categorical",
        metavar="NAME",
        action="append",
        default=[],
        help="a layer of classes; repeatable",
    )
    layers.add_argument("--sheet", help="the sheet, if a workbook has several grids")
    layers.add_argument("--anchor", choices=["centre", "corner"], help="what a table's x and y are")
    layers.add_argument(
        "--nodata", type=_numbers, help="undeclared missing values, such as --nodata=-9999"
    )
    layers.add_argument("--layers-crs", help="the CRS of layers that have none")
    tables = fit.add_argument_group("reading any table")
    tables.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    tables.add_argument("--encoding", help="such as cp1250")
    return parser


def _numbers(text: str) -> list[float]:
    return [float(part) for part in re.split(r"[,\s]+", text.strip("[]() ")) if part]


def _scene(options: argparse.Namespace) -> Any:
    if options.command == "demo":
        return sdr.datasets.load_gorillas()

    def given(*names: str) -> dict[str, Any]:
        return {name: getattr(options, name) for name in (*names, "decimal", "encoding")}

    window = options.window
    if window is not None and re.fullmatch(r"[-+\d.e,\s]+", window) and not Path(window).exists():
        window = _numbers(window)
    return sdr.SpatialScene(
        sdr.read_points(options.points, **given("x", "y", "crs", "layer")),
        sdr.read_covariates(
            options.rasters,
            crs=options.layers_crs,
            **given("categorical", "sheet", "anchor", "nodata"),
        ),
        window=window,
        count=None if options.count == "None" else options.count,
    )


def _demo_folder(overwrite: bool) -> Path:
    """A folder of its own for each run, so that the demo can be repeated and replaces nothing."""
    folder, run = Path("spatialsdr-demo"), 1
    while folder.exists() and not overwrite:
        run += 1
        folder = Path(f"spatialsdr-demo-{run}")
    return folder


def _run(options: argparse.Namespace) -> None:
    from .io.paths import refuse_to_replace
    from .io.writers import write_bytes, write_csv
    from .plot.figures import as_png

    out = options.out or _demo_folder(options.overwrite)
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder; {out} is a file.")
    for name in () if options.overwrite else _OUTPUTS:
        refuse_to_replace(out / name)
    scene = _scene(options)
    settings = {} if options.components is None else {"n_components": options.components}
    fit = scene.fit(getattr(sdr, _METHODS[options.method])(**settings))
    fit.to_geotiff(out / "predictors.tif", overwrite=True)
    write_csv(fit.loadings, out / "loadings.csv", overwrite=True)
    write_bytes(as_png(fit.plot()), out / "predictors.png", overwrite=True)
    write_bytes(as_png(sdr.plot.scatter(fit)), out / "scatter.png", overwrite=True)
    write_bytes(as_png(sdr.plot.loadings(fit)), out / "loadings.png", overwrite=True)
    print(f"{scene.n_events:,} events, {len(scene.covariates)} layers. Wrote {out}")
