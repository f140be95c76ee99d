"""Where events could have been recorded: the domain, weighted by any sampling effort."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._messages import listing, require_count
from ..._types import Array
from ..domain import Domain
from ..geometry.grid import Grid
from ..layers.covariates import Covariates
from .dummies import MOST_DUMMIES, corner_dummies, default_count, draw_dummies, pixel_dummies
from .effort import EffortLayer

# Past this many values, a large quasi-random sample stands in for the pixels.
_MOST_PIXEL_VALUES = 50_000_000
_STAND_INS = 100_000
_MOST_POOLED_VALUES = 10_000_000


@dataclass(frozen=True, eq=False)
class Background:
    """The source of a scene's dummies. `records` are a target group's places and values."""

    domain: Domain
    bias: Covariates | None = None
    records: tuple[Array, Array] | None = None
    _pool: dict[tuple[str, int], tuple[Array, Array]] = field(default_factory=dict, init=False)
    _means: dict[Grid, Array] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.bias is not None and self.records is not None:
            raise ValueError("Give a bias layer or a target group, not both.")
        if self.bias is not None and (len(self.bias) != 1 or self.bias.categorical):
            raise ValueError(f"bias must be one numeric layer; got {listing(self.bias.names)}.")

    @property
    def is_uniform(self) -> bool:
        return self.bias is None and self.records is None

    @property
    def has_few_pixels(self) -> bool:
        """Whether a pass over every pixel is quick."""
        return self.domain.grid.size * len(self.domain.covariates) <= _MOST_PIXEL_VALUES

    def searched_pixels(self) -> Iterator[Array]:
        """The values of the valid cells that had some effort, a block at a time."""
        for xy, values in self.domain.pixels():
            yield values if self.bias is None else values[:, self.effort(xy) > 0]
        if self.bias is not None and self._effort.is_sparse:
            # Small searched cells seldom hold the centre of a pixel.
            yield self._following_effort(_STAND_INS // 5, "halton", 0)[1]

    def effort(self, xy: Array) -> Array:
        """The bias layer as a share of its largest value; missing cells were not searched."""
        if self.bias is None:
            return np.ones(len(xy))
        return np.nan_to_num(self.bias.values_at(xy, self.domain.crs)[0]) / self._effort.largest

    def mean_effort(self, grid: Grid) -> Array:
        """`effort` averaged over each cell of a grid, whose centres would miss a finer layer."""
        if self.bias is None:
            return np.ones(grid.size)
        if grid not in self._means:
            totals, counts = self._effort.binned(grid)
            means = totals / np.maximum(counts, 1) / self._effort.largest
            means[counts == 0] = self.effort(grid.centres()[counts == 0])
            self._means[grid] = means
        return self._means[grid]

    def draw(
        self, n_events: int, count: int | None, method: str, seed: int, *, corners: bool = False
    ) -> tuple[Array, Array]:
        """Dummies' coordinates and their (layers, n) values."""
        seed = require_count("random_state", seed, least=0)
        if count is not None:
            count = require_count("n_dummies", count, least=2, most=MOST_DUMMIES)
        if self.records is not None:
            xy, values = self._from_records(*self.records, count, seed)
        elif method == "pixels" and count is not None:
            raise ValueError(f"method='pixels' takes every cell, so n_dummies={count} has no use.")
        else:
            xy, values = self._drawn(count or default_count(n_events), method, seed)
        if not corners:
            return xy, values
        corner_xy, corner_values = corner_dummies(self.domain)
        return np.vstack([xy, corner_xy]), np.hstack([values, corner_values])

    def census(self) -> tuple[int | None, str]:
        """The count and method for the background's moments: every pixel, where that is exact."""
        if self.records is not None:
            return None, "halton"
        depth = len(self.domain.covariates)
        if self.has_few_pixels and self.domain.is_even and self.is_uniform:
            return None, "pixels"
        return max(min(_STAND_INS, _MOST_PIXEL_VALUES // depth), 2000), "halton"

    def generous_count(self, n_events: int) -> int | None:
        if self.records is not None:
            return None
        return max(min(max(12 * n_events, 6000), 20_000), default_count(n_events))

    def _drawn(self, count: int, method: str, seed: int) -> tuple[Array, Array]:
        if method == "pixels":
            xy, values = pixel_dummies(self.domain, seed)
            return (xy, values) if self.bias is None else self._pixels_by_effort(len(xy), seed)
        # Fewer dummies are the first of more, so all patterns on these layers share one draw.
        drawn = self._pool.get((method, seed))
        if drawn is None or len(drawn[0]) < count:
            drawn = self._following_effort(count, method, seed)
            self._pool.clear()
            if drawn[1].size <= _MOST_POOLED_VALUES:
                self._pool[method, seed] = drawn
        return drawn[0][:count], drawn[1][:, :count]

    def _following_effort(self, count: int, method: str, seed: int) -> tuple[Array, Array]:
        if self.bias is None:
            return draw_dummies(self.domain, count, method, seed)
        proposal = self._effort.propose if self._effort.is_sparse else None
        return draw_dummies(self.domain, count, method, seed, self.effort, proposal)

    def _pixels_by_effort(self, count: int, seed: int) -> tuple[Array, Array]:
        """Cells' centres, each repeated in proportion to the effort within the cell."""
        xy, _ = self._following_effort(max(count, default_count(0)), "halton", seed)
        rows, columns = self.domain.grid.cells(xy)
        centres = self.domain.grid.place(rows + 0.5, columns + 0.5)
        kept, values = self.domain.valid(centres)
        return centres[kept], values

    @staticmethod
    def _from_records(
        xy: Array, values: Array, count: int | None, seed: int
    ) -> tuple[Array, Array]:
        if count is not None and count > len(xy):
            raise ValueError(f"The target group has {len(xy):,} records; got n_dummies={count:,}.")
        # Sorted, so that the order of the records changes nothing.
        order = np.lexsort(xy.T)
        if count is not None:
            order = np.random.default_rng(seed).choice(order, count, replace=False)
        return xy[order], values[:, order]

    @cached_property
    def _effort(self) -> EffortLayer:
        assert self.bias is not None
        return EffortLayer(self.bias, self.domain)
