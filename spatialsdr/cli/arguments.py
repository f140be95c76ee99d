"""The command line's options."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import spatialsdr as sdr

from .flags import BIAS, LAYERS, POINTS, SHARED, TARGET_GROUP, Flags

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


_DEPENDENT = {"--min-events": "--by", "--bias-": "--bias", "--target-group-": "--target-group"}
_APART = {"mark": ("method", "outcome", "omission"), "omission": ("by",)}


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
            "rasters",
            metavar="RASTER",
            nargs="+",
            help="rasters, gridded tables or folders; or one table of the layers' values",
        )
        command.add_argument("--window", metavar="W", help="a polygon file, or xmin,ymin,xmax,ymax")
        command.add_argument("--window-layer", metavar="NAME", help="if that file has several")
        command.add_argument(
            "--out", metavar="DIR", type=Path, required=True, help="the output folder"
        )
    demo.set_defaults(mark=None, omission=None)
    demo.add_argument(
        "--out", metavar="DIR", type=Path, help="default: a new spatialsdr-demo folder"
    )
    for command in (fit, demo):
        command.add_argument(
            "--method",
            type=str.lower,
            choices=METHODS,
            help="default: index, with kernel for the maps; wpsvm with --quick; sir with --by",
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
            help="allow first for this layer or, with --outcome or --mark, column; repeatable",
        )
        command.add_argument("--min-events", metavar="N", type=int, help="for --by; default: 50")
        command.add_argument("--cell-size", type=float, help="the side of the chessboard's squares")
        command.add_argument("--jobs", metavar="N", type=int, help="processes; -1 for every core")
        command.add_argument("--quick", action="store_true", help="fit and map only; no report")
        command.add_argument("--components", metavar="K", type=int, help="how many predictors")
    for command in (fit, demo, predict):
        command.add_argument("--overwrite", action="store_true", help="replace earlier output")
    predict.add_argument(
        "--no-unit-check", action="store_true", help="take layers that seem to be in other units"
    )
    fit.add_argument(
        "--no-clean", action="store_true", help="keep stray cells and rare classes as they are"
    )
    predict.add_argument(
        "--future",
        metavar="[NAME=]PATH",
        action="append",
        default=[],
        help="a file or folder of layers to compare with RASTER, the present; repeatable",
    )
    for command in (fit, predict):
        command.add_argument(
            "--omission",
            metavar="SHARE",
            type=_omission,
            help="of records that the suitable cells leave out, or tss; default: 0.1",
        )
    fit.add_argument("--outcome", metavar="COLUMN", help="explain this column of 1 and 0")
    fit.add_argument("--mark", metavar="COLUMN", help="explain this column of numbers")
    fit.add_argument("--buffer", type=float, help="limit the window to this far from the points")
    fit.add_argument("--snap", type=float, help="move points this far at most to a valid cell")
    fit.add_argument(
        "--one-per-cell",
        action="store_true",
        help="keep one record a cell, of each group with --by",
    )
    fit.add_argument("--count", default="auto", help="a column of counts, or None")
    fit.add_argument(
        "--all-rows", action="store_true", help="keep absences, dead trees and further stems"
    )
    fit.add_argument("--bias", metavar="RASTER", help="a layer of relative sampling effort")
    fit.add_argument(
        "--target-group", metavar="POINTS", help="records gathered the same way, as the dummies"
    )
    _add_reader(fit, "the points", POINTS)
    _add_reader(predict, "any table", {name: POINTS[name] for name in SHARED})
    for command in (fit, predict):
        _add_reader(command, "the layers", LAYERS)
    _add_reader(fit, "the bias layer", BIAS)
    _add_reader(fit, "the target group", TARGET_GROUP)
    return parser


def parsed(arguments: Sequence[str] | None) -> argparse.Namespace:
    """The options, unless one of them would have no effect."""
    options = (own := parser()).parse_args(arguments)
    given = [name for name, value in vars(options).items() if value not in (None, False, [])]
    checks = ("given", "cell_size", "jobs") if "quick" in given and "by" not in given else ()
    for name in given:
        flag = f"--{name.replace('_', '-')}"
        if name in checks:
            own.error(f"{flag} is for the checks that --quick skips")
        if name in _APART and (other := next((n for n in _APART[name] if n in given), None)):
            own.error(f"{flag} has no effect with --{other}")
        for start, needed in _DEPENDENT.items():
            if flag.startswith(start) and needed[2:].replace("-", "_") not in given:
                own.error(f"{flag} has no effect without {needed}")
    return options


def _add_reader(command: argparse.ArgumentParser, what: str, flags: Flags) -> None:
    group = command.add_argument_group(f"reading {what}")
    for keyword, flag in flags.items():
        group.add_argument(flag, **_KEYWORDS[keyword])


def _omission(text: str) -> float | str:
    return "tss" if text.lower() == "tss" else float(text)


def numbers(text: str) -> list[float]:
    return [float(part) for part in re.split(r"[,\s]+", text.strip("[]() ")) if part]


def missing_values(text: str) -> tuple[str, list[float]]:
    """A layer's name, which is empty for every layer, and its values."""
    name, _, values = text.rpartition("=")
    return name, numbers(values)


def classes(text: str) -> tuple[str, dict[float, str]]:
    """A layer's name, and any names for its codes: "cover=1:forest,2:crop"."""
    name, *parts = re.split(r"[=,]\s*(-?\d+(?:\.\d+)?):", text)
    return name, dict(zip(map(float, parts[::2]), parts[1::2], strict=True))


_KEYWORDS: dict[str, dict[str, Any]] = {
    "x": {"metavar": "COLUMN", "help": "a table's column of x or longitude"},
    "y": {"metavar": "COLUMN", "help": "a table's column of y or latitude"},
    "crs": {"metavar": "CRS", "help": "the CRS if a file has none, such as EPSG:4326"},
    "layer": {"metavar": "NAME", "help": "the layer or sheet, if the file has several"},
    "decimal": {"metavar": "MARK", "choices": [".", ","], "help": "the decimal mark"},
    "encoding": {"metavar": "NAME", "help": "such as cp1250"},
    "categorical": {
        "metavar": "NAME",
        "type": classes,
        "action": "append",
        "help": "a layer of classes, with any names as in cover=1:forest,2:crop; repeatable",
    },
    "columns": {
        "metavar": "NAME",
        "action": "append",
        "help": "a column of a table to take; repeatable",
    },
    "sheet": {"metavar": "NAME", "help": "the sheet, if a workbook has several grids"},
    "anchor": {"choices": ["centre", "corner"], "help": "what a table's x and y are"},
    "cell_size": {
        "metavar": "SIDE",
        "type": float,
        "help": "a quadrat's side, if a table's x and y number its quadrats",
    },
    "nodata": {
        "metavar": "[NAME=]VALUES",
        "type": missing_values,
        "action": "append",
        "help": "undeclared missing values, such as -9999, or rain=65535 for one layer; repeatable",
    },
}
