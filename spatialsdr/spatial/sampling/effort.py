"""A layer of sampling effort, and how to draw from one that is mostly empty."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..._types import Array
from ..domain import Domain
from ..geometry.crs import area_scale, reproject, wrap_longitudes
from ..geometry.grid import Grid
from ..layers.covariates import Covariates

# Below this mean share of the largest effort, too many even proposals would be rejected.
_SPARSE = 0.02


class EffortLayer:
    """The part of a bias layer that a domain touches."""

    def __init__(self, bias: Covariates, domain: Domain) -> None:
        self._layer, self._domain = Covariates(bias.layers), domain
        self._grid = self._layer.grid.within(domain.bounds, domain.crs)
        low = high = total = 0.0
        for _, _, values in self._blocks():
            low, high = min(low, float(values.min())), max(high, float(values.max()))
            total += float(values.sum())
        if low < 0 or high == 0:
            raise ValueError(
                "The bias layer must be nowhere negative, and somewhere positive, in the window; "
                f"got values from {low:.4g} to {high:.4g}."
            )
        self.largest, self.is_sparse = high, total < _SPARSE * high * self._grid.size

    def propose(self, unit: Array) -> Array:
        """Places in proportion to effort and true area, for points of the unit square."""
        rows, columns, edges = self._searched
        # The cells lie side by side along the first axis, each as wide as its share.
        cell = np.searchsorted(edges, unit[:, 0], side="right") - 1
        across = (unit[:, 0] - edges[cell]) / (edges[cell + 1] - edges[cell])
        return self._place(rows[cell] + unit[:, 1], columns[cell] + across)

    def binned(self, grid: Grid) -> tuple[Array, Array]:
        """The sum and number of the layer's cells in the window, for each cell of a grid."""
        totals, counts = np.zeros(grid.size), np.zeros(grid.size)
        for top, left, values in self._blocks():
            rows, columns = np.indices(values.shape).reshape(2, -1)
            xy = self._place(top + rows + 0.5, left + columns + 0.5)
            rows, columns = grid.cells(xy)
            inside = (rows >= 0) & (columns >= 0) & self._domain.in_window(xy)
            cells = (rows * grid.shape[1] + columns)[inside]
            totals += np.bincount(cells, values.ravel()[inside], grid.size)
            counts += np.bincount(cells, minlength=grid.size)
        return totals, counts

    def _place(self, rows: Array, columns: Array) -> Array:
        xy = reproject(self._grid.place(rows, columns), self._grid.crs, self._domain.crs)
        return wrap_longitudes(xy, self._domain.bounds) if self._domain.is_geographic else xy

    @cached_property
    def _searched(self) -> tuple[Array, Array, Array]:
        """The rows and columns with some effort, and their running share of it from 0 to 1."""
        found = []
        for top, left, values in self._blocks():
            rows, columns = np.nonzero(values)
            found.append((top + rows, left + columns, values[rows, columns].astype(float)))
        rows, columns, weights = map(np.concatenate, zip(*found, strict=True))
        if (scale := area_scale(self._grid.crs, self._grid.bounds)) is not None:
            weights *= scale(self._grid.place(rows + 0.5, columns + 0.5))
        edges = np.append(0, np.cumsum(weights))
        return rows, columns, edges / edges[-1]

    def _blocks(self) -> Iterator[tuple[int, int, Array]]:
        for span in self._grid.blocks():
            block = self._grid.part(*span)
            values = np.nan_to_num(self._layer.values_on(block)).reshape(block.shape)
            yield span[0].start, span[1].start, values
