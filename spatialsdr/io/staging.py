"""New files are made in a hidden folder, and take the place of the old only when complete."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from .._types import FilePath
from . import renames

_PREFIX, _LOCK, _PLAN = ".spatialsdr-partial-", "lock", "renames.json"
_SECONDS_TO_LOCK = 0.2
# What GDAL, a GIS or SQLite keeps beside a file, and would take to describe its successor.
_SIDE_FILES = (
    *(".aux.xml", ".aux", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".vat.dbf", ".vat.cpg"),
    *("-wal", "-shm", "-journal"),
)


class IncompleteError(OSError):
    def __init__(self) -> None:
        super().__init__("it did not read back whole, so the disk may be full")


@dataclass(frozen=True)
class Stage:
    """A hidden folder within the folder that it is to change."""

    root: Path

    @property
    def new(self) -> Path:
        """Where the new files are made."""
        return self.root / "new"

    def targets(self) -> list[Path]:
        """Where they will go."""
        files = sorted(path for path in self.new.rglob("*") if path.is_file())
        return [self.root.parent / path.relative_to(self.new) for path in files]

    def publish(self, stale: Iterable[Path] = ()) -> None:
        """Put the new files in place, and remove `stale` ones and old side files: all or none."""
        folder, targets = self.root.parent, self.targets()
        replaced = [*targets, *stale]
        for path in replaced:
            require_replaceable(path, overwrite=True)
        sides = [Path(f"{path}{ending}") for path in replaced for ending in _SIDE_FILES]
        old = {*filter(os.path.lexists, replaced), *filter(os.path.isfile, sides)}
        arrivals = [(self.new / path.relative_to(folder), path) for path in targets]
        for source, _ in arrivals:
            _flush(source)
        if len(targets) == 1 and old <= {*targets}:
            Path.replace(*arrivals[0])
            return
        departures = [(path, self.root / f"old-{n}") for n, path in enumerate(sorted(old))]
        steps = [[str(p.relative_to(folder)) for p in step] for step in departures + arrivals]
        draft = self.root / "draft.json"
        draft.write_text(json.dumps(steps))
        _flush(draft)
        _carry_out_detached(draft.rename(self.root / _PLAN))

    def discard(self) -> None:
        if (self.root / _PLAN).exists():
            renames.undo(self.root / _PLAN)
        shutil.rmtree(self.root, ignore_errors=True)


@contextmanager
def staging(folder: Path) -> Iterator[Stage]:
    """A stage for `folder`, which is made if need be. Nothing is left of a failure."""
    absent = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_leftovers(folder)
        stage = Stage(folder / Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder)).name)
    except OSError as error:
        raise _unwritten(f"The folder {folder}", error) from error
    try:
        with FileLock(stage.root / _LOCK):
            stage.new.mkdir()
            yield stage
    finally:
        stage.discard()
        with suppress(OSError):
            for path in absent:
                path.rmdir()


@contextmanager
def writing(target: FilePath, *errors: type[Exception], overwrite: bool) -> Iterator[Path]:
    """A temporary path that becomes `target`, with any side files, once it is complete.

    `errors` are a library's own ways of saying that it could not write.
    """
    path = Path(target).expanduser()
    require_replaceable(path, overwrite=overwrite)
    failures: tuple[type[Exception], ...] = (OSError, *errors)
    with staging(path.parent) as stage:
        try:
            yield stage.new / path.name
            stage.publish()
        except failures as error:
            raise _unwritten(path.name, error) from error


def require_replaceable(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, so no file can take its name.")
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or pass overwrite=True.")


def remove_leftovers(folder: Path) -> bool:
    """Discard the stages of processes that were killed, and say whether there were any."""
    found = False
    for stage in map(Stage, list(folder.glob(f"{_PREFIX}*"))):
        # A stage that is locked is in use, and one that cannot be opened is another user's.
        with suppress(OSError):
            if not stage.new.exists():
                # Its owner may have made it just now.
                time.sleep(_SECONDS_TO_LOCK)
            with FileLock(stage.root / _LOCK, blocking=False):
                found = True
            stage.discard()
    return found


def _carry_out_detached(plan: Path) -> None:
    command = [sys.executable, "-I", "-S", renames.__file__, str(plan.absolute())]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            complaint = process.communicate()[1]
        finally:
            # Even after Ctrl-C, since the stage is about to be discarded.
            process.wait()
    if process.returncode:
        raise OSError(f"The new files could not be moved into place: {complaint.strip()}")


def _flush(path: Path) -> None:
    """Network disks and quotas may refuse data only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _unwritten(what: str, error: Exception) -> OSError:
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, f"{what} could not be written: {error.strerror}.")
    return OSError(f"{what} could not be written: {str(error.__cause__ or error).rstrip('.')}.")
