"""Random shifts of a point pattern against its layers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from .._messages import require_count
from .._types import Array
from ..modelling.survey import Survey
from ..spatial.geometry.grid import Grid

_MOST_CELLS, _MOST_VALUES = 250_000, 25_000_000
# A shift must leave this share of the background on the domain.
_LEAST_OVERLAP = 0.25
FEWEST_SHIFTS, _MOST_SHIFTS = 19, 100_000


def require_shift_count(n_shifts: int) -> int:
    return require_count("n_shifts", n_shifts, least=FEWEST_SHIFTS, most=_MOST_SHIFTS)


@dataclass(frozen=True)
class ShiftLattice:
    """A torus of cells, which events and their background move over together.

    By default it is the scene's grid beside its mirror image. Wrapping alone joins unlike edges, so
    shifted patterns vary too little and a test rejects too often; reflecting alone errs the other
    way. So the longer axis wraps and the shorter reflects. What lands off the domain is left out.

    `rows` gives each cell's row of `X`, or -1 off the domain.
    """

    grid: Grid
    X: Array
    rows: Array
    background: Array

    @classmethod
    def of(cls, survey: Survey, *, reflect: bool = True) -> "ShiftLattice":
        background, domain, design = survey.background, survey.domain, survey.design
        grid = domain.grid.coarsened(min(_MOST_CELLS, _MOST_VALUES // len(design.columns)))
        valid, values = domain.valid_cells(grid)
        rows = np.where(valid, np.cumsum(valid) - 1, -1).reshape(grid.shape)
        if reflect:
            shorter = int(grid.shape[1] < grid.shape[0])
            rows = np.concatenate([rows, np.flip(rows, shorter)], axis=shorter)
        if background.records is None:
            xy = grid.centres()[valid]
            weights = _tally(grid, rows, xy, domain.ground_area(xy) * background.effort(xy))
        else:
            weights = _tally(grid, rows, background.records[0])
        return cls(grid, survey.encode(values).to_numpy(), rows, weights / weights.sum())

    def counts(self, xy: Array) -> Array:
        """The events in each valid cell."""
        return _tally(self.grid, self.rows, xy)

    def draw(self, n_shifts: int, seed: int) -> tuple[Array, Array]:
        """Row and column offsets: no shift first, then distinct random ones.

        A coarse grid may have fewer than `n_shifts`; then all are taken.
        """
        n_shifts = require_shift_count(n_shifts)
        overlap = self.shifted_sums(
            self.background, [self.spectrum(np.ones(len(self.X)))], np.s_[:, :]
        )
        allowed = np.flatnonzero(overlap.ravel()[1:] >= _LEAST_OVERLAP - 1e-9) + 1
        if len(allowed) < FEWEST_SHIFTS:
            raise ValueError(
                f"The layers' cells allow only {len(allowed)} shifts within this window, and a "
                f"test needs {FEWEST_SHIFTS}. The window is too narrow, or the cells too coarse."
            )
        drawn = np.random.default_rng(seed).permutation(allowed)[:n_shifts]
        return np.divmod(np.append(0, drawn), self.rows.shape[1])

    def moved(self, xy: Array, shift: tuple[int, int]) -> Array:
        """The row of `X` on which each point lands, or -1."""
        rows, columns = self.grid.cells(xy)
        height, width = self.rows.shape
        landed = self.rows[(rows + shift[0]) % height, (columns + shift[1]) % width]
        return np.where((rows >= 0) & (columns >= 0), landed, -1)

    def spectrum(self, values: Array) -> Array:
        """The Fourier transform of one value for each row of `X`."""
        return fft.rfft2(np.where(self.rows >= 0, values[self.rows], 0.0))

    def shifted_sums(self, weights: Array, spectra: Iterable[Array], shifts: Any) -> Array:
        """Σ weights[cell] · values[cell + shift] for each spectrum of values, and each shift."""
        moved = fft.rfft2(weights).conj()
        return np.array([fft.irfft2(moved * values, weights.shape)[shifts] for values in spectra])


def adjusted_pvalues(observed: Array, largest: Array) -> Array:
    """For each statistic, the share of shifts (no shift included) whose largest reaches it."""
    return np.asarray((largest >= observed[:, None] * (1 - 1e-9)).mean(axis=1))


def _tally(grid: Grid, torus: Array, xy: Array, weights: Array | None = None) -> Array:
    rows, columns = grid.cells(xy)
    weights = (np.ones(len(xy)) if weights is None else weights) * ((rows >= 0) & (columns >= 0))
    cells = rows.clip(0) * torus.shape[1] + columns.clip(0)
    return np.bincount(cells, weights, torus.size).reshape(torus.shape) * (torus >= 0)
