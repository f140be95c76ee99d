"""Tables from text files, workbooks, R data files and Parquet."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import pandas as pd

from ..._messages import listing, require_column, tell
from ..._types import Array
from ...spatial.layers.missing import Nodata, blank_codes, nodata_for
from ..paths import existing, is_path, kind_of, reading
from .columns import HEADER_ROWS, CoordinateColumns, NoTableError, distinct_names, is_number
from .delimited import decode, split_cells, tell_of_guessed_encoding
from .layer_columns import refuse_spoilt_amounts
from .numbers import RawTable, trimmed
from .r_objects import R_KINDS, r_objects

TEXT_KINDS = {".csv", ".tsv", ".txt", ".tab", ".dat"}
_WORKBOOK_KINDS = {".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"}
TABLE_KINDS = TEXT_KINDS | _WORKBOOK_KINDS | R_KINDS | {".parquet"}
_LARGEST_TEXT = 4 * 2**30
Part = TypeVar("Part")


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


def read_table(
    source: Any,
    *,
    layer: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    nodata: Nodata = None,
) -> pd.DataFrame:
    """One table, which need not have coordinates. The options are those of `read_points`.

    Text stands for classes, so a column of amounts with a cell such as "<0.1" is refused.
    """
    options = TableOptions(CoordinateColumns(optional=True), layer, decimal, encoding)
    if isinstance(source, pd.DataFrame):
        table = typed_table(source, "The table", options)
    elif is_path(source) and is_table(path := existing(source)):
        table = only(read_tables(path, options), path)
    else:
        raise ValueError(
            f"A table must be a DataFrame, or text, Excel, Parquet or R data; got {source!r:.80}."
        )
    if not table.is_typed and not (records := _records(table)).all():
        left_out = (" ".join(map(str, row)).strip() for row in table.cells[~records].to_numpy())
        tell(f"Left out of {table.where}, as totals or without numbers: {listing(left_out, 3)}.")
        table = replace(table, cells=table.cells[records].reset_index(drop=True))
    typed = pd.DataFrame(table.all_typed())
    for name in typed.select_dtypes(["object", "string"]):
        refuse_spoilt_amounts(table, name)
    return without_codes(typed, nodata)


def without_codes(table: pd.DataFrame, nodata: Nodata) -> pd.DataFrame:
    """Blank the user's fill codes, and keep their word for whatever later uses a column."""
    if nodata is None:
        return table
    for name in nodata if isinstance(nodata, Mapping) else ():
        require_column(table, name)
    for name, column in list(table.items()):
        if column.dtype.kind in "iuf" and (codes := nodata_for(name, nodata)):
            values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
            if blank_codes(values, codes):
                table[name] = values
    table.attrs["nodata"] = nodata
    return table


def read_tables(path: Path, options: TableOptions) -> dict[str, RawTable]:
    """Every table in a file that has the coordinate columns, by the name of its part."""
    kind = kind_of(path)
    if kind in R_KINDS:
        return typed_tables(r_objects(path, options.encoding), path, options)
    if kind == ".parquet":
        with reading(path, "Parquet", ValueError, OSError):
            frame = pd.read_parquet(path)
        return typed_tables({path.stem: frame}, path, options)
    return (_sheets if kind in _WORKBOOK_KINDS else _texts)(path, options)


def only(parts: dict[str, Part], path: Path) -> Part:
    if len(parts) > 1:
        raise ValueError(f"{path.name} has tables {listing(parts)}. Choose one with layer=.")
    [part] = parts.values()
    return part


def chosen(names: list[str], part: str | int | None, path: Path) -> list[str]:
    if part is None:
        return names
    if isinstance(part, int) and 0 <= part < len(names):
        return [names[part]]
    if part not in names:
        raise ValueError(f"{path.name} has no {part!r}; it has {listing(names)}.")
    return [str(part)]


