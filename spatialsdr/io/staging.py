"""New files are made in a hidden folder, and take the place of the old only when complete."""

import json
import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .._types import FilePath

_PREFIX = ".spatialsdr-partial-"
_MACHINE = f"{zlib.crc32(platform.node().encode()):x}"
# Renames follow one another within moments, but a fit may leave its stage alone for days.
_SECONDS_BETWEEN_RENAMES, _SECONDS_OF_WORK = 2, 7 * 24 * 3600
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

    @property
    def old(self) -> Path:
        """Where the files that they replace are kept until all are in place."""
        return self.root / "old"

    @property
    def plan(self) -> Path:
        """The list of renames. While it exists they may be half done, and can be undone."""
        return self.root / "renames.json"

    def targets(self) -> list[Path]:
        """Where they will go."""
        files = sorted(path for path in self.new.rglob("*") if path.is_file())
        return [self.root.parent / path.relative_to(self.new) for path in files]

    def publish(self, stale: Iterable[Path] = ()) -> None:
        """Put the new files in place, and remove `stale` ones and old side files: all or none."""
        if not self.old.is_dir():
            raise OSError(f"{self.root} was removed while the new files were being made in it")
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
        steps = [(path, self.old / str(n)) for n, path in enumerate(sorted(old))] + arrivals
        # Relative paths still hold if the folder is moved before it is repaired.
        draft = self.root / "draft.json"
        draft.write_text(json.dumps([[str(p.relative_to(folder)) for p in s] for s in steps]))
        _flush(draft)
        draft.replace(self.plan)
        try:
            for source, target in steps:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
        except OSError as error:
            raise OSError(f"The new files could not be moved into place: {error}") from None
        self.plan.unlink()

    def discard(self) -> None:
        """Undo any renames that were cut short, and remove the stage."""
        if self.plan.exists():
            for step in reversed(json.loads(self.plan.read_bytes())):
                source, target = (self.root.parent / name for name in step)
                if os.path.lexists(target) and not os.path.lexists(source):
                    target.replace(source)
            self.plan.unlink()
        shutil.rmtree(self.root, ignore_errors=True)

    def is_abandoned(self) -> bool:
        """Network disks have no locks, so its name says which process of which machine owns it."""
        owner = re.match(r"(\w+)-(\d+)-", self.root.name.removeprefix(_PREFIX))
        if owner is None or (owner[1] == _MACHINE and _has_ended(int(owner[2]))):
            return True
        seen = None
        while self.plan.exists():
            before, seen = seen, set(self.root.rglob("*"))
            if seen == before:
                return True
            time.sleep(_SECONDS_BETWEEN_RENAMES)
        return time.time() - self.root.stat().st_mtime > _SECONDS_OF_WORK


@contextmanager
def staging(folder: Path) -> Iterator[Stage]:
    """A stage for `folder`, which is made if need be. Nothing is left of a failure."""
    absent = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_leftovers(folder)
        root = tempfile.mkdtemp(prefix=f"{_PREFIX}{_MACHINE}-{os.getpid()}-", dir=folder)
    except OSError as error:
        raise _unwritten(f"The folder {folder}", error) from error
    stage = Stage(folder / Path(root).name)
    try:
        stage.old.mkdir()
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
        # One that cannot be opened is another user's.
        with suppress(OSError):
            if stage.is_abandoned():
                stage.discard()
                found = True
    return found


def _has_ended(process: int) -> bool:
    # On Windows, signal 0 is Ctrl-C and not a question.
    if os.name == "posix":
        try:
            os.kill(process, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


def _flush(path: Path) -> None:
    """Network disks and quotas may refuse data only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _unwritten(what: str, error: Exception) -> OSError:
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, f"{what} could not be written: {error.strerror}.")
    return OSError(f"{what} could not be written: {str(error.__cause__ or error).rstrip('.')}.")
