"""Two censuses of a plot, joined tree by tree."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from .._messages import listing, noting, require_column, require_length, tell
from .._types import Array
from ..spatial.geometry.crs import crs_name
from ..spatial.layers.missing import blank_missing
from .points import read_points
from .standards import Columns, by_plain_name, is_filled, require_one_census, statuses_of
from .tables.columns import NoTableError, plain_name
from .tables.values import as_table

_TREES, _STEMS = ("treeid", "tag", "treetag", "id", "tree"), ("stemid", "stemtag")
_SIZES, _HEIGHTS = ("dbh", "dbhmm", "dbhcm", "diameter"), ("hom", "pom")
_PLOTS = ("plot", "plotid", "plotname", "site")
_ADDED = ["died", "recruited", "dbh", "later_dbh", "growth", "years"]
_DAYS_A_YEAR = 365.25


def link_censuses(
    earlier: Any, later: Any, *, identifier: str | None = None, years: float | None = None
) -> gpd.GeoDataFrame:
    """Who died, who arrived and who grew: a row for each tree that was alive at either census.

    A tree lives if any of its stems does, and its row is that of the thickest living one. Without
    ForestGEO's statuses, a tree lives if it is listed. A warning, which a scene keeps in its notes,
    accounts for every row.

    Parameters
    ----------
    earlier, later : whatever `read_points` takes
        ForestGEO's stem or tree tables, or any two with an identifier.
    identifier : str, optional
        The column that names a tree. By default treeID, tag or id, in any letter case.
    years : float, optional
        The time between the censuses, for tables without dates.

    Returns
    -------
    GeoDataFrame
        The columns of the earlier census, or for newcomers the later, and these:

        - ``died``: missing for newcomers, and for trees that were not found.
        - ``recruited``: missing unless the tree is alive at the later census. A tree that has
          sprouted again is no recruit.
        - ``dbh`` and ``later_dbh``.
        - ``growth``: in dbh a year, of the same stem measured at the same height.
        - ``years`` between the tree's two visits.

    Examples
    --------
    >>> first = pd.DataFrame({"tag": [1, 2], "x": [0, 5], "y": [1, 2], "dbh": [10, 30]})
    >>> second = pd.DataFrame({"tag": [2, 3], "x": [5, 9], "y": [2, 4], "dbh": [40, 11]})
    >>> trees = link_censuses(first, second, years=5)
    >>> trees["died"].tolist(), trees["growth"].tolist()
    ([True, False, <NA>], [nan, 2.0, nan])
    """
    tables = [read_points(earlier), _later_table(later)]
    if isinstance(tables[1], gpd.GeoDataFrame) and tables[1].crs != tables[0].crs:
        if None in (crs := [table.crs for table in tables]):
            raise ValueError(
                f"Both censuses need a CRS, or neither; got {listing(map(crs_name, crs))}."
            )
        tables[1] = tables[1].to_crs(tables[0].crs)
    columns = [by_plain_name(table) for table in tables]
    for table in tables if identifier is not None else ():
        require_column(table.rename(columns=plain_name), plain_name(identifier))
    shared = [name for name in columns[0] if name in columns[1]]
    names = _TREES if identifier is None else [plain_name(identifier)]
    if (label := next((name for name in names if name in shared), None)) is None:
        raise ValueError(
            f"Name the column that identifies a tree with identifier=; both have {listing(shared)}."
        )
    keys = [*(name for name in _PLOTS if name in shared), label]
    first, second = (
        _stems(own, keys, [name for name in _STEMS if name in shared]) for own in columns
    )
    if not first["tree"].dropna().isin(second["tree"]).any():
        raise ValueError(f"The censuses share no {label!r}. Are they of the same plot?")
    before, after = (_main_stems(stems) for stems in (first, second))
    linked = _fates(before, after, first, second).join(_growth(before, second, years))
    linked["later_dbh"] = after["size"]
    newcomers = after.drop(index=before.index, errors="ignore")
    rows = [table.iloc[own["row"]] for table, own in zip(tables, (before, newcomers), strict=True)]
    spelling = {plain_name(name): name for name in tables[0]}
    rows[1] = rows[1].rename(columns=lambda name: spelling.get(plain_name(name), name))
    trees = pd.concat([own for own in rows if len(own)], ignore_index=True)
    own = {name: f"{name}_original" for name in _ADDED if name != "dbh"}
    trees = trees.drop(columns="dbh", errors="ignore").rename(columns=own)
    trees[_ADDED] = linked[_ADDED].reset_index(drop=True)
    with noting() as notes:
        _account_for(linked, first, second)
    trees.attrs = {
        "notes": [*(n for table in tables for n in table.attrs.get("notes", ())), *notes]
    }
    return trees


def _later_table(source: Any) -> pd.DataFrame:
    """Trees do not move, so the later census may leave their places out."""
    try:
        return read_points(source)
    except NoTableError:
        return as_table(source, "later")


def _stems(columns: Columns, keys: list[str], stem_keys: list[str]) -> pd.DataFrame:
    """A row for each of a census's, in the same few columns whatever its own are called."""
    index = columns[keys[-1]].index
    require_one_census(columns | {"treeid": columns[keys[-1]]}, np.zeros((len(index), 2)))

    def first_of(names: tuple[str, ...]) -> pd.Series:
        return next((columns[name] for name in names if name in columns), pd.Series(np.nan, index))

    def numbers(names: tuple[str, ...]) -> Array:
        values = pd.to_numeric(first_of(names), errors="coerce").to_numpy(float, True, np.nan)
        blank_missing(values, names[0], stated=None, kind="Column")
        return np.where(values > 0, values, np.nan)

    tree = _labels(columns[keys[-1]]).where(is_filled(columns[keys[-1]]))
    for key in keys[:-1]:
        tree += "|" + _labels(columns[key])
    status = statuses_of(columns)
    return pd.DataFrame(
        {
            "row": index,
            "tree": tree,
            "stem": _labels(columns[stem_keys[0]]) if stem_keys else "",
            "status": "living" if status is None else status,
            "size": numbers(_SIZES),
            "height": numbers(_HEIGHTS),
            "day": _days(first_of(("exactdate", "date", "year"))),
        }
    )


