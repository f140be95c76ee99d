"""The cells on which events are counted, and shifted against the layers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter

from .._messages import require_count
from .._types import Array
from ..modelling.survey import Survey
from ..reduction.field.regression import FieldRegression, Tally
from ..spatial.geometry.crs import middle_lengths
from ..spatial.geometry.grid import Grid
from ..spatial.sampling.background import Searched

_FIELD_CELLS, _MOST_CELLS = 5000, 250_000
# In cells of the field: detail finer than this is mostly left in the residuals.
_FIELD_SPAN = 10
# A lattice is as fine as the layers up to the first number of values, and coarser than the field
# only past the second.
_USUAL_VALUES, _MOST_VALUES = 1_500_000, 25_000_000
# A shift should leave the first share of the window on the domain, and must leave the second.
GOOD_OVERLAP, _LEAST_OVERLAP = 0.5, 0.25
FEWEST_SHIFTS, _MOST_SHIFTS = 19, 100_000
# With this many dummies for each event, the logistic likelihood is the Poisson one.
_DUMMIES_PER_EVENT = 1e6


def require_shift_count(n_shifts: int) -> int:
    return require_count("n_shifts", n_shifts, least=FEWEST_SHIFTS, most=_MOST_SHIFTS)


@dataclass(frozen=True)
class Lattice:
    """A grid's `valid` cells, with the (layers, n) `values` and the `effort` in each.

    Shifts move over a torus: the grid beside its mirror image. Wrapping alone joins unlike edges,
    so shifted patterns vary too little and a test rejects too often; reflecting alone errs the
    other way. So the longer axis wraps and the shorter reflects.
    """

    grid: Grid
    valid: Array
    values: Array
    effort: Array
    has_records: bool

    @classmethod
    def of(cls, survey: Survey) -> "Lattice":
        return survey.background.once("lattice", lambda: cls._laid(survey))

    @classmethod
    def _laid(cls, survey: Survey) -> "Lattice":
        domain, background, depth = survey.domain, survey.background, len(survey.design.columns)
        most = max(_USUAL_VALUES // depth, min(_FIELD_CELLS, _MOST_VALUES // depth))
        grid = domain.grid.coarsened(min(most, _MOST_CELLS))
        while 2 * grid.size < _FIELD_CELLS and 4 * grid.size <= most:
            grid = grid.halved()
        valid, values = domain.valid_cells(grid)
        xy = grid.centres()[valid]
        # A cell on the window's edge is searched in part, and would otherwise always look empty.
        quarters = domain.in_window(grid.halved().centres()).reshape(grid.shape[0], 2, -1, 2)
        inside = quarters.mean(axis=(1, 3)).ravel()[valid].clip(0.125)
        effort = domain.ground_area(xy) * inside
        if isinstance(background, Searched):
            effort *= background.mean_effort(grid)[valid]
        lattice = cls(grid, valid.reshape(grid.shape), values, effort, False)
        if not survey.has_records:
            return lattice
        return cls(grid, lattice.valid, values, lattice.counts(survey.typical.xy), True)

    def rows_at(self, xy: Array, shift: tuple[int, int] = (0, 0)) -> Array:
        """Which valid cell each point is in, or -1, after a shift that wraps both ways."""
        rows, columns = self.grid.cells(xy)
        height, width = self.grid.shape
        landed = self._rows[(rows + shift[0]) % height, (columns + shift[1]) % width]
        return np.where((rows >= 0) & (columns >= 0), landed, -1)

    def counts(self, xy: Array, weights: Array | None = None) -> Array:
        return self.by_cell(self.rows_at(xy), weights)

    def by_cell(self, rows: Array, weights: Array | None) -> Array:
        return np.bincount(rows + 1, weights, len(self.effort) + 1)[1:]

    def regression(
        self, events: Array, dummies: Array, X: Array, rows: Array | slice = slice(None)
    ) -> FieldRegression:
        """On standardised (columns, n) covariates and a hidden field; by default a row a cell."""
        if (total := events.sum()) < 2:
            raise ValueError(f"This needs at least 2 events in valid cells; got {total:.0f}.")
        if not self.has_records:
            dummies = dummies * (_DUMMIES_PER_EVENT * total / dummies.sum())
        cells, shape, aspect = self._field
        tally = Tally(events, dummies, np.vstack([np.ones(len(events)), X]), cells[rows], shape)
        return FieldRegression.fit(tally, aspect)

    def detail(self, maps: Array) -> Array:
        """The part of (maps, n) values that is too fine for a field to follow."""
        full = np.zeros((len(maps) + 1, *self.grid.shape), dtype=np.float32)
        full[:-1, self.valid], full[-1] = maps, self.valid
        smooth = uniform_filter(full, _FIELD_SPAN * self._side + 1, axes=(1, 2))[:, self.valid]
        return maps - smooth[:-1] / smooth[-1]

    def spectra(self, maps: Array, *, mirrored: bool) -> Array:
        """Fourier transforms on the torus of (..., n) values: layers mirrored, events not."""
        full = np.zeros((*maps.shape[:-1], *self.grid.shape), dtype=np.float32)
        full[..., self.valid] = maps
        if mirrored:
            axis = self._shorter - 2
            full = np.concatenate([full, np.flip(full, axis)], axis=axis)
        return fft.rfft2(full, self.torus)

    def shifted_sums(self, weights: Array, spectra: Array, shifts: Array) -> Array:
        """Σ weights[cell] · map[cell + shift], as (maps, shifts)."""
        moved = self.spectra(weights, mirrored=False).conj()
        return np.array([fft.irfft2(moved * one, self.torus).ravel()[shifts] for one in spectra])

    def share_inside(self, weights: Array, shifts: Array) -> Array:
        """How much of the weight each shift leaves on the domain."""
        if self.valid.all():
            return np.ones(len(shifts))
        return self.shifted_sums(weights / (weights.sum() or 1), self._domain, shifts)[0]

    def draw(self, n_shifts: int, seed: int) -> Array:
        """Flat places on the torus: no shift first, then up to `n_shifts` distinct random ones."""
        n_shifts, every = require_shift_count(n_shifts), np.arange(1, np.prod(self.torus))
        overlap = self.share_inside(np.ones(len(self.effort)), every).round(4)
        least = np.clip(np.quantile(overlap, 0.8), _LEAST_OVERLAP, GOOD_OVERLAP)
        allowed = every[overlap >= least]
        if len(allowed) < FEWEST_SHIFTS:
            raise ValueError(
                f"This window allows only {len(allowed)} shifts, and a test needs "
                f"{FEWEST_SHIFTS}. It is too narrow, or its parts too scattered."
            )
        return np.append(0, np.random.default_rng(seed).permutation(allowed)[:n_shifts])

    @cached_property
    def wave_weights(self) -> Array:
        """Scales a product of two `spectra`, so its squares sum to the shifted sums' variance.

        That is Parseval's identity, for shifts that leave everything on the domain.
        """
        height, width = self.torus
        copies = np.where(2 * np.arange(width // 2 + 1) % width == 0, 1, 2)
        weights = np.sqrt(copies / self.valid.mean()) / (height * width)
        return np.tile(weights, height).astype(np.float32)

    @property
    def torus(self) -> tuple[int, int]:
        height, width = self.grid.shape
        return (height, 2 * width) if self._shorter else (2 * height, width)

    @property
    def _shorter(self) -> int:
        return int(self.grid.shape[1] < self.grid.shape[0])

    @cached_property
    def _rows(self) -> Array:
        return np.where(self.valid, np.cumsum(self.valid).reshape(self.grid.shape) - 1, -1)

    @cached_property
    def _domain(self) -> Array:
        return self.spectra(np.ones((1, len(self.effort))), mirrored=True)

    @cached_property
    def _side(self) -> int:
        """Of a cell of the field, in cells of the grid."""
        return max(round(np.sqrt(self.valid.mean() ** 0.5 * self.grid.size / _FIELD_CELLS)), 1)

    @cached_property
    def _field(self) -> tuple[Array, tuple[int, int], float]:
        """Each valid cell's place in the field, the field's shape, and its cells' aspect."""
        grid, side = self.grid, self._side
        # A few empty cells more make the transforms quick.
        height, width = (fft.next_fast_len(-(-count // side), real=True) for count in grid.shape)
        rows, columns = np.nonzero(self.valid)
        steps = np.reshape(grid.transform, (2, 3))[:, :2].T * middle_lengths(grid.bounds, grid.crs)
        across, down = np.linalg.norm(steps, axis=1)
        return rows // side * width + columns // side, (height, width), float(down / across)
