"""A command's output folder: which files in it are results, and which must be left alone."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .paths import kind_of, recording_inputs
from .staging import Stage, require_replaceable, staging

MAPS = ("predictors.tif", "intensity.tif", "suitability.tif")
_OF_ANY_MODEL = (*MAPS, "probability.tif", "expected.tif", "uncertainty.tif", "suitable.tif")
_OF_FUTURES = ("change.csv", "change.tif", "change.png", "futures.tif")
PREDICTED = (*_OF_ANY_MODEL, *_OF_FUTURES, "extrapolation.tif", "novelty.tif", "predictions.csv")
_OF_ANY_FIT = ("report.html", "dropped.csv")
_OF_ONE_FIT = (
    *("model.sdr", "loadings.csv", "intervals.csv", "effects.csv", "curves.csv"),
    *("predictors.png", "scatter.png", "loadings.png", "predictions.csv"),
)
FITTED = (*_OF_ANY_FIT, *_OF_ANY_MODEL, *_OF_ONE_FIT)
_OF_GROUPS = ("groups.csv", "effects.csv", "distances.csv", "differences.csv", "gradients.tif")
GROUPED = (*_OF_ANY_FIT, *_OF_GROUPS)
GROUP_FOLDERS = ("predictors", "models", "maps")


@dataclass
class Results:
    """One run's results, which are made in `new` and replace the last run's all at once."""

    folder: Path
    names: tuple[str, ...]
    overwrite: bool
    stage: Stage
    inputs: list[Path]
    adds_to_fit: bool

    @property
    def new(self) -> Path:
        return self.stage.new

    def require_room(self) -> None:
        """Refuse if a result would replace an input or, unless that was asked for, anything."""
        named = [self.folder / name for name in self.names]
        inputs = {_identity(part) for path in self.inputs for part in _with_sources(path)}
        for path in [*named, *self.stage.targets(), *self.stale()]:
            if path.exists() and _identity(path) in inputs:
                raise ValueError(
                    f"{path} is an input, and the results would replace it. Choose another --out."
                )
            require_replaceable(path, overwrite=self.overwrite)

    def stale(self) -> list[Path]:
        names = PREDICTED if self.adds_to_fit else earlier_results(self.folder)
        return [self.folder / name for name in names if (self.folder / name).is_file()]


@contextmanager
def replacing_results(
    folder: Path, names: tuple[str, ...], *, overwrite: bool, model: Path | None = None
) -> Iterator[Results]:
    """`names` are those that the run may write. If `model` is a result here, its fit stays."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--out must be a folder; {folder} is a file.")
    with staging(folder) as stage, recording_inputs() as inputs:
        earlier = {(folder / name).resolve() for name in earlier_results(folder)}
        own = model is not None and model.resolve() in earlier
        results = Results(folder, names, overwrite, stage, inputs, own)
        results.require_room()
        yield results
        results.require_room()
        stale = results.stale()
        stage.publish(stale)
    for emptied in {path.parent for path in stale} - {folder}:
        with suppress(OSError):
            emptied.rmdir()


def earlier_results(folder: Path) -> list[str]:
    """The names that earlier runs may have left. A lone file of such a name is the user's."""
    names: list[str] = []
    for signs, whole in ((_OF_ONE_FIT, FITTED), (PREDICTED, PREDICTED)):
        if sum((folder / name).is_file() for name in signs) > 1:
            names += whole
    if (listed := _listed_files(folder / "groups.csv")) is not None:
        names += [*GROUPED, *listed]
    return names


def require_apart(layers: Iterable[Path], outputs: list[Path]) -> None:
    """Every raster in a folder is read as a layer, so a folder of layers may hold no results."""
    for folder in filter(Path.is_dir, layers):
        if any(folder.resolve() == output.resolve() for output in outputs):
            raise ValueError(
                f"Results in {folder} would be read back as layers. Choose another --out."
            )
        if sum((folder / name).exists() for name in _OF_ANY_MODEL) >= len(MAPS):
            raise ValueError(
                f"{folder} holds results, such as {MAPS[0]}, which would be read as layers. "
                "Move them, or name the layers' files."
            )


def _listed_files(table: Path) -> list[str] | None:
    """The groups' maps and models; None if the table is absent or is not one of ours."""
    if not table.is_file():
        return None
    with table.open(encoding="utf-8", errors="replace", newline="") as stream:
        rows = csv.DictReader(stream)
        if not {"n_events", "file"} <= set(rows.fieldnames or ()):
            return None
        paths = [
            PurePosixPath(row.get(key) or "") for row in rows for key in ("file", "model", "map")
        ]
    return [str(path) for path in paths if str(path.parent) in GROUP_FOLDERS]


def _with_sources(path: Path) -> Iterator[Path]:
    yield path
    if kind_of(path) == ".vrt":
        import rasterio

        with rasterio.open(path) as dataset:
            sources = [Path(name) for name in dataset.files[1:]]
        for source in filter(Path.exists, sources):
            yield from _with_sources(source)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
