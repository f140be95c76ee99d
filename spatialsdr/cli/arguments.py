"""The command line's options."""

import argparse
import re
from pathlib import Path
from typing import NoReturn

import spatialsdr as sdr

METHODS = {
    "wpsvm": "WPSVM",
    "kernel": "KernelWPSVM",
    "sir": "SIR",
    "save": "SAVE",
    "dr": "DR",
    "nnir": "NNIR",
    "tse": "TSE",
    "index": "IndexModel",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"spatialsdr: error: {message} (see --help)\n")


def parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="spatialsdr", description=sdr.__doc__)
    parser.add_argument("--version", action="version", version=sdr.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    fit = commands.add_parser("fit", help="map the sufficient predictors of your own files")
    demo = commands.add_parser("demo", help="do the same for the bundled gorilla nests")
    predict = commands.add_parser("predict", help="map other layers with a saved model")
    predict.add_argument("model", metavar="MODEL", help="a saved model, such as DIR/model.sdr")
    fit.add_argument("points", metavar="POINTS", help="a vector file, or a table with coordinates")
    for command in (fit, predict):
        command.add_argument(
            "rasters", metavar="RASTER", nargs="+", help="rasters, gridded tables or folders"
        )
        command.add_argument("--window", metavar="W", help="a polygon file, or xmin,ymin,xmax,ymax")
        command.add_argument(
            "--out", metavar="DIR", type=Path, required=True, help="the output folder"
        )
    demo.add_argument(
        "--out", metavar="DIR", type=Path, help="default: a new spatialsdr-demo folder"
    )
    for command in (fit, demo):
        command.add_argument(
            "--method",
            type=str.lower,
            choices=METHODS,
            help="default: the best linear one on held-out squares; wpsvm with --quick or --by",
        )
        command.add_argument(
            "--where", metavar="QUERY", help="keep rows, such as \"status == 'A'\""
        )
        command.add_argument("--by", metavar="COLUMN", help="fit each species, or other group")
        command.add_argument(
            "--given",
            metavar="NAME",
            action="append",
            default=[],
            help="also test the other layers after allowing for this one; repeatable",
        )
        command.add_argument("--min-events", metavar="N", type=int, default=50, help="for --by")
        command.add_argument("--cell-size", type=float, help="the side of the chessboard's squares")
        command.add_argument("--jobs", metavar="N", type=int, help="processes; -1 for every core")
        command.add_argument("--quick", action="store_true", help="fit and map only; no report")
        command.add_argument("--components", metavar="K", type=int, help="how many predictors")
    for command in (fit, demo, predict):
        command.add_argument("--overwrite", action="store_true", help="replace earlier output")
    fit.add_argument("--buffer", type=float, help="limit the window to this far from the points")
    points = fit.add_argument_group("reading the points")
    points.add_argument("--x", help="the column of x or longitude")
    points.add_argument("--y", help="the column of y or latitude")
    points.add_argument("--crs", help="their CRS if the file has none, such as EPSG:4326")
    points.add_argument("--layer", help="the layer or sheet, if the file has several")
    points.add_argument("--count", default="auto", help="a column of counts, or None")
    for command in (fit, predict):
        _add_reading_options(command)
    return parser


def _add_reading_options(command: argparse.ArgumentParser) -> None:
    layers = command.add_argument_group("reading the layers")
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
        "--nodata", type=numbers, help="undeclared missing values, such as --nodata=-9999"
    )
    layers.add_argument("--layers-crs", help="the CRS of layers that have none")
    tables = command.add_argument_group("reading any table")
    tables.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    tables.add_argument("--encoding", help="such as cp1250")


def numbers(text: str) -> list[float]:
    return [float(part) for part in re.split(r"[,\s]+", text.strip("[]() ")) if part]
