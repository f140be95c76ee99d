"""Which raw values of a layer are missing."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..._types import Array

Nodata = float | Mapping[str, float | Sequence[float]] | Sequence[float] | None
_USUAL_FILL_VALUES = (-9999, -32768, -99999, -999999)
# No measurement is this large; float32's extremes and netCDF's fill value are.
_BEYOND_ANY_MEASUREMENT = 1e30


def nodata_for(name: str, nodata: Nodata) -> tuple[float, ...] | None:
    """The values that the user called missing in one layer; None if they said nothing."""
    given = nodata.get(name) if isinstance(nodata, Mapping) else nodata
    return None if given is None else tuple(np.atleast_1d(given).astype(float).tolist())


def blank_missing(
    values: Array, name: str, *, stated: Sequence[float] | None, declared: float | None = None
) -> None:
    """Set missing cells of a float array to NaN, in place.

    `declared` is the file's nodata value and `stated` the user's. Unless the user has spoken, a
    usual fill value is refused: as a measurement it would dominate every fit.
    """
    if not values.size:
        return
    low, high = values.min(), values.max()
    if np.isnan(low):
        # Slower, so only where there are gaps.
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if low < -_BEYOND_ANY_MEASUREMENT or high > _BEYOND_ANY_MEASUREMENT:
        values[np.abs(values) > _BEYOND_ANY_MEASUREMENT] = np.nan
    for fill in (*(stated or ()), declared):
        if fill is not None and abs(fill) < _BEYOND_ANY_MEASUREMENT and low <= fill <= high:
            values[values == fill] = np.nan
    if stated is not None or not low <= max(_USUAL_FILL_VALUES):
        return
    # A real measurement, such as a depth, has others close above it.
    for fill in _USUAL_FILL_VALUES:
        if (values == fill).any() and not ((values > fill) & (values < 0.9 * fill)).any():
            raise ValueError(
                f"Layer {name!r} holds {fill}, which usually marks missing cells, but does not "
                f"declare it. Read it with nodata={fill}, or with nodata=[] if {fill} is a value."
            )