def _labels(column: pd.Series) -> pd.Series:
    """Text in which 7, 7.0 and "007" are the same."""
    text = column.astype("string").fillna("").str.strip().str.lower()
    return text.str.replace(r"^0*(\d+)(?:\.0)?$", r"\1", regex=True)


def _days(column: pd.Series) -> pd.Series:
    """From dates, ISO text, years, or ForestGEO's numbers of days."""
    if (
        column.dtype.kind != "M"
        and (numbers := pd.to_numeric(column, errors="coerce")).notna().any()
    ):
        return numbers.astype(float) * (_DAYS_A_YEAR if 1900 <= numbers.max() <= 2100 else 1)
    dates = pd.to_datetime(column, errors="coerce", format="ISO8601", utc=True)
    return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def _main_stems(stems: pd.DataFrame) -> pd.DataFrame:
    living = stems[(stems["status"] == "living") & stems["tree"].notna()]
    thickest = living.sort_values("size", ascending=False, kind="stable").drop_duplicates("tree")
    return thickest.sort_values("row").set_index("tree")


def _fates(
    before: pd.DataFrame, after: pd.DataFrame, first: pd.DataFrame, second: pd.DataFrame
) -> pd.DataFrame:
    trees = before.index.append(after.index.difference(before.index, sort=False))
    was, lives = trees.isin(before.index), trees.isin(after.index)
    is_dead = trees.isin(second["tree"][second["status"].isin(["dead", "gone stem"])])
    if not is_dead.any():
        # This census lists the living alone.
        is_dead = ~trees.isin(second["tree"])
    is_known = trees.isin(
        first["tree"][first["status"].notna() & (first["status"] != "not yet recruited")]
    )
    died = pd.Series(~lives, trees, "boolean").where(was & (lives | is_dead))
    recruited = pd.Series(~is_known, trees, "boolean").where(lives)
    return pd.DataFrame({"died": died, "recruited": recruited}).assign(dbh=before["size"])


def _growth(before: pd.DataFrame, second: pd.DataFrame, years: float | None) -> pd.DataFrame:
    spans = (
        second.groupby("tree")["day"].median().reindex(before.index) - before["day"]
    ) / _DAYS_A_YEAR
    if years is not None:
        spans[:] = require_length("years", years)
    if spans.median() <= 0:
        raise ValueError("The earlier census must come first; the dates say that it does not.")
    # Several stems that no label tells apart cannot be matched.
    living = second[second["status"] == "living"].drop_duplicates(["tree", "stem"], keep=False)
    same = (
        living.set_index(["tree", "stem"])
        .reindex(pd.MultiIndex.from_arrays([before.index, before["stem"]]))
        .set_axis(before.index)
    )
    is_moved = (same["height"] - before["height"]).abs() > 0.01 * before["height"]
    growth = (same["size"] - before["size"]).mask(is_moved) / spans.where(spans > 0)
    return pd.DataFrame({"growth": growth, "years": spans})


def _account_for(linked: pd.DataFrame, first: pd.DataFrame, second: pd.DataFrame) -> None:
    died, recruited = linked["died"], linked["recruited"]
    fates = {
        "survived": (~died).sum(),
        "died": died.sum(),
        "were not found again": (died.isna() & recruited.isna()).sum(),
        "were recruited": recruited.sum(),
        "came back to life": (died.isna() & ~recruited).sum(),
    }
    rows = []
    for name, stems in (("earlier", first), ("later", second)):
        unnamed, others = stems["tree"].isna().sum(), (~stems["tree"].isin(linked.index)).sum()
        counts = {"have no identifier": unnamed, "are of trees alive at neither": others - unnamed}
        left = " and ".join(f"{count:,} {why}" for why, count in counts.items() if count)
        rows += [f" Of the {name} census's {len(stems):,} rows, {left}."] if left else []
    told = ", ".join(f"{count:,} {fate}" for fate, count in fates.items() if count)
    tell(f"Of {len(linked):,} trees alive at either census, {told}.{''.join(rows)}")
    if linked["dbh"].notna().any() and linked["years"].isna().all():
        tell("The censuses have no dates such as 2018-10-03, so there is no growth. Pass years=.")
