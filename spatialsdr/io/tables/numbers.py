"""Numbers as people type them, told apart from codes that only look like numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from ..._messages import tell
from ..._types import Array
from .columns import are_degrees, is_label, plain_name, read_angles

TEXT = "string[pyarrow]"
# Blanks as R, databases, spreadsheet formulas and people write them.
MISSING = r"(?i:|n/?a|nan|null|none|n\.?d\.?|<na>|\\n|#[a-z/0]+[!?]?|--?|[.?])"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_PLAIN = rf"[+-]?(?:\d+\.?\d*|\.\d+){_EXPONENT}"
_COMMA_GROUPS = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
_DECIMAL_COMMA = rf"[+-]?(?:\d*,\d+{_EXPONENT}|[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d*)?)"
_SPACE = "[ \u00a0\u202f'’]"
_SPACE_GROUPS = rf"[+-]?[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}})+(?:[.,]\d+)?"
# A leading zero, or more digits than a float holds.
_CODE = r"0\d+|\d{16,}"
_PADDED = r"\d+\.\d*[1-9]0+"
# ForestGEO's R tables hold these as text, since its database writes NULL among them.
_MEASUREMENTS = {"dbh", "hom", "agb"}
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


class UnreadableNumberError(ValueError):
    """A cell that is neither one number nor missing."""


class AmbiguousNumberError(UnreadableNumberError):
    """A cell that could be either of two numbers."""


@dataclass(frozen=True)
class RawTable:
    """A table as its file holds it, with what is known of its decimal mark.

    A column of objects may mix text with numbers, as a sheet does. Only the text is parsed.
    """

    cells: pd.DataFrame
    where: str
    decimal: str | None = None
    semicolons: bool = False
    is_typed: bool = False

    def numbers(self, name: str) -> Array:
        """A column as floats. Any cell that is not a number is an error that names it."""
        values, codes, tokens = _split(self.cells[name])
        return np.fmax(values, self._parse(tokens, name, _matches(tokens, MISSING))[codes])

    def coordinates(self, pair: tuple[str, str]) -> tuple[Array, bool]:
        """(n, 2) coordinates, NaN for words; and whether they are said to be in degrees."""
        axes, in_degrees = [], are_degrees(*pair)
        for name, hemispheres in zip(pair, ("EW", "NS"), strict=True):
            values, codes, tokens = _split(self.cells[name])
            angles = read_angles(tokens, hemispheres, are_degrees=are_degrees(*pair))
            tokens = tokens.mask(is_angle := ~np.isnan(angles), "")
            plain = self._parse(tokens, name, _matches(tokens, rf"{MISSING}|\D*"))
            axes.append(np.fmax(values, np.fmax(angles, plain)[codes]))
            in_degrees |= bool(is_angle.any())
        return np.column_stack(axes), in_degrees

    def filled(self, name: str) -> pd.Series:
        """The cells of a column that are not blank."""
        column = self.cells[name].infer_objects()
        if column.dtype.kind != "O":
            return column.dropna()
        codes, tokens = _distinct(column)
        return column[~_matches(tokens, MISSING)[codes]].infer_objects()

    def has_codes(self, name: str, *, is_listed: bool = False) -> bool:
        """Whether a column of labels has one, such as 1.10, that a number would not keep."""
        is_labels = is_listed or is_label(name)
        return bool(is_labels and _matches(_split(self.cells[name])[2], _PADDED).any())

    def tell_of_mergers(self, name: str) -> None:
        tokens = _split(self.cells[name])[2]
        padded = tokens[_matches(tokens, _PADDED)]
        short = padded.str.rstrip("0")
        if len(twins := tokens[tokens.isin(short)]):
            tell(
                f"{twins.iloc[0]!r} and {padded[short == twins.iloc[0]].iloc[0]!r} in column "
                f"{name!r} of {self.where} are read as one number. If they are codes, end the "
                "column's name with 'code'."
            )

    def text(self, name: str) -> pd.Series:
        """A column as text. "NA" may be a species code, so it stays."""
        codes, tokens = _distinct(self.cells[name])
        words = np.where(tokens.isin(["", "NULL"]), None, tokens.to_numpy(dtype=object))
        return pd.Series(words[codes], index=self.cells.index)

    def truths(self, name: str, records: Array | slice = slice(None)) -> pd.Series | None:
        """A column as booleans, if its `records` say nothing but true and false."""
        codes, tokens = _distinct(self.cells[name])
        if not _matches(tokens, "(?i:true|false)").any():
            return None
        truths = tokens.str.lower().map({"true": True, "false": False}).astype("boolean")
        said = truths[np.unique(codes[records][~_matches(tokens, MISSING)[codes[records]]])]
        if said.empty or said.hasnans:
            return None
        column = pd.Series(truths.array[codes], self.cells.index)
        return column if column.hasnans else column.astype(bool)

    def typed(self, name: str, records: Array) -> pd.Series:
        """A column as numbers or booleans where every cell of the `records` is one.

        The other rows, such as one of units or a footnote, have no say.
        """
        column = self.cells[name]
        if self.is_typed and not _holds_text(column):
            return column
        if column.dtype == object and not self.is_typed:
            cells = column[records & (column != "")].infer_objects()
            if cells.dtype.kind == "M":
                return cells.reindex(column.index)
        if column.dtype != "category" and (truths := self.truths(name, records)) is not None:
            return truths
        if (numbers := self._as_numbers(name, records)) is not None:
            return numbers
        return trimmed(column) if self.is_typed else self.text(name)

    def all_typed(self) -> pd.DataFrame:
        """A copy of a table whose rows are all records, with each column `typed`."""
        table, records = self.cells.copy(), np.ones(len(self.cells), dtype=bool)
        for name, column in self.cells.items():
            if not self.is_typed or _holds_text(column):
                table[name] = self.typed(name, records)
        return table

    def totals(self, values: Array) -> list[int]:
        """Rows at the foot that say they are totals or means, and are so of `values`."""
        foot = range(max(len(values) - 3, 2), len(values))
        rows = [n for n in foot if any(_TOTAL.fullmatch(str(cell)) for cell in self.cells.iloc[n])]
        if not rows:
            return []
        body = values[: rows[0]]
        total = np.nansum(body, axis=0)
        figures = total, total / np.maximum(np.isfinite(body).sum(axis=0), 1)
        return [n for n in rows if np.isclose(figures, values[n], rtol=1e-3).all(axis=1).any()]

    def _as_numbers(self, name: str, records: Array) -> pd.Series | None:
        column = self.cells[name]
        known, codes, tokens = _split(column)
        counted = np.bincount(codes[records], minlength=len(tokens)) > 0
        is_blank = _matches(tokens, MISSING)
        if np.isnan(known[records]).all():
            if is_blank[counted].all():
                return None
            # Where a file tells numbers from text, text is meant, unless a word such as NULL
            # forced it on the column.
            words = "NULL" if column.dtype == "category" else ".+"
            has_word = (is_blank & counted & _matches(tokens, words)).any()
            is_forced = (has_word and not is_label(name)) or plain_name(name) in _MEASUREMENTS
            if not is_forced and (self.is_typed or self._has_number_cells):
                return None
        if _matches(tokens, _CODE).any() or self.has_codes(name):
            return None
        try:
            values = np.fmax(known, self._parse(tokens, name, is_blank | ~counted)[codes])
        except AmbiguousNumberError as error:
            tell(f"{error} Until then the column is text.")
            return None
        except UnreadableNumberError:
            return None
        self.tell_of_mergers(name)
        whole = (values % 1 == 0) & (np.abs(values) < 2**53) & _matches(tokens, r"[+-]?\d*")[codes]
        return pd.Series(values.astype(np.int64 if whole.all() else float), column.index)

    @cached_property
    def _has_number_cells(self) -> bool:
        """Whether the file tells numbers from text, so that a column of text is meant as text."""
        return any(
            np.isfinite(_split(cells)[0]).any() for _, cells in self.cells.head(1000).items()
        )

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the table's first rows certainly use."""
        head = pd.Series(self.cells.head(1000).to_numpy().ravel())
        return _proven_marks(*_readings(_distinct(head)[1]))

    def _parse(self, tokens: pd.Series, name: str, may_be_missing: Array) -> Array:
        as_point, as_comma = _readings(tokens)
        values = np.where(np.isnan(as_point), as_comma, as_point)
        if self.decimal == ".":
            values = as_point
        elif self.decimal == "," and _proven_marks(as_point, as_comma) != {"."}:
            values = np.where(np.isnan(as_comma), as_point, as_comma)
        unread = np.isnan(values) & ~may_be_missing
        if unread.any():
            raise UnreadableNumberError(
                f"{tokens[unread].iloc[0]!r} in column {name!r} of {self.where} is not a number. "
                "Correct it, or leave the cell empty."
            )
        if self.decimal is not None:
            return values
        commas = np.isnan(as_point) & ~np.isnan(as_comma)
        is_usual = self.semicolons and 2 * commas.sum() > np.isfinite(values).sum()
        if commas.any() and not is_usual and "." in self._marks:
            raise AmbiguousNumberError(
                f"{tokens[commas].iloc[0]!r} in column {name!r} of {self.where} has a comma, "
                "where other numbers have a decimal point. If it is a number, pass decimal=','."
            )
        doubtful = np.abs(as_point - as_comma) > 0
        if doubtful.any():
            mark = self._decimal_mark(tokens[doubtful], as_point, as_comma)
            if mark is None:
                raise AmbiguousNumberError(
                    f"{tokens[doubtful].iloc[0]!r} in column {name!r} of {self.where} could have "
                    "a decimal mark or a thousands mark. Say which mark is the decimal one with "
                    "decimal='.' or decimal=','."
                )
            values[doubtful] = (as_point if mark == "." else as_comma)[doubtful]
        return values

    def _decimal_mark(self, doubtful: pd.Series, as_point: Array, as_comma: Array) -> str | None:
        """Settle numbers such as 1,234 by the column's others, the table's or the separator."""
        used = {mark for mark in ".," if doubtful.str.contains(mark, regex=False).any()}
        marks = _proven_marks(as_point, as_comma)
        if not marks:
            marks = set(self._marks)
            # Beside whole numbers, in a table that uses the other mark, this one groups thousands.
            if len(marks) == len(used) == 1 and (as_point == as_comma).any():
                return marks.pop()
        return (
            used.pop()
            if len(used) == 1 and used == (marks or {"," if self.semicolons else "."})
            else None
        )


