"""Gridded tables: x, y and a column for each layer."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import CRS

from .._messages import listing, require_length
from .._types import Array
from ..spatial.geometry.crs import as_crs
from ..spatial.geometry.grid import Grid
from ..spatial.layers.covariates import array_layer
from ..spatial.layers.missing import Nodata
from ..spatial.layers.overlay import could_be_degrees
from ..spatial.layers.source import Layer
from .columns import are_degrees
from .numbers import RawTable
from .tables import TableOptions, read_tables

_MOST_CELLS = 200_000_000


class NotAGridError(ValueError):
    """Coordinates that lie on no regular grid."""


@dataclass(frozen=True)
class Axis:
    """Evenly spaced coordinates, and each row's place among them."""

    first: float
    step: float
    count: int
    index: Array

    @classmethod
    def of(cls, coordinates: Array) -> "Axis":
        distinct = np.unique(coordinates)
        if len(distinct) < 2:
            raise NotAGridError("it has fewer than two rows or columns")
        gaps = np.diff(distinct)
        # Gaps of rounding size separate two spellings of one coordinate.
        smallest = gaps[gaps > 1e-4 * gaps.max()].min()
        typical = gaps[np.rint(gaps / smallest) == 1].mean()
        steps = int(np.rint(gaps / typical).sum())
        step = (distinct[-1] - distinct[0]) / steps
        position = (coordinates - distinct[0]) / step
        if np.abs(position - np.rint(position)).max() > 0.05:
            raise NotAGridError("its coordinates are not evenly spaced")
        return cls(float(distinct[0]), float(step), steps + 1, np.rint(position).astype(np.intp))

    def edges(self, anchor: str | None) -> tuple[float, float]:
        low = self.first - (0 if anchor == "corner" else self.step / 2)
        return low, low + self.count * self.step

    @property
    def corner_evidence(self) -> int:
        """Above 0 if one more step gives a rounder plot (0..980 by 20), below if a less round."""
        if abs(self.first / self.step - round(self.first / self.step)) > 1e-6:
            return -2
        digits = [
            len(f"{count * self.step:.5e}".split("e")[0].rstrip("0"))
            for count in (self.count - 1, self.count)
        ]
        return int(np.sign(digits[0] - digits[1]))


def table_layers(
    source: Path | pd.DataFrame,
    name: str | None,
    options: TableOptions,
    *,
    anchor: str | None,
    cell_size: float | None,
    nodata: Nodata,
    crs: CRS | None,
) -> list[tuple[str, Layer]]:
    """The layers of the one table in the file that is a regular grid."""
    grids, faults = {}, []
    for part, table in read_tables(source, options).items():
        pair = options.columns.pair(list(table.cells.columns), table.where)
        try:
            grids[part] = (pair, *_on_grid(table, pair))
        except NotAGridError as fault:
            faults.append(f"{table.where} is not a regular grid: {fault}")
    if not grids:
        raise ValueError("; ".join(faults) + ".")
    if len(grids) > 1:
        raise ValueError(f"There are grids in {listing(grids)}. Choose one with sheet=.")
    [(pair, table, across, up)] = grids.values()
    if cell_size is not None:
        across, up = _numbered_quadrats(across, up, require_length("cell_size", cell_size))
        anchor = "corner"
    if anchor is None:
        _refuse_corners(across, up, table.where)
    (xmin, xmax), (ymin, ymax) = across.edges(anchor), up.edges(anchor)
    if crs is None and are_degrees(*pair) and could_be_degrees((xmin, ymin, xmax, ymax)):
        crs = as_crs("EPSG:4326")
    grid = Grid.from_bounds((xmin, ymin, xmax, ymax), (up.count, across.count), crs)
    cells = (up.count - 1 - up.index) * across.count + across.index
    # R and pandas write row numbers under an empty heading.
    columns = [c for c in table.cells.columns if c not in pair and c != "unnamed 1"]
    if not columns:
        raise ValueError(f"{table.where} has coordinates but no other column.")
    layers = []
    for column in columns:
        label = column if name is None else name if len(columns) == 1 else f"{name}_{column}"
        layer = array_layer(label, _as_array(table, column, cells, grid), grid, nodata)
        layers.append((label, replace(layer, anchor_guessed=anchor is None)))
    return layers


def _on_grid(table: RawTable, pair: tuple[str, str]) -> tuple[RawTable, Axis, Axis]:
    x, y = (table.numbers(name, words_missing=True) for name in pair)
    placed = np.isfinite(x) & np.isfinite(y)
    across, up = Axis.of(x[placed]), Axis.of(y[placed])
    # Scattered samples also lie on the fine grid that their rounding makes, but hardly fill it.
    cells = across.count * up.count
    lines = len(np.unique(across.index)) / across.count, len(np.unique(up.index)) / up.count
    if cells > _MOST_CELLS or placed.sum() < 0.02 * cells or min(lines) <= 0.5:
        raise NotAGridError("its points are scattered")
    if placed.sum() < 0.5 * cells and _neighbour_share(across, up) < 0.7:
        raise NotAGridError("its points are scattered")
    for _, row in table.cells[~placed].iterrows():
        # A row of units or a footnote is harmless; values without a place would be lost.
        if pd.to_numeric(row.astype(str).str.replace(",", "."), errors="coerce").notna().any():
            raise ValueError(
                f"A row of {table.where} has values but no coordinates: {listing(row)}."
            )
    return replace(table, cells=table.cells[placed]), across, up


def _neighbour_share(across: Axis, up: Axis) -> float:
    """The share of cells with a neighbour to the east: near 1 for a grid cut to any outline."""
    cells = up.index * (across.count + 1) + across.index
    return float(np.isin(cells + 1, cells).mean())


def _numbered_quadrats(across: Axis, up: Axis, size: float) -> tuple[Axis, Axis]:
    """The lower-left corners of quadrats that are numbered from 1, or from 0 if one is 0."""
    for axis in (across, up):
        if axis.step != 1 or axis.first < 0 or not axis.first.is_integer():
            raise ValueError(
                "cell_size is for coordinates that number the quadrats 1, 2, 3 and so on; got "
                f"{axis.first:.8g}, {axis.first + axis.step:.8g} and so on."
            )
    start = min(across.first, up.first, 1)
    across, up = (replace(a, first=(a.first - start) * size, step=size) for a in (across, up))
    return across, up


def _refuse_corners(across: Axis, up: Axis, where: str) -> None:
    evidence = across.corner_evidence, up.corner_evidence
    at_origin = across.first == 0 and up.first == 0
    if sum(evidence) >= 2 or (at_origin and max(evidence) > 0):
        last = across.first + (across.count - 1) * across.step
        raise ValueError(
            f"The coordinates of {where} (x from {across.first:.8g} to {last:.8g}) look like the "
            "cells' lower-left corners. Read it with anchor='corner', or with anchor='centre' "
            "if they are centres or nodes."
        )


def _as_array(table: RawTable, column: str, cells: Array, grid: Grid) -> Array:
    if table.is_text(column):
        text = table.text(column)
        values = text.where(text != "NA").to_numpy(dtype=object, na_value=None)
    else:
        values = table.numbers(column)
    filled = np.full(grid.size, np.nan, dtype=values.dtype)
    filled[cells] = values
    clash = (filled[cells] != values) & ~(pd.isna(filled[cells]) & pd.isna(values))
    if clash.any():
        x, y = grid.centres()[cells[clash][0]]
        raise ValueError(
            f"{table.where} gives the cell at ({x:.8g}, {y:.8g}) twice, with different {column!r}."
        )
    return filled.reshape(grid.shape)
