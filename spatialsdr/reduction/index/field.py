"""Clumping that the covariates do not explain, as a hidden field on cells of the window."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ..._types import Array

MOST_CELLS = 220
# In cells.
_RANGES = (0.7, 2.5)
# The pilot fit has already taken up part of any field, so the smallest is not zero. One past the
# largest would swallow broad habitat gradients; stronger clumping counts as dispersion instead.
_VARIANCES = np.linspace(0.15, 0.3, 4)


def cell_numbers(coordinates: Array, count: int) -> tuple[Array, float]:
    """Each row's square (or cube), for a side that leaves about `count` occupied; and that side."""
    offsets = coordinates - coordinates.min(axis=0)
    side = float(offsets.max() or 1) / np.sqrt(count)
    for _ in range(3):
        keys = (offsets / (side * (1 + 1e-9))).astype(np.int64) @ 2 ** (
            20 * np.arange(offsets.shape[1])
        )
        distinct, cells = np.unique(keys, return_inverse=True)
        used, side = side, side * np.sqrt(len(distinct) / count)
    return cells, used


def summing_matrix(cells: Array) -> sparse.csr_array:
    """Multiplying by it sums rows within cells."""
    return sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))))


@dataclass(frozen=True)
class HiddenField:
    """A Gaussian prior, by its `precision`, for an offset to the log odds in each cell."""

    cells: Array
    precision: Array

    @property
    def zeros(self) -> Array:
        return np.zeros(len(self.precision))

    @classmethod
    def none(cls, n_rows: int) -> "HiddenField":
        return cls(np.zeros(n_rows, dtype=np.intp), np.array([[1e8]]))

    @classmethod
    def estimate(cls, coordinates: Array, y: Array, chance: Array) -> "HiddenField":
        """Choose the variance and range that best explain the cells' excess of events."""
        cells, side = cell_numbers(coordinates, min(MOST_CELLS, max(int(y.sum()), 4)))
        centres = summing_matrix(cells) @ coordinates / np.bincount(cells)[:, None]
        root = np.sqrt(np.bincount(cells, chance * (1 - chance)) + 1e-3)
        excess = np.bincount(cells, y - chance) / root
        distances, best = cdist(centres, centres) / side, (-np.inf, 0.0, np.eye(1))
        for reach in _RANGES:
            correlation = np.exp(-distances / reach)
            values, vectors = np.linalg.eigh(root[:, None] * correlation * root)
            spread = 1 + _VARIANCES[:, None] * values.clip(0)
            likelihood = -(np.log(spread) + (excess @ vectors) ** 2 * (1 / spread - 1)).sum(axis=1)
            if likelihood.max() > best[0]:
                best = likelihood.max(), _VARIANCES[likelihood.argmax()], correlation
        _, variance, correlation = best
        # The excess measures the variance of exp(field).
        return cls(
            cells, np.linalg.inv(np.log1p(variance) * (correlation + 1e-6 * np.eye(len(root))))
        )
