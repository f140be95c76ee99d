"""What events are set against: places drawn from maps, or places that a table lists."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from pyproj import CRS

from ..._messages import listing, require_count
from ..._parallel import Remembering
from ..._sizes import FITTED_ROWS, HELD_VALUES, MOST_ROWS, REPEATED_ROWS, dummy_count
from ..._types import Array
from ..domain import Domain
from ..geometry.crs import bounds_of, is_geographic, middle_lengths
from ..geometry.grid import Grid
from ..layers.covariates import Covariates
from .dummies import corner_dummies, draw_dummies, pixel_dummies
from .effort import EffortLayer
from .events import Places

# For each layer, None or the names of its class codes.
ClassNames = Mapping[str, Mapping[float, str] | None]


class Background(Remembering, ABC):
    """A source of dummies. What is worked out `once` for it serves every pattern that shares it."""

    crs: CRS | None
    class_names: ClassNames
    #: In squared map units, or m² for lon/lat.
    area: float
    corner: tuple[float, float]
    is_placed = True

    def draw(
        self, count: int | None, method: str = "halton", seed: int = 0, *, corners: bool = False
    ) -> Places:
        """So many dummies; with no count, every place that there is."""
        seed = require_count("random_state", seed, least=0)
        if count is not None:
            count = require_count("n_dummies", count, least=2, most=MOST_ROWS)
        return self._draw(count, method, seed, corners)

    def sample(
        self, n_events: int = 0, appetite: str = "usual", method: str = "halton", seed: int = 0
    ) -> Places:
        return self.draw(self.count_for(n_events, appetite), method, seed)

    @abstractmethod
    def count_for(self, n_events: int, appetite: str = "usual") -> int | None:
        """How many dummies to draw."""

    @abstractmethod
    def blocks(self) -> Iterator[Places]:
        """Every place that was searched, a block at a time."""

    @abstractmethod
    def cells(self) -> tuple[Array, Array]:
        """(layers, n) values, and the share of the searching that each stands for."""

    @abstractmethod
    def _draw(self, count: int | None, method: str, seed: int, corners: bool) -> Places: ...

    @property
    def is_small(self) -> bool:
        """Whether a pass over every place is quick."""
        return True


class Listed(Background):
    """A target group's records, a survey's absences, or a table that samples the window."""

    def __init__(self, places: Places, crs: CRS | None, class_names: ClassNames) -> None:
        self.is_placed = bool(np.isfinite(places.xy).all())
        # Sorted, so that the order of the rows changes nothing.
        self.places = places.take(np.lexsort(places.xy.T if self.is_placed else places.values))
        self.crs, self.class_names = crs, class_names
        bounds = bounds_of(places.xy) if self.is_placed else (0, 0, 1, 1)
        sides = np.subtract(bounds[2:], bounds[:2])
        sides = sides * (middle_lengths(bounds, crs) if is_geographic(crs) else 1)
        self.corner, self.area = bounds[:2], float(sides.clip(sides.max() / 50).prod()) or 1.0

    def count_for(self, n_events: int, appetite: str = "usual") -> None:
        return None

    def blocks(self) -> Iterator[Places]:
        yield self.places

    def cells(self) -> tuple[Array, Array]:
        return self.places.values, np.full(len(self.places.xy), 1 / len(self.places.xy))

    def _draw(self, count: int | None, method: str, seed: int, corners: bool) -> Places:
        total = len(self.places.xy)
        if corners:
            raise ValueError("corners=True is for dummies from a window; these are listed rows.")
        if count is None:
            return self.places
        if count > total:
            raise ValueError(f"There are {total:,} records to draw from; got n_dummies={count:,}.")
        return self.places.take(np.random.default_rng(seed).choice(total, count, replace=False))


class Searched(Background):
    """A domain, searched evenly or as a `bias` layer says."""

    def __init__(self, domain: Domain, bias: Covariates | None = None) -> None:
        if bias is not None and (len(bias) != 1 or bias.categorical):
            raise ValueError(f"bias must be one numeric layer; got {listing(bias.names)}.")
        self.domain, self.bias, self.crs = domain, bias, domain.crs
        self.class_names, self.corner = domain.covariates.class_names, domain.window.bounds[:2]
        self._pool: dict[tuple[str, int], Places] = {}

    @property
    def area(self) -> float:  # type: ignore[override]
        return self.domain.area

    @property
    def is_small(self) -> bool:
        return self.domain.grid.size * len(self.domain.covariates) <= HELD_VALUES

    def count_for(self, n_events: int, appetite: str = "usual") -> int:
        count = FITTED_ROWS if appetite == "census" else dummy_count(n_events, appetite)
        if appetite in ("usual", "many"):
            return count
        return max(min(count, HELD_VALUES // 5 // len(self.class_names)), dummy_count(0))

    def blocks(self) -> Iterator[Places]:
        for xy, values in self.domain.pixels():
            places = Places(xy, values)
            yield places if self.bias is None else places.take(self.effort(xy) > 0)
        if self.bias is not None and self._effort.is_sparse:
            # Small searched cells seldom hold the centre of a pixel.
            yield self._following_effort(REPEATED_ROWS, "halton", 0)

    def cells(self) -> tuple[Array, Array]:
        grid = self.domain.overview.coarsened(2 * FITTED_ROWS)
        valid, values = self.domain.valid_cells(grid)
        weights = self.domain.ground_area(grid.centres()[valid]) * self.mean_effort(grid)[valid]
        if not weights.any():
            # Scattered plots can fall between the centres.
            return Listed(self.sample(), self.crs, self.class_names).cells()
        return values, weights / weights.sum()

    def effort(self, xy: Array) -> Array:
        """The bias layer as a share of its largest value; missing cells were not searched."""
        if self.bias is None:
            return np.ones(len(xy))
        return np.nan_to_num(self.bias.values_at(xy, self.crs)[0]) / self._effort.largest

    def mean_effort(self, grid: Grid) -> Array:
        """`effort` averaged over each cell of a grid, whose centres would miss a finer layer."""

        def means() -> Array:
            totals, counts = self._effort.binned(grid)
            means = totals / np.maximum(counts, 1) / self._effort.largest
            means[counts == 0] = self.effort(grid.centres()[counts == 0])
            return means

        return np.ones(grid.size) if self.bias is None else self.once(grid, means)

    def _draw(self, count: int | None, method: str, seed: int, corners: bool) -> Places:
        if method == "pixels" and count is not None:
            raise ValueError(f"method='pixels' takes every cell, so n_dummies={count} has no use.")
        if count is not None:
            places = self._pooled(count, method, seed)
        elif self.domain.grid.size <= FITTED_ROWS:
            places = self.once(("pixels", seed), lambda: self._pixels(seed))
        else:
            places = self._pixels(seed)
        if not corners:
            return places
        xy, values = corner_dummies(self.domain)
        return Places(np.vstack([places.xy, xy]), np.hstack([places.values, values]))

    def _pooled(self, count: int, method: str, seed: int) -> Places:
        """Fewer dummies are the first of more, so all patterns on these layers share one draw."""
        drawn = self._pool.get((method, seed))
        if drawn is None or len(drawn.xy) < count:
            drawn = self._following_effort(count, method, seed)
            self._pool = {key: it for key, it in self._pool.items() if key == ("halton", 0)}
            if drawn.values.size <= HELD_VALUES // 5:
                self._pool[method, seed] = drawn
        return drawn.take(slice(count))

    def _following_effort(self, count: int, method: str, seed: int) -> Places:
        if self.bias is None:
            return Places(*draw_dummies(self.domain, count, method, seed))
        proposal = self._effort.propose if self._effort.is_sparse else None
        return Places(*draw_dummies(self.domain, count, method, seed, self.effort, proposal))

    def _pixels(self, seed: int) -> Places:
        """Cells' centres, each repeated in proportion to any effort within the cell."""
        places = Places(*pixel_dummies(self.domain, seed))
        if self.bias is None:
            return places
        xy, _ = self._following_effort(max(len(places.xy), dummy_count(0)), "halton", seed)
        rows, columns = self.domain.grid.cells(xy)
        centres = self.domain.grid.place(rows + 0.5, columns + 0.5)
        kept, values = self.domain.valid(centres)
        return Places(centres[kept], values)

    @cached_property
    def _effort(self) -> EffortLayer:
        assert self.bias is not None
        return EffortLayer(self.bias, self.domain)
