"""What Darwin Core and ForestGEO tables say of their own rows."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS
from pyproj.database import query_crs_info
from pyproj.enums import PJType

from .._messages import listing, tell
from .._types import Array
from ..spatial.geometry.crs import as_crs, is_geographic, reproject, tell_of_guessed_shift
from ..spatial.sampling.events import point_coordinates
from .tables.columns import plain_name

# ForestGEO's R tables abbreviate the statuses that its database reports spell out. AD was taken
# for dead and later found alive; a tree whose stem is lost or broken below still lives.
_STATUSES = {
    "living": ("A", "AB", "AD", "AR", "AS", "alive", "live", "living", "broken below", "lost_stem"),
    "dead": ("D", "dead"),
    "gone stem": ("G", "gone", "stem_gone", "stem dead"),
    "missing": ("M", "missing"),
    "not yet recruited": ("P", "prior"),
}
_NOT_LIVING = {
    "dead tree or stem": ("dead", "gone stem"),
    "tree not found": ("missing",),
    "tree not yet recruited": ("not yet recruited",),
}
# Darwin Core's words of today and of before, and those of GBIF's older list.
_OCCURRENCES = {
    "present": ("detected", "present", "common", "irregular", "rare"),
    "absent": ("notDetected", "absent", "excluded"),
}
_BLANKS = ("", "na", "nan", "null", "none")
_NO_DATUM = ("unknown", "notrecorded")
_SIGNS_OF_A_CENSUS = {"dfstatus", "treeid", "stemid", "stemtag", "gx", "px"}
# A tree's number may come again in another plot.
_TREE_SCOPE = ("sp", "plot", "plotid", "plotname", "site")
_CENSUSES = ("census", "censusid", "plotcensusnumber", "censusnumber")
_TIMES = ("year", "exactdate", "date")
Columns = dict[str, pd.Series]


def non_events(points: gpd.GeoDataFrame, *, has_outcome: bool = False) -> dict[str, Array]:
    """For each reason, the rows that stand for no event. Absence or death can be an outcome."""
    columns, xy = by_plain_name(points), point_coordinates(points)
    placed = ~np.isnan(xy[:, 0])
    # A row without a place, such as one of units, is dropped whatever it says.
    columns = {name: column if placed.all() else column[placed] for name, column in columns.items()}
    marked = {} if has_outcome else _absences(columns)
    if columns.keys() & _SIGNS_OF_A_CENSUS or columns.keys() >= {"tag", "dbh"}:
        require_one_census(columns, xy[placed])
    if columns.keys() & _SIGNS_OF_A_CENSUS and not has_outcome:
        marked |= _not_living(columns)
    rows = {why: np.isin(np.arange(len(xy)), is_so.index[is_so]) for why, is_so in marked.items()}
    if is_geographic(points.crs):
        rows["at 0°, 0°"] = (xy == 0).all(axis=1)
    return rows | _further_stems(columns, ~np.any([~placed, *rows.values()], axis=0))


def statuses_of(columns: Columns) -> pd.Series | None:
    """ForestGEO's statuses as "living", "dead", "gone stem", "missing" or "not yet recruited".

    A blank stays missing, and any other word is refused.
    """
    # Where there are both, DFstatus is that of one stem, and status that of the row.
    given = [columns[name] for name in ("status", "dfstatus") if name in columns]
    if not given:
        return None
    status = _meanings(given[0], _STATUSES, "ForestGEO")
    return status.where(status.notna(), _meanings(given[-1][status.isna()], _STATUSES, "ForestGEO"))


def on_wgs84(lonlat: Array, records: pd.DataFrame) -> Array:
    """Degrees converted from each record's ``geodeticDatum``, where it has one."""
    if (datums := by_plain_name(records).get("geodeticdatum")) is None:
        return lonlat
    moved, wgs84 = lonlat.copy(), as_crs(4326)
    datums = datums.astype("string").where(np.isfinite(lonlat).all(axis=1))
    for word, rows in datums.groupby(datums).indices.items():
        if _letters(word) not in (*_BLANKS, *_NO_DATUM) and (crs := _datum(word)) != wgs84:
            tell(f"Converted {len(rows):,} records from the datum {word!r} to WGS 84.")
            tell_of_guessed_shift(lonlat[rows], crs, wgs84, "points")
            moved[rows] = reproject(lonlat[rows], crs, wgs84)
    return moved


def _datum(word: str) -> CRS | None:
    """PROJ would match a name loosely, and so take a slip for some other datum."""
    name = _datum_name(word)
    if re.fullmatch(r"(wgs|worldgeodeticsystem)(19)?84", name):
        return as_crs(4326)
    code = re.fullmatch(r"(?:epsg|http\w*?epsg\D*0?)?(\d{4,5})", name)
    with suppress(KeyError, ValueError):
        crs = as_crs(int(code[1] if code else _datum_codes()[name]))
        if crs is not None and crs.geodetic_crs is not None:
            return as_crs(crs.geodetic_crs)
    raise ValueError(
        f"A geodeticDatum must be an EPSG code, a datum's name or 'unknown'; got {word!r}. "
        "Correct it, or give all the records' CRS with crs=."
    )


