"""Finding input files, and naming output files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from .._types import FilePath

_WINDOWS_DEVICES = r"con|prn|aux|nul|com\d|lpt\d"
_inputs: ContextVar[list[Path]] = ContextVar("inputs")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: FilePath) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"No such file: {path}")
    _inputs.get([]).append(path)
    return path.resolve() if not path.is_symlink() else path.absolute()


@contextmanager
def recording_inputs() -> Iterator[list[Path]]:
    """Collect the files that are looked up within, so that no output takes their place."""
    token = _inputs.set([])
    try:
        yield _inputs.get()
    finally:
        _inputs.reset(token)


def kind_of(path: Path) -> str:
    """The lower-case suffix, looking past gzip's."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path, what: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into one that names the file."""
    try:
        yield
    except errors as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise ValueError(f"{path.name} cannot be read as {what}: {cause}") from error


def file_names(labels: Iterable[Any]) -> list[str]:
    """A harmless file name for each label, distinct even where letter case is ignored."""
    names: dict[str, str] = {}
    for label in labels:
        name = re.sub(r"[^\w-]+", "_", str(label))[:50].strip("-") or "_"
        while name.lower() in names or re.fullmatch(_WINDOWS_DEVICES, name.lower()):
            name += f"_{len(names)}"
        names[name.lower()] = name
    return list(names.values())
