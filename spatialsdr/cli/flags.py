"""Which flag stands for each of a reader's keywords, so that a message's advice can be followed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

Flags = Mapping[str, str]


def _flags(keywords: str, prefix: str = "") -> dict[str, str]:
    return {name: f"--{prefix}{name.replace('_', '-')}" for name in keywords.split()}


# The flags of the points that also serve any other file that is given none of its own.
SHARED = ("decimal", "encoding")
_TEXT = " ".join(SHARED)
POINTS = _flags(f"x y crs layer {_TEXT}") | _flags("nodata", "points-")
TARGET_GROUP = _flags(" ".join(POINTS), "target-group-")
LAYERS = (
    _flags("categorical columns sheet anchor nodata")
    | _flags(f"x y crs {_TEXT}", "layers-")
    | {"cell_size": "--quadrat-size"}
)
BIAS = _flags(f"columns sheet anchor nodata x y crs {_TEXT}", "bias-") | {
    "cell_size": "--bias-quadrat-size"
}
# Once the points and layers are read, only the window has layers to choose from.
SCENE = (
    LAYERS
    | _flags(
        "window window_layer buffer snap one_per_cell count all_rows bias target_group outcome"
    )
    | {"layer": "--window-layer", "clean": "--no-clean"}
)
BOARD = _flags("cell_size")
ANALYSIS = (
    SCENE
    | BOARD
    | _flags("min_events given overwrite mark omission")
    | {"n_components": "--components"}
)

_current: ContextVar[Flags] = ContextVar("flags", default=ANALYSIS)
_PHRASES = {
    "{code: name}": "CODE:NAME,...",
    "check_units=False": "--no-unit-check",
    "See scene.dropped.": "See dropped.csv.",
    "The extrapolation(...) method": "extrapolation.tif",
}


@contextmanager
def speaking_of(flags: Flags) -> Iterator[None]:
    """Notes and errors from within name these flags."""
    token = _current.set(flags)
    try:
        yield
    except ValueError as error:
        raise ValueError(reworded(str(error))) from error
    finally:
        _current.reset(token)


def reworded(message: str, flags: Flags | None = None) -> str:
    """Python's keywords as flags."""
    flags = flags or _current.get()
    for python, command_line in _PHRASES.items():
        message = message.replace(python, command_line)

    def flag(match: re.Match[str]) -> str:
        keyword, switched_on, layer, values = match.groups()
        if layer:
            return f"{flags[keyword]}={layer[:-1]}={values}{layer[-1]}"
        return flags[keyword] if switched_on else f"{flags[keyword]}="

    keywords = "|".join(flags)
    return re.sub(
        rf"(?<![\w'-])({keywords})=(?:(True)|\{{(['\"].*?['\"]): ([^}}]*)\}})?", flag, message
    )
