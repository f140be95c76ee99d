"""Where events could have been recorded: the domain, weighted by any sampling effort."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._messages import listing, require_count
from ..._types import Array
from ..domain import Domain
from ..layers.covariates import Covariates
from .dummies import MOST_DUMMIES, corner_dummies, default_count, draw_dummies, pixel_dummies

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

    def effort(self, xy: Array) -> Array:
        """The bias layer as a share of its largest value; missing cells were not searched."""
        if self.bias is None:
            return np.ones(len(xy))
        return np.nan_to_num(self.bias.values_at(xy, self.domain.crs)[0]) / self._largest_bias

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
        effort = None if self.bias is None else self.effort
        if method == "pixels":
            return pixel_dummies(self.domain, seed, effort)
        # Fewer dummies are the first of more, so all patterns on these layers share one draw.
        drawn = self._pool.get((method, seed))
        if drawn is None or len(drawn[0]) < count:
            drawn = draw_dummies(self.domain, count, method, seed, effort)
            self._pool.clear()
            if drawn[1].size <= _MOST_POOLED_VALUES:
                self._pool[method, seed] = drawn
        return drawn[0][:count], drawn[1][:, :count]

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
    def _largest_bias(self) -> float:
        assert self.bias is not None
        own = Covariates(self.bias.layers)
        span = own.grid.within(self.domain.bounds, self.domain.crs)
        low = high = 0.0
        for block in span.blocks():
            values = np.nan_to_num(own.values_on(span.part(*block)))
            low, high = min(low, float(values.min())), max(high, float(values.max()))
        if low < 0 or high == 0:
            raise ValueError(
                "The bias layer must be nowhere negative, and somewhere positive, in the window; "
                f"got values from {low:.4g} to {high:.4g}."
            )
        return high
