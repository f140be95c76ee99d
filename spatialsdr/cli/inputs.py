"""What the commands read: each flag is passed to the reader that it is for."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import spatialsdr as sdr

from ..io.paths import is_path
from ..io.tables.columns import CoordinateColumns
from ..io.tables.files import is_table, read_table
from ..io.tables.values import coordinates_of
from ..io.vectors import read_shapes
from .arguments import numbers
from .flags import BIAS, LAYERS, POINTS, SCENE, SHARED, TARGET_GROUP, Flags, speaking_of

_FOR_MAPS = (
    "window",
    "bias",
    "buffer",
    "snap",
    "one_per_cell",
    "anchor",
    "quadrat_size",
    "x",
    "future",
)


def read_scene(options: argparse.Namespace) -> sdr.SpatialScene:
    if options.command == "demo":
        return sdr.datasets.load_gorillas()
    if (background := read_values(options)) is not None:
        return _scene_of_tables(background, options)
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
            outcome=options.outcome,
            bias=bias,
            target_group=target_group,
            buffer=options.buffer,
            snap=options.snap,
            one_per_cell=options.one_per_cell,
            clean=not options.no_clean,
        )


def read_values(options: argparse.Namespace) -> pd.DataFrame | None:
    """The layers' argument, if it is one table of their values at some places and not a grid."""
    first, *others = (Path(name).expanduser() for name in options.rasters)
    if others or not first.is_file() or not is_table(first) or options.layers_x:
        return None
    settings = _settings(LAYERS, options)
    reading = {name: settings[name] for name in SHARED} | {"layer": settings.get("sheet")}
    try:
        table = read_table(first, **reading)
        # To be fitted to it, the points must hold its columns too.
        own = table if options.command == "predict" else _table(options.points, POINTS, options)
    except ValueError:
        return None
    xy, _ = coordinates_of(table)
    filled = len(table) / np.prod([len(np.unique(axis)) for axis in xy.T])
    is_grid = bool(np.isfinite(xy).any() and filled > (0.1 if own is table else 0.95))
    is_grid &= getattr(options, "outcome", None) not in table
    placing = [name for pair in CoordinateColumns().candidates(table) for name in pair]
    shared = table.columns.drop(placing).isin(own.columns)
    if is_grid or 2 * shared.sum() <= len(shared):
        return None
    for name in _FOR_MAPS:
        if getattr(options, name, None):
            flag = f"--{name.replace('_', '-')}"
            raise ValueError(f"{flag} needs maps; got a table of the layers' values.")
    table.attrs["nodata"] = settings.get("nodata")
    return table


def _scene_of_tables(background: pd.DataFrame, options: argparse.Namespace) -> sdr.SpatialScene:
    if options.outcome is not None and not Path(options.points).expanduser().samefile(
        Path(options.rasters[0]).expanduser()
    ):
        raise ValueError(
            "With --outcome, one table holds the sites and their values. Name it twice."
        )
    group = options.target_group and _table(options.target_group, TARGET_GROUP, options)
    with speaking_of(SCENE):
        return sdr.SpatialScene.from_tables(
            _table(options.points, POINTS, options),
            background if options.outcome is None else None,
            outcome=options.outcome,
            categorical=dict(options.categorical or ()),
            target_group=group,
            layers=options.columns,
            nodata=background.attrs["nodata"],
            clean=not options.no_clean,
        )


def _table(source: str, flags: Flags, options: argparse.Namespace) -> pd.DataFrame:
    own = {name: flags[name] for name in ("layer", *SHARED)}
    return _read(read_table, source, own, options)


def read_layers(options: argparse.Namespace) -> sdr.Covariates:
    return _read(sdr.read_covariates, options.rasters, LAYERS, options)


def read_futures(options: argparse.Namespace) -> dict[str, sdr.Covariates]:
    futures = {}
    for name, path in _future_paths(options):
        if name in futures:
            raise ValueError(
                f"Two futures are called {name!r}. Name them, as in --future NAME=PATH."
            )
        futures[name] = _read(sdr.read_covariates, path, LAYERS, options)
    return futures


def _future_paths(options: argparse.Namespace) -> list[tuple[str, str]]:
    return [
        (Path(text).stem, text)
        if "=" not in text or Path(text).exists()
        else (*text.split("=", 1),)
        for text in getattr(options, "future", ())
    ]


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
    sources = [
        *options.rasters,
        getattr(options, "bias", None),
        *dict(_future_paths(options)).values(),
    ]
    return [Path(source).expanduser() for source in sources if source]


def _read(read: Callable[..., Any], source: Any, flags: Flags, options: argparse.Namespace) -> Any:
    if source is None:
        return None
    with speaking_of(flags):
        return read(source, **_settings(flags, options))


def _settings(flags: Flags, options: argparse.Namespace) -> dict[str, Any]:
    own = {name: getattr(options, flag[2:].replace("-", "_")) for name, flag in flags.items()}
    settings = {name: getattr(options, name) for name in SHARED}
    settings |= {name: value for name, value in own.items() if value is not None}
    if "categorical" in settings:
        settings["categorical"] = dict(settings["categorical"])
    if "nodata" in settings:
        settings["nodata"] = _nodata(settings["nodata"], flags["nodata"])
    return settings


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
