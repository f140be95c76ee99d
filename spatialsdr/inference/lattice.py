"""The cells on which events are counted and shifted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter

from .._sizes import HELD_VALUES
from .._types import Array
from ..modelling.survey import Survey
from ..spatial.geometry.crs import middle_lengths
from ..spatial.geometry.grid import Grid
from ..spatial.sampling.events import Places

_FIELD_CELLS, _MOST_CELLS = 5000, 250_000
# In cells of the field: detail finer than this is mostly left in the residuals.
_FIELD_SPAN = 10
# A lattice is as fine as the layers up to so many values.
_USUAL_VALUES = 1_500_000


@dataclass(frozen=True)
class Plot:
    """A rectangle of cells, whose `valid` ones are the `cells` of a lattice."""

    grid: Grid
    valid: Array
    cells: slice

    @cached_property
    def numbers(self) -> Array:
        """Each cell's number in the lattice, or -1."""
        order = np.cumsum(self.valid).reshape(self.grid.shape) - 1
        return np.where(self.valid, self.cells.start + order, -1)

    def mapped(self, values: Array) -> Array:
        """A lattice's (..., n) values as maps of this plot, 0 off the domain."""
        maps = np.zeros((*values.shape[:-1], *self.grid.shape), dtype=np.float32)
        maps[..., self.valid] = values[..., self.cells]
        return maps


@dataclass(frozen=True)
class Lattice:
    """The valid cells of a window's `plots`, with their centres, values and areas."""

    plots: list[Plot]
    places: Places
    areas: Array

    @classmethod
    def of(cls, survey: Survey) -> "Lattice":
        return survey.window.once("lattice", lambda: cls._laid(survey))

    @classmethod
    def _laid(cls, survey: Survey) -> "Lattice":
        domain, depth = survey.domain, len(survey.design.columns)
        most = max(_USUAL_VALUES // depth, min(_FIELD_CELLS, HELD_VALUES // 2 // depth))
        grids = [domain.grid.part(*span) for span in survey.plots]
        share = min(most, _MOST_CELLS) / sum(grid.size for grid in grids)
        grids = [grid.coarsened(max(round(share * grid.size), 4)) for grid in grids]
        while 2 * (size := sum(grid.size for grid in grids)) < _FIELD_CELLS and 4 * size <= most:
            grids = [grid.halved() for grid in grids]
        plots, parts, start = [], [], 0
        for grid in map(_quick_to_shift, grids):
            valid, values = domain.valid_cells(grid)
            if not valid.any():
                continue
            xy = grid.centres()[valid]
            # A cell on the window's edge is searched in part, and would otherwise look empty.
            quarters = domain.in_window(grid.halved().centres()).reshape(grid.shape[0], 2, -1, 2)
            inside = quarters.mean(axis=(1, 3)).ravel()[valid].clip(0.125)
            plots.append(
                Plot(grid, valid.reshape(grid.shape), slice(start, start := start + len(xy)))
            )
            parts.append((xy.T, values, domain.ground_area(xy) * inside * grid.cell_area))
        if not plots:
            raise ValueError("The window's parts are too small and scattered to be laid on a grid.")
        xy, values, areas = map(np.hstack, zip(*parts, strict=True))
        return cls(plots, Places(xy.T, values), areas)

    def __len__(self) -> int:
        return len(self.areas)

    def cells_at(self, xy: Array, shifts: Array | None = None) -> Array:
        """The cell that each point is in, or -1, after (plots, 2) shifts that wrap both ways."""
        cells = np.full(len(xy), -1)
        for number, plot in enumerate(self.plots):
            (rows, columns), (height, width) = plot.grid.cells(xy), plot.grid.shape
            down, across = (0, 0) if shifts is None else shifts[number]
            landed = plot.numbers[(rows + down) % height, (columns + across) % width]
            cells = np.where((rows >= 0) & (columns >= 0) & (cells < 0), landed, cells)
        return cells

    def by_cell(self, cells: Array, weights: Array | None) -> Array:
        return np.bincount(cells + 1, weights, len(self) + 1)[1:].astype(float)

    def detail(self, maps: Array, weights: Array | None = None) -> Array:
        """The part of (maps, n) values that is too fine for a field to follow."""
        weights = np.ones(len(self)) if weights is None else weights / weights.mean() + 1e-6
        both, smooth = np.vstack([maps * weights, weights]), []
        for plot in self.plots:
            means = uniform_filter(plot.mapped(both), _FIELD_SPAN * self._side + 1, axes=(1, 2))
            smooth.append(means[:-1, plot.valid] / means[-1, plot.valid].clip(1e-9))
        return maps - np.hstack(smooth)

    @cached_property
    def plot_numbers(self) -> Array:
        return np.repeat(range(len(self.plots)), [plot.valid.sum() for plot in self.plots])

    @cached_property
    def fixed(self) -> Array:
        """Orthonormal (n, patterns) too broad for a field or a shift: plots' levels, or a trend."""
        if (count := len(self.plots)) > 1:
            return np.eye(count)[self.plot_numbers] / np.sqrt(np.bincount(self.plot_numbers))
        cells = np.argwhere(self.plots[0].valid).astype(float)
        return np.linalg.qr((cells - cells.mean(axis=0))[:, np.ptp(cells, axis=0) > 0])[0]

    @cached_property
    def field_layout(self) -> tuple[Array, tuple[int, int], float]:
        """Each cell's place in a field that has the plots side by side; its shape and aspect."""
        side, places, left = self._side, [], 0
        for plot in self.plots:
            rows, columns = np.nonzero(plot.valid)
            places.append([rows // side, left + columns // side])
            left += -(-plot.grid.shape[1] // side) + 2
        rows, columns = np.hstack(places)
        # A few empty cells more make the transforms quick.
        height = -(-max(plot.grid.shape[0] for plot in self.plots) // side)
        height, width = (fft.next_fast_len(count, real=True) for count in (height, left - 2))
        grid = self.plots[0].grid
        steps = np.reshape(grid.transform, (2, 3))[:, :2].T * middle_lengths(grid.bounds, grid.crs)
        across, down = np.linalg.norm(steps, axis=1)
        return rows * width + columns, (height, width), float(down / across)

    @cached_property
    def _side(self) -> int:
        """Of a cell of the field, in cells of the lattice."""
        size = sum(plot.grid.size for plot in self.plots)
        return max(round(np.sqrt((len(self) * size) ** 0.5 / _FIELD_CELLS)), 1)


def _quick_to_shift(grid: Grid) -> Grid:
    """With a few empty rows or columns more, where that spares a transform of prime length."""
    if grid.size < 2 * _FIELD_CELLS:
        return grid
    return grid.part(*(slice(0, fft.next_fast_len(count)) for count in grid.shape))