@cache
def _datum_codes() -> dict[str, str]:
    codes: dict[str, str] = {}
    # The lowest code of a name, which comes last here, is the usual one.
    for found in sorted(query_crs_info("EPSG", PJType.GEOGRAPHIC_2D_CRS), key=lambda f: -int(f[1])):
        datum = CRS.from_epsg(found.code).datum
        codes |= {_datum_name(own.name): found.code for own in (found, datum) if own is not None}
    return codes


def _datum_name(text: str) -> str:
    return _letters(re.sub(r"(?i)\b(datum|of|ensemble)\b", "", text))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def by_plain_name(table: pd.DataFrame) -> Columns:
    """Of two columns with one name the first counts, as in R."""
    return {
        plain_name(name): column.reset_index(drop=True)
        for name, column in reversed(list(table.items()))
    }


def _meanings(column: pd.Series, words: Mapping[str, tuple[str, ...]], standard: str) -> pd.Series:
    known: dict[str, str | None] = dict.fromkeys(_BLANKS)
    known |= {_letters(word): meaning for meaning in words for word in words[meaning]}
    text = column.astype("string").fillna("")
    said = {word: _letters(word) for word in text.unique()}
    if unknown := [word for word, plain in said.items() if plain not in known]:
        raise ValueError(
            f"{standard}'s words in column {column.name!r} are "
            f"{listing((word for group in words.values() for word in group), 30)}; got "
            f"{listing(unknown, 5)}. Recode them, or rename the column if it means something "
            "else. A scene keeps every row with all_rows=True."
        )
    return text.map({word: known[plain] for word, plain in said.items()}).astype(object)


def _absences(columns: Columns) -> Columns:
    """The status decides, and where there is none, a count of 0."""
    counts = [columns[name] for name in ("individualcount", "organismquantity") if name in columns]
    said = [(pd.to_numeric(count.astype(object), errors="coerce") == 0) for count in counts]
    if "occurrencestatus" in columns:
        status = _meanings(columns["occurrencestatus"], _OCCURRENCES, "Darwin Core")
        said = [status == "absent", *(is_zero & status.isna() for is_zero in said)]
    return {"recorded as absent": pd.concat(said, axis=1).any(axis=1)} if said else {}


def _not_living(columns: Columns) -> Columns:
    if (status := statuses_of(columns)) is None:
        return {}
    return {why: status.isin(meanings) for why, meanings in _NOT_LIVING.items()}


def require_one_census(columns: Columns, xy: Array) -> None:
    labels: list[str] = [name for name in ("treeid", "tag", "stemid") if name in columns]
    # Without labels a stem is known by its place, where several years may well have had one each.
    when = next((n for n in (*_CENSUSES, *_TIMES * bool(labels)) if n in columns), None)
    if when is None:
        return
    names = (*labels, "stemtag", "quadrat", *_TREE_SCOPE)
    stems = pd.DataFrame({name: columns[name] for name in (when, *names) if name in columns})
    stems = stems if labels else stems.assign(x=xy[:, 0], y=xy[:, 1])
    stems = stems[is_filled(stems[when]) & is_filled(stems[(labels or ["x"])[0]])]
    stems = stems.drop_duplicates()
    if (again := stems.drop(columns=when).duplicated(keep=False)).any():
        raise ValueError(
            f"A scene takes one census, or it would count each tree again; the same stems come "
            f"under {listing(stems[when][again].unique(), 5)} in column {columns[when].name!r}. "
            "Select the rows of one, or pass all_rows=True to keep every row."
        )


def _further_stems(columns: Columns, usable: Array) -> dict[str, Array]:
    """All but the thickest usable stem of each tree."""
    tree = next((name for name in ("treeid", "tag") if name in columns), None)
    if tree is None or not columns.keys() & {"stemid", "stemtag"}:
        return {}
    stems = pd.DataFrame({name: columns[name] for name in (tree, *_TREE_SCOPE) if name in columns})
    stems = stems[usable[stems.index] & is_filled(stems[tree])]
    if "dbh" in columns:
        sizes = pd.to_numeric(columns["dbh"][stems.index], errors="coerce")
        stems = stems.loc[sizes.sort_values(ascending=False, kind="stable").index]
    further = np.zeros(len(usable), dtype=bool)
    further[stems.index[stems.duplicated()]] = True
    return {"further stem of a tree": further}


def is_filled(column: pd.Series) -> pd.Series:
    return ~column.astype("string").fillna("").str.strip().str.lower().isin(_BLANKS)
