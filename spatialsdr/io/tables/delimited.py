"""Delimited text, split into cells without losing or merging a record."""

import csv
import io
import re
from collections import Counter

import pandas as pd
from bs4 import UnicodeDammit

from ..._messages import tell
from .columns import HEADER_ROWS, CoordinateColumns
from .numbers import TEXT

_SEPARATORS = ("\t", ";", ",", "|", " ")


def decode(data: bytes, encoding: str | None, where: str) -> str:
    if encoding is not None:
        return data.decode(encoding).lstrip("\ufeff")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if not (text.original_encoding or "utf").startswith("utf"):
        tell_of_guessed_encoding(where, str(text.original_encoding))
    return text.unicode_markup or ""


def tell_of_guessed_encoding(where: str, encoding: str) -> None:
    tell(
        f"{where} does not say how its text is encoded, and was read as {encoding}. If names look "
        "wrong, pass encoding= (such as 'cp1250') or save it as UTF-8."
    )


def split_cells(text: str, where: str, columns: CoordinateColumns) -> tuple[pd.DataFrame, str]:
    """The header and the rows below it as text, and the separator."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a").split("\n")
    start, separator, header = _find_header(lines[:HEADER_ROWS], where, columns)
    lines = lines[start:]
    if separator == " ":
        lines = [line.strip() for line in lines]
    if _has_row_names(lines[:HEADER_ROWS], separator, header, columns, where):
        lines[0], header = f'""{separator}{lines[0]}', ["", *header]
    marks = Counter(line.count(separator) for line in lines if line)
    # Where every line is one whole record, a quote cannot be hiding a separator or a line break.
    # Ignoring quotes then keeps a stray one, as GBIF writes them, from swallowing records.
    literal = set(marks) == {len(header) - 1} and separator != " "
    width = len(header) if literal else _widest_record(lines, separator, len(header), start, where)
    cells = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep=separator,
        header=None,
        names=range(width),
        dtype=TEXT,
        na_filter=False,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
    )
    if literal and '"' in text:
        cells = cells.apply(_unquoted)
    return cells, separator


def _find_header(
    lines: list[str], where: str, columns: CoordinateColumns
) -> tuple[int, str, list[str]]:
    found = []
    for separator in _SEPARATORS:
        rows = [_fields(line.strip() if separator == " " else line, separator) for line in lines]
        start = columns.header_row(rows)
        # A title may mention "x, y" too, but has no numbers in those places below it.
        while start is not None and not _has_numbers_below(rows, start, columns):
            later = columns.header_row(rows[start + 1 :])
            if later is None:
                break
            start += 1 + later
        if start is not None:
            found.append(
                (not _has_numbers_below(rows, start, columns), start, separator, rows[start])
            )
    if not found:
        first = next((line for line in lines if line.strip()), "")
        raise columns.absent(re.split("[\t;,|]", first) if first else [], where)
    return min(found, key=lambda option: option[0])[1:]


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _has_numbers_below(rows: list[list[str]], start: int, columns: CoordinateColumns) -> bool:
    header = rows[start]
    places = [header.index(name) for name in columns.candidates(header)[0]]
    for row in rows[start + 1 :]:
        if columns.candidates(row):
            return False
        if len(row) > max(places) and all(re.match(r"\W*\d", row[at]) for at in places):
            return True
    return False


def _has_row_names(
    lines: list[str], separator: str, header: list[str], columns: CoordinateColumns, where: str
) -> bool:
    """Whether each row opens with a name that has no heading, as R's write.table leaves it."""
    lines = [line for line in lines[1:] if line]
    rows = [_fields(line, separator) for line in lines]
    if {len(row) for row in rows} != {len(header) + 1}:
        return False
    names = [row[0] for row in rows]
    are_quoted = all(line.startswith('"') for line in lines) and len(set(names)) == len(names)
    count_rows = len(rows) > 2 and names == [str(n + 1) for n in range(len(rows))]
    if any(row[-1].strip() for row in rows):
        return are_quoted or count_rows
    # An empty last column looks the same as a separator at the end of each row.
    quotes_numbers = all(line.count('"') >= 2 * len(header) for line in lines)
    if are_quoted and not quotes_numbers and all(name.isdigit() for name in names):
        return True
    if count_rows and header[0] in columns.candidates(header)[0]:
        raise ValueError(
            f"The rows of {where} have one field more than the header. Give the row names a "
            "heading, or end the header with a separator too."
        )
    return False


def _widest_record(lines: list[str], separator: str, width: int, start: int, where: str) -> int:
    """Check that quotes and separators give one record for each that was written."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widest, line = width, 0
    try:
        for fields in reader:
            if reader.line_num > line + 1 and _is_runaway(
                lines[line : reader.line_num], separator, width
            ):
                raise csv.Error
            if any(field.strip() for field in fields[width:]):
                raise ValueError(
                    f"Line {start + line + 1} of {where} has {len(fields)} fields, but the header "
                    f"has {width}. Quote any value that holds {separator!r}, or name every column."
                )
            widest, line = max(widest, len(fields)), reader.line_num
    except csv.Error:
        raise ValueError(
            f"A quote opened on line {start + line + 1} of {where} runs on into the next records. "
            "Close or remove it."
        ) from None
    return widest


def _is_runaway(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines joined by a quote are records of their own, or the quote never closes."""
    whole_records = sum(line.count(separator) >= width - 1 for line in lines)
    return whole_records > 1 or sum(line.count('"') for line in lines) % 2 == 1


def _unquoted(column: pd.Series) -> pd.Series:
    quoted = column.str.fullmatch(r'"(?:[^"]|"")*"')
    return (
        column.mask(quoted, column.str.slice(1, -1).str.replace('""', '"'))
        if quoted.any()
        else column
    )
