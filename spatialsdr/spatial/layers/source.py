"""Where a layer's values come from: memory, a file or a calculation, read a part at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS

from ..._types import Array
from ..geometry.crs import same_crs
from ..geometry.grid import TILE, Grid, Span

# With no more values than this, their pattern says little.
FEW_CODES = 15
_MOST_CODES = 250


class Source(ABC):
    """Bands of values on one grid. Missing cells are NaN."""

    grid: Grid

    @abstractmethod
    def read(self, bands: Sequence[int], span: Span) -> Array:
        """A (bands, rows, columns) array, which the caller must not change."""

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        """A (bands, n) array of single cells."""
        return pick_by_tile(lambda span: self.read(bands, span), len(bands), rows, columns)

    def with_crs(self, crs: CRS) -> "Source":
        twin = copy(self)
        twin.grid = replace(self.grid, crs=crs)
        return twin

    def at_cells(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        """As `pick`, with NaN where `Grid.cells` found no cell."""
        inside = (rows >= 0) & (columns >= 0)
        if inside.all():
            return self.pick(bands, rows, columns)
        values = np.full((len(bands), len(rows)), np.nan)
        values[:, inside] = self.pick(bands, rows[inside], columns[inside])
        return values

    def on(self, bands: Sequence[int], grid: Grid) -> Array:
        """A (bands, grid.size) array of the values at another grid's cell centres."""
        if grid.is_rotated or self.grid.is_rotated or not same_crs(grid.crs, self.grid.crs):
            return self.at_cells(bands, *self.grid.cells(grid.centres(), grid.crs))
        # Between upright grids, rows and columns can be matched apart.
        rows, columns = (
            self.grid.cells(grid.side_centres())[0],
            self.grid.cells(grid.top_centres())[1],
        )
        if _is_run(rows) and _is_run(columns):
            return self.read(bands, _enclosing(rows, columns)).reshape(len(bands), -1)
        return self.at_cells(bands, np.repeat(rows, len(columns)), np.tile(columns, len(rows)))


class ComputedSource(Source):
    """Bands that are worked out a block at a time; a cell takes `depth` values of working space."""

    depth: int

    @abstractmethod
    def compute(self, bands: Sequence[int], span: Span) -> Array:
        """The values in a span of modest size, with the bands first."""

    def read(self, bands: Sequence[int], span: Span) -> Array:
        part, (top, left) = self.grid.part(*span), (span[0].start, span[1].start)
        values = np.empty((len(bands), *part.shape))
        for rows, columns in part.blocks(self.depth):
            inner = (
                slice(top + rows.start, top + rows.stop),
                slice(left + columns.start, left + columns.stop),
            )
            block = values[:, rows, columns]
            block[:] = self.compute(bands, inner).reshape(block.shape)
        return values


class ArraySource(Source):
    """Bands held in memory."""

    def __init__(self, values: Array, grid: Grid) -> None:
        self.values, self.grid = np.ascontiguousarray(values), grid
        self.values.flags.writeable = False

    def read(self, bands: Sequence[int], span: Span) -> Array:
        return self.values[list(bands), span[0], span[1]]

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        flat = rows * self.grid.shape[1] + columns
        return np.stack([self.values[band].take(flat) for band in bands])


class MovedSource(Source):
    """Another source's cells, at another place."""

    def __init__(self, source: Source, grid: Grid) -> None:
        self._source, self.grid = source, grid

    def read(self, bands: Sequence[int], span: Span) -> Array:
        return self._source.read(bands, span)

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        return self._source.pick(bands, rows, columns)


@dataclass(frozen=True)
class Layer:
    """One band of a source.

    `classes` is None for a numeric layer. For a categorical one it names the codes; a code that
    it lacks is its own name. `anchor_guessed` marks a table whose coordinates were taken for
    cell centres without the user's word, and `notes` say what else was assumed about it.
    `unit` is that of the values, in a file's own words, which may be none.
    """

    source: Source
    band: int = 0
    classes: Mapping[float, str] | None = None
    anchor_guessed: bool = False
    notes: tuple[str, ...] = ()
    unit: str | None = None

    @property
    def grid(self) -> Grid:
        return self.source.grid

    def class_name(self, code: float) -> str:
        return class_name(self.classes, code)


def class_name(classes: Mapping[float, str] | None, code: float) -> str:
    return (classes or {}).get(code, f"{code:.10g}")


def with_notes(layers: Mapping[str, Layer], notes: Sequence[str]) -> dict[str, Layer]:
    return {name: replace(layer, notes=(*layer.notes, *notes)) for name, layer in layers.items()}


def pick_by_tile(read: Callable[[Span], Array], depth: int, rows: Array, columns: Array) -> Array:
    """Gather single cells, reading only the tiles that hold some."""
    values = np.empty((depth, len(rows)))
    if not len(rows):
        return values
    # Where points are dense, fewer and larger reads are cheaper.
    dense = (np.ptp(rows) + 1) * (np.ptp(columns) + 1) < 1000 * len(rows)
    side = TILE * (4 if dense and depth <= 32 else 1)
    tile = rows // side * (columns.max() // side + 1) + columns // side
    order = np.argsort(tile, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(tile[order])) + 1):
        span = _enclosing(rows[members], columns[members])
        block = read(span)
        values[:, members] = block[
            :, rows[members] - span[0].start, columns[members] - span[1].start
        ]
    return values


def _enclosing(rows: Array, columns: Array) -> Span:
    return (
        slice(int(rows.min()), int(rows.max()) + 1),
        slice(int(columns.min()), int(columns.max()) + 1),
    )


def _is_run(index: Array) -> bool:
    return bool(index[0] >= 0 and (np.diff(index) == 1).all())


def count_codes(rows: Array) -> int:
    """How many codes some rows of a layer hold; 0 if they look like amounts.

    Codes are whole, and lie in patches that border on any other code. Amounts border on the next.
    """
    known = ~np.isnan(rows)
    if (rows[known] % 1).any():
        return 0
    codes = np.unique(rows[known])
    if len(codes) <= FEW_CODES:
        return len(codes)
    jumps = np.abs(np.diff(np.searchsorted(codes, rows)))[known[:, 1:] & known[:, :-1]]
    borders = jumps[jumps > 0]
    is_patchy = 0 < len(borders) < len(jumps) / 2 and np.median(borders) > max(len(codes) / 10, 2)
    # Sparse counts are patchy too, but all their borders are with the smallest value.
    is_sparse = (rows[known] == codes[0]).mean() > 0.5
    return len(codes) if is_patchy and not is_sparse and len(codes) <= _MOST_CODES else 0
