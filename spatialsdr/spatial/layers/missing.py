"""Which raw values of a layer or a column are missing."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from ..._messages import tell
from ..._types import Array

Nodata = float | Mapping[str, float | Sequence[float]] | Sequence[float] | None
# No measurement is this large; float32's extremes and netCDF's fill value are.
_BEYOND_ANY_MEASUREMENT = 1e30
_TYPE_LIMITS = [sign * 2**bits + step for bits in (15, 16, 31, 32) for sign, step in
                ((1, -1), (-1, 0), (-1, 1))]  # fmt: skip
_NINES = [10**digits - rest for digits in range(3, 10) for rest in (1, 0.1, 0.01)]
# Nobody types these by mistake, so one cell is enough.
_SURE_FILLS = np.array([*_TYPE_LIMITS, *(-n for n in _NINES[3:]), 1e20, -1e20], np.float32)
_LIKELY_FILLS = np.array([*(-n for n in _NINES[:3]), *_NINES[3:]], np.float32)
# Common as measurements too, so they must stand further off.
_POSSIBLE_FILLS = np.array([255, -128, -127, -99, -99.9, -99.99, *_NINES[:3]], np.float32)
# Products such as MODIS keep a run of codes next to the limit: 249 to 255.
_RUN = 6.5


def nodata_for(name: str, nodata: Nodata) -> tuple[float, ...] | None:
    """The values that the user called missing in one layer; None if they said nothing."""
    given = nodata.get(name) if isinstance(nodata, Mapping) else nodata
    return None if given is None else tuple(np.atleast_1d(given).astype(float).tolist())


def blank_codes(values: Array, codes: Iterable[float]) -> bool:
    """Set the cells that hold one of the codes to NaN, in place, and say whether any did."""
    found = False
    for code in codes:
        if abs(code) < _BEYOND_ANY_MEASUREMENT:
            # The values may have been through single precision, which holds no 1e20 or -999.9.
            for form in {float(code), float(np.float32(code))}:
                if (cells := values == form).any():
                    values[cells], found = np.nan, True
    return found


def blank_missing(
    values: Array,
    name: str,
    *,
    stated: Sequence[float] | None,
    declared: Iterable[float] = (),
    classes: Collection[float] | None = None,
    kind: str = "Layer",
) -> None:
    """Set missing cells of a float array to NaN, in place. `kind` is "Layer" or "Column".

    `declared` are the file's nodata values and `stated` the user's. A usual fill value that is
    left, and is none of the named `classes`, is refused: as a measurement it would dominate every
    fit. Once the user has stated others it is only told of, and an empty `stated` ends the search.
    """
    if not values.size:
        return
    low, high = ends = _ends(values)
    if low < -_BEYOND_ANY_MEASUREMENT or high > _BEYOND_ANY_MEASUREMENT:
        values[np.abs(values) > _BEYOND_ANY_MEASUREMENT] = np.nan
        ends = ()
    if blank_codes(values, (*(stated or ()), *declared)):
        ends = ()
    if stated is not None and not stated:
        return
    # A lone cell may be a slip of the keyboard, which only the cleaning of layers deals with.
    suspects = _fills(values, ends or _ends(values), allows_slips=kind == "Layer")
    if fills := [value for value in suspects if value not in (classes or ())]:
        shown = ", ".join(f"{fill:.10g}" for fill in fills)
        every = ",".join(f"{fill:.10g}" for fill in (*(stated or ()), *fills))
        message = (
            f"{kind} {name!r} holds {shown}, which usually marks missing cells, but does not "
            f"declare it. Read it with nodata={f'[{every}]' if ',' in every else every}, "
            "or with nodata=[] if that is a value."
        )
        if stated is None:
            raise ValueError(message)
        tell(message)


def _ends(values: Array) -> tuple[float, ...]:
    low = values.min()
    if np.isnan(low):
        # Slower, so only where there are gaps.
        return np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return low, values.max()


def _fills(values: Array, ends: Sequence[float], *, allows_slips: bool) -> list[float]:
    """The usual fill values at either end of the range that stand far from the other values."""
    for end in ends:
        single = np.float32(end)
        if not any(single in fills for fills in (_SURE_FILLS, _LIKELY_FILLS, _POSSIBLE_FILLS)):
            continue
        away = np.abs(values - end)
        run, rest = values[away <= _RUN], values[away > _RUN]
        further = _fills(rest, _ends(rest), allows_slips=allows_slips) if rest.size else []
        rest = rest[~np.isin(rest, further)] if further else rest
        gap = np.abs(rest - end).min(initial=np.inf)
        is_sure = single in _SURE_FILLS or not (allows_slips or single in _POSSIBLE_FILLS)
        # No quantity is positive everywhere but at -99.
        is_only_negative = 0 < -end <= gap and rest.size > 0 and np.ptp(rest) > 0
        is_sure = is_sure or (is_only_negative and not allows_slips)
        is_fill = gap > abs(end) / 10 and (is_sure or len(run) > 1)
        if single in _POSSIBLE_FILLS and not is_only_negative:
            # Beside one other value it is half of a mask, such as 0 and 255.
            is_fill = is_fill and rest.size > 0 and 0 < np.ptp(rest) < gap - abs(end) / 10
        codes = np.unique(run)
        if is_fill and len(codes) <= _RUN + 1:
            return [*(float(str(code)) for code in codes), *further]
    return []