def _records(table: RawTable) -> Array:
    """All rows but totals, and those that have only words, as units and footnotes do."""
    are_numbers = table.cells.apply(lambda cells: cells.map({c: is_number(c) for c in set(cells)}))
    are_numbers = are_numbers.astype(bool)
    amounts = are_numbers.columns[are_numbers.mean() > 0.5]
    if amounts.empty:
        return np.ones(len(table.cells), dtype=bool)
    records = are_numbers.any(axis=1).to_numpy(dtype=bool, copy=True)
    for name in amounts:
        # A column that cannot be read stays text, and shows no total.
        with suppress(ValueError):
            cells = table.cells[[name]].where(are_numbers[name], "", axis=0)
            values = replace(table, cells=cells).numbers(name)
            records[table.totals(values[:, None])] = False
    return records


def _texts(path: Path, options: TableOptions) -> dict[str, RawTable]:
    tables, guesses, files = {}, {}, _text_files(path, options)
    for name, data in files.items():
        with reading(path, "text", UnicodeError, LookupError):
            text, guess = decode(data, options.encoding)
        try:
            cells, separator = split_cells(text, name, options.columns)
        except NoTableError:
            if len(files) == 1:
                raise
            continue
        guesses[name] = guess
        tables[name] = RawTable(_under_header(cells), name, options.decimal, separator == ";")
    if not tables:
        raise options.columns.absent(files, path.name)
    for name in (tables := _with_numbers(tables)):
        if guess := guesses[name]:
            tell_of_guessed_encoding(name, guess)
    return tables


def _with_numbers(tables: dict[str, RawTable]) -> dict[str, RawTable]:
    """Notes and terms of use may mention the columns too."""
    heads = {name: table.cells.head(HEADER_ROWS).to_numpy() for name, table in tables.items()}
    return {
        name: tables[name] for name in tables if any(map(is_number, heads[name].flat))
    } or tables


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
                names = [name for name in names if Path(name).name == "occurrence.txt"] or names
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
        if located := options.columns.header_row(cells.head(HEADER_ROWS).to_numpy().tolist()):
            start, where = located[0], f"sheet {name!r} of {path.name}"
            tables[name] = RawTable(_under_header(cells.iloc[start:]), where, options.decimal)
    if not tables:
        first_rows = [cell for sheet in sheets.values() for cell in sheet.head(1).to_numpy().flat]
        raise options.columns.absent(filter(None, first_rows), path.name)
    return _with_numbers(tables)


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns from the first row; drop empty rows and columns, and repeated headers."""
    cells = pd.DataFrame({position: trimmed(column) for position, column in cells.items()})
    header, body = cells.iloc[0], cells.iloc[1:]
    filled = body != ""
    body = body.loc[
        filled.any(axis=1) & (body != header).any(axis=1), filled.any() | (header != "")
    ]
    names = distinct_names(str(header[at]) or f"unnamed {at + 1}" for at in body.columns)
    return body.set_axis(names, axis=1).reset_index(drop=True)


def typed_table(frame: pd.DataFrame, where: str, options: TableOptions) -> RawTable:
    if frame.columns.has_duplicates:
        frame = frame.set_axis(distinct_names(frame.columns), axis=1)
    return RawTable(frame, where, options.decimal, is_typed=True)


def typed_tables(objects: dict[str, Any], path: Path, options: TableOptions) -> dict[str, RawTable]:
    """Those of the objects that are tables with places, in columns or as a geometry."""
    columns = options.columns
    frames = {name: frame for name, frame in objects.items() if isinstance(frame, pd.DataFrame)}
    tables = {
        name: typed_table(frame.rename(columns=str).reset_index(drop=True), path.name, options)
        for name in chosen(list(frames), options.part, path)
        if columns.candidates(frame := frames[name])
        or columns.optional
        or (frame.dtypes == "geometry").any()
    }
    if not tables:
        raise columns.absent([name for frame in frames.values() for name in frame], path.name)
    return tables
