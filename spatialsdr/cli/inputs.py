"""What the commands read: each flag is passed to the reader that it is for."""

import argparse
import re
from pathlib import Path
from typing import Any

import spatialsdr as sdr

from .arguments import numbers


def read_scene(options: argparse.Namespace) -> sdr.SpatialScene:
    if options.command == "demo":
        return sdr.datasets.load_gorillas()
    return sdr.SpatialScene(
        sdr.read_points(options.points, **_reading(options, "x", "y", "crs", "layer")),
        read_layers(options),
        window=read_area(options),
        buffer=options.buffer,
        count=None if options.count == "None" else options.count,
    )


def read_layers(options: argparse.Namespace) -> sdr.Covariates:
    settings = _reading(options, "categorical", "sheet", "anchor", "nodata")
    return sdr.read_covariates(options.rasters, crs=options.layers_crs, **settings)


def read_area(options: argparse.Namespace) -> Any:
    window = options.window
    if window is not None and re.fullmatch(r"[-+\d.e,\s]+", window) and not Path(window).exists():
        return numbers(window)
    return window


def layer_paths(options: argparse.Namespace) -> list[Path]:
    if options.command == "demo":
        return [sdr.datasets.folder("gorillas")]
    return [Path(source).expanduser() for source in options.rasters]


def _reading(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in (*names, "decimal", "encoding")}
