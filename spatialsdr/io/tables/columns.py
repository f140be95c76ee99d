"""Which columns of a table hold its coordinates, and angles written with minutes or a side."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._messages import listing
from ..._types import Array

_DEGREES = [
    ("lon", "lat"),
    ("long", "lat"),
    ("lng", "lat"),
    ("longitude", "latitude"),
    ("decimallongitude", "decimallatitude"),
]
_PAIRS = [
    ("x", "y"),
    ("gx", "gy"),
    ("px", "py"),
    ("easting", "northing"),
    ("pointx", "pointy"),
    ("xcoord", "ycoord"),
    ("utmx", "utmy"),
    *_DEGREES,
]
_LABEL = (
    r"sp|spp|species|taxon|(stem)?tag|plot|site|core|sample|quadrat|habitat|unit"
    r"|\w*(code|class|type)|(tree|stem|site)?id"
)
HEADER_ROWS = 200
_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-−+])?(?P<degrees>{_NUMBER})"
    rf"(?:\s*[°º˚: ]\s*(?:(?P<minutes>{_NUMBER})"
    rf"(?:\s*['′’´: ]\s*(?:(?P<seconds>{_NUMBER})\s*(?:[\"″”]|['′’´]{{2}})?)?)?)?)?"
    r"\s*(?P<after>[NSEW])?"
)


class NoTableError(ValueError):
    """A file, or a part of one, without the header that was looked for."""


def plain_name(name: Any) -> str:
    """A column name without case, punctuation or a bracketed unit."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name)).lower()


def distinct_names(names: Iterable[Any]) -> list[Any]:
    """The first of a name keeps it. A bracket leaves a second x in view as a coordinate."""
    distinct: dict[Any, None] = {}
    for number, name in enumerate(names, 1):
        distinct[f"{name} (column {number})" if name in distinct else name] = None
    return list(distinct)


def is_label(name: Any) -> bool:
    """Whether a heading is that of codes, which are no amounts however they look."""
    return bool(re.fullmatch(_LABEL, plain_name(name)) or is_identifier(name))


def is_identifier(name: Any) -> bool:
    """As "rebar_id" and "stemID" are, and "acid" is not."""
    return bool(re.search(r"(\b|_)(id|Id|ID)$|[a-z]I[dD]$", str(name)))


def is_number(cell: Any) -> bool:
    """Whether a cell looks like one, with any marks; which number it is comes later."""
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?", str(cell).strip()))


def are_degrees(x: Any, y: Any) -> bool:
    return (plain_name(x), plain_name(y)) in _DEGREES or (plain_name(y), plain_name(x)) in _DEGREES


@dataclass(frozen=True)
class CoordinateColumns:
    """The user's names for the two columns, or None to look for the usual ones.

    Where they are `optional`, a table without them is still a table.
    """

    x: str | None = None
    y: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        if (self.x is None) != (self.y is None) or (self.x is not None and self.x == self.y):
            raise ValueError(f"Name two columns or neither; got x={self.x!r} and y={self.y!r}.")

    def candidates(self, names: Iterable[Any]) -> list[tuple[Any, Any]]:
        names = list(names)
        if self.x in names and self.y in names and self.x is not None:
            return [(self.x, self.y)]
        by_plain: dict[str, list[Any]] = {}
        for name in names:
            by_plain.setdefault(plain_name(name), []).append(name)
        pairs = _PAIRS if self.x is None else [(plain_name(self.x), plain_name(self.y))]
        return [(x, y) for a, b in pairs for x in by_plain.get(a, ()) for y in by_plain.get(b, ())]

    def header_row(self, rows: Sequence[Sequence[Any]]) -> tuple[int, tuple[float, int]] | None:
        """The row of names, below any title, and how well it fits: the greater the better."""
        named = [at for at, row in enumerate(rows) if self.candidates(row)]
        # A title may mention "x, y" too, but has no numbers in those places below it.
        for at, end in zip(named, [*named[1:], len(rows)], strict=False):
            places = [list(rows[at]).index(name) for name in self.candidates(rows[at])[0]]
            below = (row for row in rows[at + 1 : end] if len(row) > max(places))
            if any(all(re.match(r"\W*\d", str(row[n])) for n in places) for row in below):
                return at, (np.inf, 0)
        if self.optional:
            return _row_of_most_names(rows)
        return (named[-1], (0, 0)) if named else None

    def pair(self, names: Sequence[Any], where: str) -> tuple[Any, Any]:
        found = self.candidates(names)
        if not found:
            raise self.absent(names, where)
        if len(found) > 1:
            pairs = listing(f"{x}/{y}" for x, y in found)
            raise ValueError(
                f"{where} has several coordinate pairs: {pairs}. Choose with x= and y=."
            )
        return found[0]

    def absent(self, names: Iterable[Any], where: str) -> ValueError:
        if self.optional:
            return NoTableError(f"{where} has no table: a row of names with values below it.")
        wanted = f"{self.x!r} and {self.y!r}" if self.x else "such as x/y, gx/gy or lon/lat"
        seen = listing(str(name)[:60] for name in names) or "nothing"
        return NoTableError(
            f"{where} has no coordinate columns {wanted}; it has {seen}. Name them with x= and y=."
        )


def _row_of_most_names(rows: Sequence[Sequence[Any]]) -> tuple[int, tuple[float, int]] | None:
    """The first that is no wider than the rows of numbers, as a title in pieces may be."""
    filled = [[cell for cell in row if str(cell).strip()] for row in rows]
    numbers = [sum(map(is_number, cells)) for cells in filled]
    records = [at for at, cells in enumerate(filled) if 2 * numbers[at] >= len(cells) > 0]
    records = records or [at for at, count in enumerate(numbers) if count]
    width = max((len(rows[at]) for at in records), default=np.inf)
    # Headings may be years.
    names = [
        sum(not is_number(cell) or bool(re.fullmatch(r"(19|20)\d\d", str(cell))) for cell in cells)
        * (len(cells) <= width and numbers[at] < len(cells))
        for at, cells in enumerate(filled)
    ]
    if not any(names):
        return None
    at = names.index(max(names))
    # The right separator sets the most numbers free.
    return at, (sum(numbers[at + 1 :]), names[at])


def read_angles(tokens: pd.Series, hemispheres: str, *, are_degrees: bool) -> Array:
    """Signed degrees, and NaN for whatever is no such angle.

    `hemispheres` is "EW" or "NS". Unless the column is known to be in degrees, only a
    hemisphere shows that it is.
    """
    angles = np.full(len(tokens), np.nan)
    marked = tokens.str.contains("(?i)[°º˚:NSEW]").to_numpy(dtype=bool)
    angles[marked] = [_angle(token.upper(), hemispheres, are_degrees) for token in tokens[marked]]
    return angles


def _angle(token: str, hemispheres: str, are_degrees: bool) -> float:
    if not (found := _ANGLE.fullmatch(token)):
        return np.nan
    side = (found["before"] or "") + (found["after"] or "")
    parts = [float(p.replace(",", ".")) for p in found.group("degrees", "minutes", "seconds") if p]
    size = sum(part / 60**place for place, part in enumerate(parts))
    is_negative = found["sign"] in ("-", "−")
    if (
        not (side in list(hemispheres) if side else are_degrees)
        or (is_negative and side == hemispheres.strip("SW"))
        # Seconds that were rounded up are written as 60.
        or any(part > 60 for part in parts[1:])
        or not all(part.is_integer() for part in parts[:-1])
        or size > (90 if hemispheres == "NS" else 360)
    ):
        return np.nan
    return -size if is_negative or side in ("S", "W") else size
