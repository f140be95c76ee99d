"""Delimited text, split into cells without losing or merging a record."""

import csv
import io
import re
from collections import Counter

import pandas as pd
from bs4 import UnicodeDammit

from ..._messages import tell
from .columns import HEADER_ROWS, CoordinateColumns, is_label, is_number
from .numbers import TEXT

_SEPARATORS = ("\t", ";", ",", "|", " ")


def decode(data: bytes, encoding: str | None) -> tuple[str, str | None]:
    """The text, and its encoding if that was a guess."""
    if encoding is not None:
        return data.decode(encoding).lstrip("\ufeff"), None
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    is_unicode = (text.original_encoding or "utf").startswith("utf")
    return text.unicode_markup or "", None if is_unicode else text.original_encoding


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
        if located := columns.header_row(rows):
            found.append((located[1], located[0], separator, rows[located[0]]))
    if not found:
        first = next((line for line in lines if line.strip()), "")
        raise columns.absent(re.split("[\t;,|]", first) if first else [], where)
    return max(found, key=lambda option: option[0])[1:]


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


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
    if len(set(names)) < len(names) or any(_is_fraction(name) for name in names):
        return False
    quotes_numbers = all(line.count('"') >= 2 * len(header) for line in lines)
    if are_quoted and not quotes_numbers and all(name.isdigit() for name in names):
        return True
    places = [header.index(name) for pair in columns.candidates(header)[:1] for name in pair]
    plain, shifted = (
        sum(not re.match(r"\W*\d", row[at + shift]) for row in rows for at in places)
        for shift in (0, 1)
    )
    if not plain and shifted:
        return False
    if plain >= len(rows) and not shifted:
        return True
    # Were those row names, the next field would have the heading of a label.
    if is_label(header[0]) and any(_is_fraction(row[1]) for row in rows):
        return False
    raise ValueError(
        f"The rows of {where} have one field more than the header, so {names[0]!r} may be a row's "
        f"name or its {header[0]!r}. Give the row names a heading, or end the header with a "
        "separator too."
    )


def _is_fraction(field: str) -> bool:
    return is_number(field) and bool(re.search("[.,]", field))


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
