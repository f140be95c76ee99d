"""Numbers as people type them, told apart from codes that only look like numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._messages import tell
from .._types import Array

TEXT = "string[pyarrow]"
# Blanks as R, databases, spreadsheet formulas and people write them.
_MISSING = r"(?i:|n/?a|nan|null|none|n\.?d\.?|<na>|\\n|#[a-z/0]+[!?]?|--?|[.?])"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_PLAIN = rf"[+-]?(?:\d+\.?\d*|\.\d+){_EXPONENT}"
_COMMA_GROUPS = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
_DECIMAL_COMMA = rf"[+-]?(?:\d*,\d+{_EXPONENT}|[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d*)?)"
_SPACE = "[ \u00a0\u202f'’]"
_SPACE_GROUPS = rf"[+-]?[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}})+(?:[.,]\d+)?"
# A leading zero, or more digits than a float holds.
_CODE = r"0\d+|\d{16,}"


class UnreadableNumberError(ValueError):
    """A cell that is neither one number nor missing."""


class AmbiguousNumberError(UnreadableNumberError):
    """A cell that could be either of two numbers."""


@dataclass(frozen=True)
class RawTable:
    """A table as its file holds it, with what is known of its decimal mark."""

    cells: pd.DataFrame
    where: str
    decimal: str | None = None
    semicolons: bool = False
    is_typed: bool = False

    def numbers(self, name: str, *, words_missing: bool = False) -> Array:
        """A column as floats. Any cell that is not a number is an error that names it."""
        column = self.cells[name]
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan)
        codes, tokens = _distinct(column)
        return self._parse(
            tokens, name, _matches(tokens, rf"{_MISSING}|\D*" if words_missing else _MISSING)
        )[codes]

    def is_text(self, name: str) -> bool:
        """Whether most of a column's filled cells are something other than numbers."""
        if pd.api.types.is_numeric_dtype(self.cells[name]):
            return False
        codes, tokens = _distinct(self.cells[name])
        starts_as_number = _matches(tokens, r"[^\w]*\d.*")[codes]
        return 2 * starts_as_number.sum() < (~_matches(tokens, _MISSING))[codes].sum()

    def text(self, name: str) -> pd.Series:
        """A column as text. "NA" may be a species code, so it stays."""
        codes, tokens = _distinct(self.cells[name])
        words = np.where(tokens.isin(["", "NULL"]), None, tokens.to_numpy(dtype=object))
        return pd.Series(words[codes], index=self.cells.index)

    def typed(self, name: str, records: Array) -> pd.Series:
        """A column as numbers where every cell of the `records` is one, and as text otherwise.

        The other rows, such as one of units or a footnote, have no say.
        """
        if self.is_typed:
            return self.cells[name]
        codes, tokens = _distinct(self.cells[name])
        counted = np.bincount(codes[records], minlength=len(tokens)) > 0
        is_blank = _matches(tokens, _MISSING)
        if is_blank[counted].all() or _matches(tokens, _CODE).any():
            return self.text(name)
        try:
            values = self._parse(tokens, name, is_blank | ~counted)
        except AmbiguousNumberError as error:
            tell(f"{error} Until then the column is text.")
            return self.text(name)
        except UnreadableNumberError:
            return self.text(name)
        whole = _matches(tokens, r"[+-]?\d+").all()
        return pd.Series(values.astype(np.int64 if whole else float)[codes], self.cells.index)

    def _parse(self, tokens: pd.Series, name: str, may_be_missing: Array) -> Array:
        as_point, as_comma = _readings(tokens)
        values = np.where(np.isnan(as_point), as_comma, as_point)
        if self.decimal is not None:
            values = as_point if self.decimal == "." else as_comma
        unread = np.isnan(values) & ~may_be_missing
        if unread.any():
            raise UnreadableNumberError(
                f"{tokens[unread].iloc[0]!r} in column {name!r} of {self.where} is not a number. "
                "Correct it, or leave the cell empty."
            )
        doubtful = np.abs(as_point - as_comma) > 0
        if self.decimal is None and doubtful.any():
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
            head = pd.Series(self.cells.head(1000).to_numpy().ravel())
            marks = _proven_marks(*_readings(_distinct(head)[1]))
            # Beside whole numbers, in a table that uses the other mark, this one groups thousands.
            if len(marks) == len(used) == 1 and (as_point == as_comma).any():
                return marks.pop()
        return (
            used.pop()
            if len(used) == 1 and used == (marks or {"," if self.semicolons else "."})
            else None
        )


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
