"""Gridded tables: x, y and a column for each layer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pyproj import CRS

from ..._messages import listing, require_length, tell
from ..._types import Array
from ...spatial.geometry.crs import as_crs
from ...spatial.geometry.grid import Grid
from ...spatial.layers.covariates import array_layer
from ...spatial.layers.missing import Nodata
from ...spatial.layers.overlay import could_be_degrees
from ...spatial.layers.source import Layer
from ..paths import kind_of
from .files import TableOptions, chosen, read_tables, typed_table, typed_tables
from .layer_columns import layer_columns
from .numbers import RawTable
from .r_objects import R_KINDS, Image, r_objects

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


class GridTable(NamedTuple):
    """A table, its coordinate columns, and where its rows lie."""

    table: RawTable
    pair: tuple[str, str]
    across: Axis
    up: Axis
    in_degrees: bool


def table_layers(
    source: Path | pd.DataFrame,
    name: str | None,
    options: TableOptions,
    *,
    columns: Sequence[str] | None,
    anchor: str | None,
    cell_size: float | None,
    categorical: Iterable[str],
    nodata: Nodata,
    crs: CRS | None,
) -> list[tuple[str, str, Layer]]:
    """The column, name and layer of each in the source's one grid, or in its spatstat images."""
    tables, images = _tables_and_images(source, options)
    if images:
        grids = [_on_grid(image, ("x", "y")) for image in images]
        anchor, cell_size = "centre", None
    else:
        grids = [_only_grid(tables, options)]
    found = []
    for table, pair, across, up, in_degrees in grids:
        if cell_size is not None:
            across, up = _numbered_quadrats(across, up, require_length("cell_size", cell_size))
            anchor = "corner"
        if anchor is None:
            _question_centres(across, up, table.where, in_degrees)
        (xmin, xmax), (ymin, ymax) = across.edges(anchor), up.edges(anchor)
        if crs is None and in_degrees and could_be_degrees((xmin, ymin, xmax, ymax)):
            crs = as_crs("EPSG:4326")
        grid = Grid.from_bounds((xmin, ymin, xmax, ymax), (up.count, across.count), crs)
        cells = (up.count - 1 - up.index) * across.count + across.index
        classes = [
            column
            for column in table.cells
            if {column, name, f"{name}_{column}"} & set(categorical)
        ]
        names = [c for c in columns or table.cells if c in table.cells and c not in pair]
        for column, values in layer_columns(
            table, names, classes, are_chosen=bool(columns)
        ).items():
            found.append((column, _as_array(values, cells, grid, column, table.where), grid))
    if not found:
        wanted = f"none of the columns {listing(columns)}" if columns else "no column of a layer"
        raise ValueError(f"{table.where} has {wanted}; it has {listing(table.cells)}.")
    layers = []
    for column, array, grid in found:
        label = column if name is None else name if len(found) == 1 else f"{name}_{column}"
        layer = array_layer(label, array, grid, nodata)
        layers.append((column, label, replace(layer, anchor_guessed=anchor is None)))
    return layers


def _tables_and_images(
    source: Path | pd.DataFrame, options: TableOptions
) -> tuple[dict[str, RawTable], list[RawTable]]:
    if isinstance(source, pd.DataFrame):
        frame = source.select_dtypes(exclude="geometry").rename(columns=str)
        return {"": typed_table(pd.DataFrame(frame), "The table", options)}, []
    if kind_of(source) not in R_KINDS:
        return read_tables(source, options), []
    objects = r_objects(source, options.encoding)
    objects = {n: o for n, o in objects.items() if isinstance(o, pd.DataFrame | Image)}
    objects = {n: objects[n] for n in chosen(list(objects), options.part, source)}
    images = [
        typed_table(o.pixels.rename(columns={"value": n.split("$")[-1]}), source.name, options)
        for n, o in objects.items()
        if isinstance(o, Image)
    ]
    return {} if images else typed_tables(objects, source, replace(options, part=None)), images


def _only_grid(tables: dict[str, RawTable], options: TableOptions) -> GridTable:
    grids, faults = {}, []
    # An R file's sf tables have places, but need not have them in columns.
    placed = {part: own for part, own in tables.items() if options.columns.candidates(own.cells)}
    for part, table in (placed or tables).items():
        pair = options.columns.pair(list(table.cells.columns), table.where)
        try:
            grids[part] = _on_grid(table, pair)
        except NotAGridError as fault:
            faults.append(f"{table.where} is not a regular grid: {fault}")
    if not grids:
        raise NotAGridError("; ".join(faults) + ".")
    if len(grids) > 1:
        raise ValueError(f"There are grids in {listing(grids)}. Choose one with sheet=.")
    [grid] = grids.values()
    return grid


def _on_grid(table: RawTable, pair: tuple[str, str]) -> GridTable:
    xy, in_degrees = table.coordinates(pair)
    x, y = xy.T
    placed = np.isfinite(xy).all(axis=1)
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
    return GridTable(replace(table, cells=table.cells[placed]), pair, across, up, in_degrees)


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


def _question_centres(across: Axis, up: Axis, where: str, in_degrees: bool) -> None:
    are_numbered = not in_degrees and all(a.step == 1 and a.first in (0, 1) for a in (across, up))
    numbered = " If they number the quadrats, give their side with cell_size=." * are_numbered
    evidence = across.corner_evidence, up.corner_evidence
    at_origin = across.first == 0 and up.first == 0
    if sum(evidence) >= 2 or (at_origin and max(evidence) > 0):
        last = across.first + (across.count - 1) * across.step
        raise ValueError(
            f"The coordinates of {where} (x from {across.first:.8g} to {last:.8g}) look like the "
            "cells' lower-left corners. Read it with anchor='corner', or with anchor='centre' "
            f"if they are centres or nodes.{numbered}"
        )
    if are_numbered and min(across.first, up.first) == 1:
        tell(
            f"The coordinates of {where} run 1, 2, 3 and so on, and were read as the centres of "
            f"cells 1 unit wide; anchor='centre' confirms that.{numbered}"
        )


def _as_array(values: Array, cells: Array, grid: Grid, column: str, where: str) -> Array:
    filled = np.full(grid.size, np.nan, dtype=values.dtype)
    filled[cells] = values
    clash = (filled[cells] != values) & ~(pd.isna(filled[cells]) & pd.isna(values))
    if clash.any():
        x, y = grid.centres()[cells[clash][0]]
        raise ValueError(
            f"{where} gives the cell at ({x:.8g}, {y:.8g}) twice, with different {column!r}."
        )
    return filled.reshape(grid.shape)
