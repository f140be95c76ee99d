"""Tables with coordinates, from text files, workbooks, R data files and Parquet."""

import gzip
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd

from ..._messages import listing
from ..paths import kind_of, reading
from .columns import HEADER_ROWS, CoordinateColumns
from .delimited import decode, split_cells
from .numbers import RawTable, trimmed
from .r_objects import R_KINDS

TEXT_KINDS = {".csv", ".tsv", ".txt", ".tab", ".dat"}
_WORKBOOK_KINDS = {".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"}
TABLE_KINDS = TEXT_KINDS | _WORKBOOK_KINDS | R_KINDS | {".parquet"}
_LARGEST_TEXT = 4 * 2**30


@dataclass(frozen=True)
class TableOptions:
    """What the user said about a table. `part` is a sheet, an R object or a file in a zip."""

    columns: CoordinateColumns
    part: str | int | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ','; got {self.decimal!r}.")


def is_table(path: Path) -> bool:
    if kind_of(path) != ".zip":
        return kind_of(path) in TABLE_KINDS
    with reading(path, "a zip archive", zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        kinds = {Path(name).suffix.lower() for name in archive.namelist()}
    return bool(kinds & TEXT_KINDS) and not kinds & {".shp", ".gpkg", ".geojson", ".tif"}


def read_tables(path: Path, options: TableOptions) -> dict[str, RawTable]:
    """Every table with coordinate columns in a file other than R's, by the name of its part."""
    kind = kind_of(path)
    if kind in _WORKBOOK_KINDS:
        return _sheets(path, options)
    if kind == ".parquet":
        with reading(path, "Parquet", ValueError, OSError):
            frame = pd.read_parquet(path)
        return typed_tables({path.stem: frame}, path, options)
    tables = {}
    for name, data in _text_files(path, options).items():
        with reading(path, "text", UnicodeError, LookupError):
            text = decode(data, options.encoding, name)
        cells, separator = split_cells(text, name, options.columns)
        tables[name] = RawTable(_under_header(cells), name, options.decimal, separator == ";")
    return tables


def chosen(names: list[str], part: str | int | None, path: Path) -> list[str]:
    if part is None:
        return names
    if isinstance(part, int) and 0 <= part < len(names):
        return [names[part]]
    if part not in names:
        raise ValueError(f"{path.name} has no {part!r}; it has {listing(names)}.")
    return [str(part)]


def _text_files(path: Path, options: TableOptions) -> dict[str, bytes]:
    with reading(path, "a table", OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError):
        if kind_of(path) != ".zip":
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
                return {path.name: _within_limit(stream, path)}
        with zipfile.ZipFile(path) as archive:
            names = [
                name
                for name in archive.namelist()
                if kind_of(Path(name)) in TEXT_KINDS and not name.startswith("__MACOSX")
            ]
            if options.part is None:
                # A Darwin Core archive repeats its records, uncorrected, in verbatim.txt.
                data = [name for name in names if kind_of(Path(name)) != ".txt"]
                names = ["occurrence.txt"] if "occurrence.txt" in names else data or names
            return {
                name: _within_limit(archive.open(name), path)
                for name in chosen(names, options.part, path)
            }


def _within_limit(stream: IO[bytes] | gzip.GzipFile, path: Path) -> bytes:
    if stream.seek(0, os.SEEK_END) > _LARGEST_TEXT:
        raise ValueError(f"A text table may be 4 GB; {path.name} is larger. Save it as Parquet.")
    stream.seek(0)
    return stream.read()


def _sheets(path: Path, options: TableOptions) -> dict[str, RawTable]:
    from python_calamine import CalamineError

    with reading(path, "a workbook", CalamineError, OSError):
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    tables = {}
    for name in chosen(list(sheets), options.part, path):
        cells = sheets[name].fillna("")
        start = options.columns.header_row(cells.head(HEADER_ROWS).to_numpy().tolist())
        if start is not None:
            where = f"sheet {name!r} of {path.name}"
            tables[name] = RawTable(_under_header(cells.iloc[start:]), where, options.decimal)
    if not tables:
        first_rows = [cell for sheet in sheets.values() for cell in sheet.head(1).to_numpy().flat]
        raise options.columns.absent(filter(None, first_rows), path.name)
    return tables


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns from the first row; drop empty rows and columns, and repeated headers."""
    cells = pd.DataFrame({position: trimmed(column) for position, column in cells.items()})
    header, body = cells.iloc[0], cells.iloc[1:]
    filled = body != ""
    body = body.loc[
        filled.any(axis=1) & (body != header).any(axis=1), filled.any() | (header != "")
    ]
    names: list[str] = []
    for position in body.columns:
        name = str(header[position]) or f"unnamed {position + 1}"
        # A bracket keeps a repeated coordinate column in view as a second candidate.
        names.append(f"{name} (column {position + 1})" if name in names else name)
    return body.set_axis(names, axis=1).reset_index(drop=True)


def typed_table(frame: pd.DataFrame, where: str, options: TableOptions) -> RawTable:
    return RawTable(frame, where, options.decimal, is_typed=True)


def typed_tables(
    frames: dict[str, pd.DataFrame], path: Path, options: TableOptions
) -> dict[str, RawTable]:
    tables = {
        name: typed_table(
            frames[name].rename(columns=str).reset_index(drop=True), path.name, options
        )
        for name in chosen(list(frames), options.part, path)
        if options.columns.candidates(frames[name].columns)
    }
    if not tables:
        raise options.columns.absent([c for f in frames.values() for c in f.columns], path.name)
    return tables


def read_table(source: Path, **options: object) -> pd.DataFrame:
    return pd.read_csv(source)
