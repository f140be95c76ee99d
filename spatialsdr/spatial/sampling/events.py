"""Sorting the user's rows into events and dropped rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ..._messages import extent, listing, require_column, require_length, tell
from ..._sizes import MOST_ROWS
from ..._types import Array
from ..domain import Domain
from ..geometry.crs import as_crs, bounds_of, crs_name, reproject, same_crs, wrap_longitudes
from .dummies import Effort
from .snapping import snapped


class Places(NamedTuple):
    """(n, 2) coordinates, NaN where a table gave none, and the (layers, n) values there."""

    xy: Array
    values: Array

    def take(self, rows: Array | slice) -> "Places":
        return Places(self.xy[rows], self.values[:, rows])


@dataclass(frozen=True)
class Events:
    """The rows kept, with their coordinates, (layers, n) values and counts; and the others.

    `given` are the kept rows' geometries before any change of CRS or snapping.
    """

    points: gpd.GeoDataFrame
    xy: Array
    values: Array
    counts: Array
    dropped: gpd.GeoDataFrame
    given: Array

    def take(self, kept: Array, dropped: Array | slice = slice(None)) -> "Events":
        return Events(
            self.points.iloc[kept],
            self.xy[kept],
            self.values[:, kept],
            self.counts[kept],
            self.dropped.iloc[dropped],
            self.given[kept],
        )

    def grouped(self, column: str) -> dict[Any, "Events"]:
        """The events for each value of a column; those without one come under NaN."""
        require_column(self.points, column)
        codes, values = pd.factorize(self.points[column], sort=True, use_na_sentinel=False)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        dropped = (
            self.dropped.groupby(column, observed=True).indices if column in self.dropped else {}
        )
        return {
            value: self.take(rows, dropped.get(value, np.arange(0)))
            for value, rows in zip(values, members, strict=True)
        }

    def matching(self, query: str, variables: dict[str, Any]) -> "Events":
        """The rows for which a pandas query, which may name `variables` after @, is true."""

        def rows(table: gpd.GeoDataFrame) -> Array:
            if table.empty:
                return np.arange(0)
            mask = pd.DataFrame(table).eval(query, local_dict=variables, engine="python")
            if not pd.api.types.is_bool_dtype(mask):
                raise TypeError("it is not true or false for each row")
            return np.flatnonzero(mask.fillna(False))

        try:
            kept, dropped = rows(self.points), rows(self.dropped)
        except (
            NameError,
            SyntaxError,
            TypeError,
            LookupError,
            AttributeError,
            NotImplementedError,
        ) as error:
            columns = listing(self.points.columns)
            raise ValueError(
                f"The query {query!r} failed: {error}. The columns are {columns}."
            ) from None
        if not len(kept):
            raise ValueError(f"No point in the scene matches {query!r}.")
        return self.take(kept, dropped)

    @property
    def expanded_xy(self) -> Array:
        return np.repeat(self.xy, self.counts, axis=0)

    def expanded(self) -> Places:
        """Coordinates and values, with each row repeated as often as it was counted."""
        return Places(self.expanded_xy, np.repeat(self.values, self.counts, axis=1))

    def without(self, rows: Array, reason: str) -> "Events":
        """With the rows of a mask moved to the dropped ones, as they were given."""
        kept, dropped = self.take(np.flatnonzero(~rows)), self.dropped
        if not rows.any():
            return kept
        gone = self.points[rows].set_crs(dropped.crs, allow_override=True)
        gone[gone.geometry.name] = gpd.array.from_shapely(self.given[rows], dropped.crs)
        gone = with_reasons(gone, reason)
        return replace(kept, dropped=pd.concat([dropped, gone]) if len(dropped) else gone)


def point_coordinates(points: gpd.GeoDataFrame) -> Array:
    """(n, 2) coordinates, NaN for any row that is not one point."""
    shapes = points.geometry.to_numpy()
    single = (shapely.get_type_id(shapes) == 0) & ~shapely.is_empty(shapes)
    xy = np.full((len(shapes), 2), np.nan)
    xy[single] = shapely.get_coordinates(shapes[single])
    return np.where(np.isfinite(xy).all(axis=1, keepdims=True), xy, np.nan)


def locate_events(
    points: gpd.GeoDataFrame,
    domain: Domain,
    *,
    count: str | None = None,
    effort: Effort | None = None,
    marked: Mapping[str, Array] | None = None,
    snap: float | None = None,
    label: str = "rows",
) -> Events:
    """Keep the rows in the domain; give every other a reason, and say how many there are.

    `marked` holds, by reason, the rows that the table itself says are no events.
    """
    marked = marked or {}
    given = point_coordinates(points)
    crs = _points_crs(given, as_crs(points.crs), domain)
    xy = _in_domain_crs(given, crs, domain)
    if snap is not None:
        xy, moved = snapped(xy, domain, require_length("snap", snap))
        points = points.rename(columns={"snap_distance": "snap_distance_original"})
        points["snap_distance"] = moved
    inside = domain.in_window(xy)
    _check_overlap(given, crs, inside, domain)
    values = domain.covariates.values_at(xy)
    counts = _counts(points, count)
    shapes = points.geometry.to_numpy()
    faults = {
        **marked,
        "not a point": (shapely.get_type_id(shapes) > 0) & ~shapely.is_empty(shapes),
        "missing coordinates": np.isnan(given[:, 0]),
        "outside the window": ~inside,
        **{
            f"no value in {n}": np.isnan(v)
            for n, v in zip(domain.covariates.names, values, strict=True)
        },
        "no sampling effort": np.zeros(len(xy), bool) if effort is None else effort(xy) == 0,
        "count is zero or missing": counts == 0,
    }
    # The first fault of a row is its reason.
    fault = np.select(list(faults.values()), range(len(faults)), -1)
    kept = fault < 0
    dropped = with_reasons(points[~kept], np.array(list(faults), dtype=object)[fault[~kept]])
    tally = ", ".join(f"{n:,} {reason}" for reason, n in dropped["reason"].value_counts().items())
    if is_marked := [reason for reason, rows in marked.items() if rows.any()]:
        tally += f". all_rows=True keeps those marked {listing(is_marked)}"
    if not kept.any():
        raise ValueError(f"None of the {len(points):,} {label} can be used: {tally}.")
    if len(dropped):
        where = " See scene.dropped." if label == "rows" else ""
        tell(f"Dropped {len(dropped):,} of {len(points):,} {label}: {tally}.{where}")
    if snap is not None and (count_moved := np.count_nonzero(moved[kept])):
        tell(
            f"Moved {count_moved:,} of {len(points):,} {label} to the nearest valid cell, by at "
            f"most {moved[kept].max():,.6g}{' m' if domain.is_geographic else ' map units'}."
        )
    located = points[kept].set_crs(domain.crs, allow_override=True)
    if xy is not given:
        located[located.geometry.name] = gpd.points_from_xy(*xy[kept].T, crs=domain.crs)
    return Events(located, xy[kept], values[:, kept], counts[kept], dropped, shapes[kept])


def with_reasons(rows: gpd.GeoDataFrame, reasons: Any) -> gpd.GeoDataFrame:
    return rows.rename(columns={"reason": "reason_original"}).assign(reason=reasons)


def _in_domain_crs(xy: Array, crs: CRS | None, domain: Domain) -> Array:
    xy = reproject(xy, crs, domain.crs)
    return wrap_longitudes(xy, domain.bounds) if domain.is_geographic else xy


def _points_crs(xy: Array, crs: CRS | None, domain: Domain) -> CRS | None:
    """The points' own CRS, or else whichever of the layers' puts most of them in the window."""
    if crs is not None or domain.crs is None:
        return crs
    candidates: list[CRS | None] = [domain.crs]
    for layer in domain.covariates.layers.values():
        if not any(same_crs(layer.grid.crs, known) for known in candidates):
            candidates.append(layer.grid.crs)
    hits = [domain.in_window(_in_domain_crs(xy, other, domain)).sum() for other in candidates]
    best = candidates[int(np.argmax(hits))]
    if max(hits):
        tell(f"The points have no CRS; taking {crs_name(best)} from the other inputs.")
        return best
    return None


def _check_overlap(xy: Array, crs: CRS | None, inside: Array, domain: Domain) -> None:
    located, hits = int((~np.isnan(xy[:, 0])).sum()), int(inside.sum())
    if hits >= 0.8 * located:
        return
    swapped = int(domain.in_window(_in_domain_crs(xy[:, ::-1], crs, domain)).sum())
    # On an oblong plot, swapped columns still leave a part of the points inside.
    if hits and not (swapped >= 0.99 * located and located >= 20):
        return
    remedy = "Check the coordinate columns and the CRS."
    if swapped:
        remedy = "They would fit with x and y swapped: name the columns with x= and y=."
    elif crs is None and domain.crs is not None:
        remedy = "Give their CRS with crs=."
    raise ValueError(
        f"{hits or 'None'} of the {located:,} points ({extent(bounds_of(xy))}, {crs_name(crs)}) "
        f"lie in the window ({extent(domain.bounds)}, {crs_name(domain.crs)}). {remedy}"
    )


def _counts(points: gpd.GeoDataFrame, column: str | None) -> Array:
    if column == "auto":
        column = next((c for c in points.columns if str(c).lower() == "count"), None)
        if column is not None:
            tell(
                f"Each row stands for as many events as its {column!r}; count=None turns this off."
            )
    if column is None:
        return np.ones(len(points), dtype=np.intp)
    require_column(points, column)
    given = points[column].astype(object).where(points[column].notna(), 0)
    counts = pd.to_numeric(given, errors="coerce").to_numpy(dtype=float)
    whole = (counts >= 0) & (counts == np.floor(counts))
    if not whole.all():
        raise ValueError(
            f"Counts in {column!r} must be whole numbers, 0 or more; "
            f"got {listing(given[~whole], 3)}. Pass count=None to count each row once."
        )
    if counts.sum() > MOST_ROWS:
        raise ValueError(
            f"A scene holds {MOST_ROWS:,} events; {column!r} sums to {counts.sum():,.0f}."
        )
    return counts.astype(np.intp)
