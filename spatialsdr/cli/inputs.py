"""What the commands read: each flag is passed to the reader that it is for."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spatialsdr as sdr

from ..io.paths import is_path
from ..io.vectors import read_shapes
from .arguments import numbers
from .flags import BIAS, LAYERS, POINTS, SCENE, SHARED, TARGET_GROUP, Flags, speaking_of


def read_scene(options: argparse.Namespace) -> sdr.SpatialScene:
    if options.command == "demo":
        return sdr.datasets.load_gorillas()
    points, layers = _read(sdr.read_points, options.points, POINTS, options), read_layers(options)
    bias = _read(sdr.read_covariates, options.bias, BIAS, options)
    target_group = _read(sdr.read_points, options.target_group, TARGET_GROUP, options)
    with speaking_of(SCENE):
        return sdr.SpatialScene(
            points,
            layers,
            window=_window(options),
            window_layer=options.window_layer,
            all_rows=options.all_rows,
            count=None if options.count == "None" else options.count,
            bias=bias,
            target_group=target_group,
            buffer=options.buffer,
            snap=options.snap,
            one_per_cell=options.one_per_cell,
        )


def read_layers(options: argparse.Namespace) -> sdr.Covariates:
    return _read(sdr.read_covariates, options.rasters, LAYERS, options)


def read_outline(options: argparse.Namespace) -> Any:
    """The window for a model's maps, which take no layer of their own."""
    window, layer = _window(options), options.window_layer
    if layer is None:
        return window
    if not is_path(window):
        raise ValueError(f"--window-layer needs a file as --window; got {options.window}.")
    return read_shapes(window, layer=layer)


def layer_paths(options: argparse.Namespace) -> list[Path]:
    if options.command == "demo":
        return [sdr.datasets.folder("gorillas")]
    sources = [*options.rasters, getattr(options, "bias", None)]
    return [Path(source).expanduser() for source in sources if source]


def _read(read: Callable[..., Any], source: Any, flags: Flags, options: argparse.Namespace) -> Any:
    if source is None:
        return None
    own = {name: getattr(options, flag[2:].replace("-", "_")) for name, flag in flags.items()}
    settings = {name: getattr(options, name) for name in SHARED}
    settings |= {name: value for name, value in own.items() if value is not None}
    if "categorical" in settings:
        settings["categorical"] = dict(settings["categorical"])
    if "nodata" in settings:
        settings["nodata"] = _nodata(settings["nodata"], flags["nodata"])
    with speaking_of(flags):
        return read(source, **settings)


def _nodata(given: list[tuple[str, list[float]]], flag: str) -> Any:
    by_layer: dict[str, list[float]] = {}
    for name, values in given:
        by_layer.setdefault(name, []).extend(values)
    if "" in by_layer and len(by_layer) > 1:
        raise ValueError(
            f"Either every {flag} names its layer, or none does; got {by_layer['']} with no name."
        )
    return by_layer.get("", by_layer)


def _window(options: argparse.Namespace) -> Any:
    window = options.window
    if window is not None and re.fullmatch(r"[-+\d.e,\s]+", window) and not Path(window).exists():
        return numbers(window)
    return window
