"""Longitudes and latitudes written with minutes, seconds or a hemisphere."""

import re

import numpy as np
import pandas as pd

from .._types import Array

_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-−+])?(?P<degrees>{_NUMBER})"
    rf"(?:\s*[°º˚: ]\s*(?:(?P<minutes>{_NUMBER})"
    rf"(?:\s*['′’´: ]\s*(?:(?P<seconds>{_NUMBER})\s*(?:[\"″”]|['′’´]{{2}})?)?)?)?)?"
    r"\s*(?P<after>[NSEW])?"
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