def trimmed(column: pd.Series) -> pd.Series:
    """A column without the unseen spaces that would make two names of one."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.str.strip()
    if column.dtype == object:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in column]
        return pd.Series(cells, column.index, dtype=object, name=column.name)
    return column


def _holds_text(column: pd.Series) -> bool:
    cells = column.cat.categories if column.dtype == "category" else column.dropna()
    if cells.dtype != object:
        return isinstance(cells.dtype, pd.StringDtype)
    kinds = set(map(type, cells))
    return any(issubclass(k, str) for k in kinds) and all(issubclass(k, str | Real) for k in kinds)


def _split(column: pd.Series) -> tuple[Array, Array, pd.Series]:
    """The cells that came as numbers, NaN elsewhere; and the `_distinct` text of the others."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        return values, np.zeros(len(column), dtype=np.intp), pd.Series([""], dtype=TEXT)
    values = np.full(len(column), np.nan)
    if column.dtype == object:
        is_number = np.array([isinstance(cell, Real) for cell in column], dtype=bool)
        values[is_number] = column[is_number]
        column = column.mask(is_number, "")
    return values, *_distinct(column)


def _distinct(column: pd.Series) -> tuple[Array, pd.Series]:
    """Each distinct cell once, trimmed, and the codes that rebuild the column."""
    codes, tokens = pd.factorize(column.astype(TEXT).fillna(""))
    return codes, pd.Series(tokens, dtype=TEXT).str.strip()


