"""Finding input files, and naming output files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from .._types import FilePath

NETCDF_KINDS = {".nc", ".nc4", ".cdf"}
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


def gdal_path(path: Path) -> str:
    """pyogrio takes a path for an address, and would open what follows "!" or precedes ";"."""
    if "!" in str(path) or ";" in path.name:
        raise ValueError(
            "The path of a vector file cannot hold an exclamation mark, nor its name a semicolon; "
            f"got {path}. Rename the file or its folder."
        )
    return str(path)


def kind_of(path: Path) -> str:
    """The lower-case suffix, looking past gzip's."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_ascii_grid(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(re.match(rb"(?i)\s*n(cols|rows)[ \t]", stream.read(20)))


@contextmanager
def reading(path: Path, what: str, *errors: type[Exception], remedy: str = "") -> Iterator[None]:
    """Turn a library's complaint about a file into one that names the file."""
    try:
        yield
    except errors as error:
        cause = " ".join(str(error.__cause__ or error).split())
        cause = f"{cause.rstrip('.')}. {remedy}" if remedy else cause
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
