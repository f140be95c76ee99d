"""How the package tells users what it assumed, dropped or refused."""

import importlib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

from ._types import Bounds


class DataWarning(UserWarning):
    """Rows were dropped, or something that the inputs leave open was assumed."""


class Note(str):
    """A message that may locate an event, with the wording that a saved model holds instead."""

    shared: str

    @classmethod
    def of(cls, text: str, *, shared: str) -> "Note":
        note = cls(text)
        note.shared = shared
        return note


_open_notes: ContextVar[tuple[list[str], ...]] = ContextVar("open_notes", default=())


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collect what is told within, so that it can stay with the data that it is about."""
    notes: list[str] = []
    token = _open_notes.set((*_open_notes.get(), notes))
    try:
        yield notes
    finally:
        _open_notes.reset(token)


def tell(message: str) -> None:
    """Warn at the line of the user's own code that led here."""
    for notes in _open_notes.get():
        notes.append(message)
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 20) -> str:
    """Quote items for a message, cut short when there are many."""
    quoted = [repr(str(item)) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def in_words(items: Iterable[object], most: int | None = None) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    words = [str(item) for item in items]
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def extent(bounds: Bounds) -> str:
    """Bounds as people read them."""
    xmin, ymin, xmax, ymax = bounds
    return f"x {xmin:.8g} to {xmax:.8g}, y {ymin:.8g} to {ymax:.8g}"


def require_count(name: str, value: object, *, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an integer, or refuse it."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool):
        count = int(value)  # type: ignore[call-overload]
        if count >= least and (most is None or count <= most):
            return count
    rule = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise ValueError(f"{name} must be a whole number {rule}; got {value!r}.")


def require_length(name: str, value: object) -> float:
    """Return `value` as a positive, finite number, or refuse it."""
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise ValueError(f"{name} must be a positive number; got {value!r}.")
    return float(value)


def require_level(level: float) -> float:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1; got {level!r}.")
    return level


def require_column(table: Any, name: str) -> None:
    if name not in table.columns:
        raise ValueError(f"No column is named {name!r}; the columns are {listing(table.columns)}.")


def require_extra(extra: str, module: str) -> None:
    """Import an optional dependency, or say how to get it."""
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'This needs {module}. In a clone of spatialsdr, run: pip install ".[{extra}]"'
        ) from error