def _matches(tokens: pd.Series, pattern: str) -> Array:
    return tokens.str.fullmatch(f"(?:{pattern})").to_numpy(dtype=bool)


def _readings(tokens: pd.Series) -> tuple[Array, Array]:
    """Each token's value with a decimal point and with a decimal comma; NaN where it has none."""
    tokens = tokens.str.replace("−", "-")
    if (spaced := _matches(tokens, _SPACE_GROUPS)).any():
        tokens = tokens.mask(spaced, tokens.str.replace(_SPACE, "", regex=True))
    as_point, as_comma = np.full(len(tokens), np.nan), np.full(len(tokens), np.nan)
    point = _matches(tokens, f"{_PLAIN}|{_COMMA_GROUPS}")
    comma = _matches(tokens, _DECIMAL_COMMA)
    as_point[point] = tokens[point].str.replace(",", "").astype("float64[pyarrow]")
    as_comma[comma] = (
        tokens[comma].str.replace(".", "").str.replace(",", ".").astype("float64[pyarrow]")
    )
    return as_point, np.where(_matches(tokens, "[^.,]*"), as_point, as_comma)


def _proven_marks(as_point: Array, as_comma: Array) -> set[str]:
    point, comma = ~np.isnan(as_point), ~np.isnan(as_comma)
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
