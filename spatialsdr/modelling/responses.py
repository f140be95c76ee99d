"""What was noted at known places: an outcome of yes or no, or a mark, which is a number."""

import numpy as np
import pandas as pd

from .._messages import listing, require_column
from .._types import Array
from ..spatial.layers.missing import blank_missing, nodata_for

_ANSWERS = {
    **dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "present", "presence", "detected"], 1.0),
    **dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "absent", "absence", "notdetected"], 0.0),
}
# Beyond so many other values, a column is of counts or classes, and no outcome with a few slips.
_MOST_STRAYS = 2


def outcome_values(points: pd.DataFrame, name: str) -> Array:
    """1, 0, or NaN where a row says neither."""
    require_column(points, name)
    codes, given = pd.factorize(points[name])
    answers = np.array([_ANSWERS.get("".join(str(it).lower().split()), np.nan) for it in given])
    strays = [it for it in given[np.isnan(answers)] if str(it).strip()]
    if len(strays) > _MOST_STRAYS or np.isnan(answers).all():
        raise ValueError(
            f"An outcome is 1 or True for an event, and 0 or False for none; {name!r} holds "
            f"{listing(strays, 5) or 'no value'}. Make such a column, as in table[{name!r}] > 0, "
            "or explain a number with mark=."
        )
    return np.append(answers, np.nan)[codes]


def mark_values(points: pd.DataFrame, name: str) -> Array:
    require_column(points, name)
    column = points[name].infer_objects()
    if len(given := column.dropna().infer_objects()) and given.dtype.kind not in "biuf":
        raise ValueError(
            f"A mark must be numbers; {name!r} is of type {column.dtype}, with "
            f"{listing(given.unique()[:3])}. For kinds of event, use compare_groups or fit_each."
        )
    values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    blank_missing(values, name, stated=nodata_for(name, points.attrs.get("nodata")), kind="Column")
    return values
