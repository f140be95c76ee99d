"""One record a cell, for records that say where a species is but not how common it is."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from ..._messages import tell
from ..._types import Array
from ..geometry.grid import Grid
from .events import Events, with_reasons


@dataclass(frozen=True)
class OnePerCell(Events):
    """The record nearest to each cell's centre, out of `every` one.

    Subsets and groups are taken from `every` record and then thinned, so that no species loses a
    cell to another.
    """

    every: Events
    grid: Grid

    @classmethod
    def of(cls, every: Events, grid: Grid) -> "OnePerCell":
        kept = _firsts(every, grid)
        repeats = np.delete(np.arange(len(every.xy)), kept)
        dropped = every.dropped
        if len(repeats):
            rows = every.points.iloc[repeats].set_crs(dropped.crs, allow_override=True)
            rows[rows.geometry.name] = gpd.array.from_shapely(every.given[repeats], dropped.crs)
            rows = with_reasons(rows, "another record in its cell")
            dropped = pd.concat([dropped, rows]) if len(dropped) else rows
        one = every.take(kept, np.arange(0))
        ones = np.ones_like(one.counts)
        return cls(one.points, one.xy, one.values, ones, dropped, one.given, every, grid)

    def grouped(self, column: str) -> dict[object, Events]:
        groups = self.every.grouped(column)
        return {value: self.of(events, self.grid) for value, events in groups.items()}

    def matching(self, query: str, variables: dict[str, object]) -> Events:
        return self.of(self.every.matching(query, variables), self.grid)


def one_in_each_cell(events: Events, grid: Grid, label: str | None = None) -> Events:
    """Thin the scene's own events, or the records that `label` names, and say so."""
    thinned, total = OnePerCell.of(events, grid), int(events.counts.sum())
    if len(thinned.xy) < total:
        own = " See scene.dropped. Each subset or group is thinned on its own, from all its rows."
        tell(
            f"With one record a cell, the {total:,} {label or 'records of the whole table'} "
            f"count as {len(thinned.xy):,}.{'' if label else own}"
        )
    return thinned


def _firsts(events: Events, grid: Grid) -> Array:
    """The row that stands for each occupied cell, whatever the order of the rows."""
    rows, columns = grid.cells(events.xy)
    cells = rows * grid.shape[1] + columns
    off_centre = ((events.xy - grid.place(rows + 0.5, columns + 0.5)) ** 2).sum(axis=1)
    order = np.lexsort([_tie_breaks(events.points, events.xy), *events.xy.T, off_centre])
    return np.sort(order[np.unique(cells[order], return_index=True)[1]])


def _tie_breaks(points: gpd.GeoDataFrame, xy: Array) -> Array:
    """Rows at the same place are told apart by what they hold."""
    tied = pd.DataFrame(xy).duplicated(keep=False).to_numpy()
    breaks = np.zeros(len(xy), dtype=np.uint64)
    contents = points[tied].drop(columns=points.geometry.name).astype(str)
    if contents.size:
        breaks[tied] = pd.util.hash_pandas_object(contents, index=False)
    return breaks
