"""Rows that Darwin Core and ForestGEO tables mark as no event."""

import geopandas as gpd
import numpy as np
import pandas as pd

from .._types import Array
from ..spatial.geometry.crs import is_geographic
from ..spatial.sampling.events import point_coordinates
from .tables.columns import plain_name

# ForestGEO's R tables abbreviate the statuses that its database reports spell out.
_NOT_LIVING = {
    "dead tree or stem": {"d", "dead", "g", "gone", "stem_gone", "stem dead"},
    "tree not found": {"m", "missing"},
    "tree not yet recruited": {"p", "prior"},
}
_STATUSES = {"", "na", "a", "alive", "broken below", "lost_stem"}.union(*_NOT_LIVING.values())
# A tree's number may come again in another plot, and its stems in another census.
_TREE_SCOPE = (
    "plot",
    "plotid",
    "plotname",
    "site",
    "census",
    "censusid",
    "plotcensusnumber",
    "year",
)
Columns = dict[str, pd.Series]


def non_events(points: gpd.GeoDataFrame) -> dict[str, Array]:
    """For each reason, the rows that stand for no event."""
    columns = {plain_name(name): column.reset_index(drop=True) for name, column in points.items()}
    xy = point_coordinates(points)
    marked = _absences(columns) | _not_living(columns)
    if is_geographic(points.crs):
        marked["at 0°, 0°"] = (xy == 0).all(axis=1)
    return marked | _further_stems(columns, ~np.any([np.isnan(xy[:, 0]), *marked.values()], axis=0))


def _absences(columns: Columns) -> dict[str, Array]:
    if "occurrencestatus" in columns:
        absent = _words(columns["occurrencestatus"]).isin(["absent"])
    elif "individualcount" in columns:
        absent = _words(columns["individualcount"]).isin(["0", "0.0"])
    else:
        return {}
    return {"recorded as absent": absent.to_numpy(dtype=bool)}


def _not_living(columns: Columns) -> dict[str, Array]:
    # Where there are both, DFstatus is that of one stem, and status that of the row.
    name = next((name for name in ("status", "dfstatus") if name in columns), None)
    if name is None or not columns.keys() & {"dfstatus", "treeid", "stemid", "stemtag", "gx"}:
        return {}
    status = _words(columns[name])
    if "dfstatus" not in columns and not _STATUSES.issuperset(status.unique()):
        # In another scheme D may mean dominant and P planted.
        status = status.where(status.str.len() > 1, "")
    return {why: status.isin(words).to_numpy(dtype=bool) for why, words in _NOT_LIVING.items()}


def _further_stems(columns: Columns, usable: Array) -> dict[str, Array]:
    """All but the thickest usable stem of each tree."""
    tree = next((name for name in ("treeid", "tag") if name in columns), None)
    if tree is None or not columns.keys() & {"stemid", "stemtag"}:
        return {}
    stems = pd.DataFrame({n: columns[n] for n in (tree, "sp", *_TREE_SCOPE) if n in columns})
    stems = stems[usable & ~_words(stems[tree]).isin(["", "na"]).to_numpy(dtype=bool)]
    if "dbh" in columns:
        sizes = pd.to_numeric(columns["dbh"][stems.index], errors="coerce")
        stems = stems.loc[sizes.sort_values(ascending=False, kind="stable").index]
    further = np.zeros(len(usable), dtype=bool)
    further[stems.index[stems.duplicated()]] = True
    return {"further stem of a tree": further}


def _words(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip().str.lower()
