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
HEADER_ROWS = 200
_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-−+])?(?P<degrees>{_NUMBER})"
    rf"(?:\s*[°º˚: ]\s*(?:(?P<minutes>{_NUMBER})"
    rf"(?:\s*['′’´: ]\s*(?:(?P<seconds>{_NUMBER})\s*(?:[\"″”]|['′’´]{{2}})?)?)?)?)?"
    r"\s*(?P<after>[NSEW])?"
)


def plain_name(name: Any) -> str:
    """A column name without case, punctuation or a bracketed unit."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name)).lower()


def are_degrees(x: Any, y: Any) -> bool:
    return (plain_name(x), plain_name(y)) in _DEGREES or (plain_name(y), plain_name(x)) in _DEGREES


@dataclass(frozen=True)
class CoordinateColumns:
    """The user's names for the two columns, or None to look for the usual ones."""

    x: str | None = None
    y: str | None = None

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

    def header_row(self, rows: Sequence[Sequence[Any]]) -> int | None:
        """The first row that names the coordinates; what stands above it is a title."""
        return next((at for at, row in enumerate(rows) if self.candidates(row)), None)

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
        wanted = f"{self.x!r} and {self.y!r}" if self.x else "such as x/y, gx/gy or lon/lat"
        seen = listing(str(name)[:60] for name in names) or "nothing"
        return ValueError(
            f"{where} has no coordinate columns {wanted}; it has {seen}. Name them with x= and y=."
        )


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
