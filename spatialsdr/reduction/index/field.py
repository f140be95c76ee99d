"""The hidden field on few enough cells to be solved for directly, beside the directions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._types import Array
from ..field.prior import FieldPrior

MOST_CELLS, _MOST_ACROSS = 220, 100
# In cells.
_RANGES = (0.7, 2.5)
# The pilot fit has already taken up part of any field, so the smallest is not zero. One past the
# largest would swallow broad habitat gradients; stronger clumping counts as dispersion instead.
_VARIANCES = (0.15, 0.2, 0.25, 0.3)


def squares_of(positions: Array, count: int) -> tuple[Array, tuple[int, int]]:
    """Each row's flat place on a rectangle of squares, about `count` of them occupied."""
    offsets = positions if positions.shape[1] == 2 else _flattened(positions)
    offsets = offsets - offsets.min(axis=0)
    longest = float(offsets.max() or 1) * (1 + 1e-9)
    side = longest / np.sqrt(count)
    for _ in range(3):
        rows, columns = (offsets / side).astype(np.intp).T
        shape = int(rows.max()) + 1, int(columns.max()) + 1
        squares = rows * shape[1] + columns
        occupied = np.count_nonzero(np.bincount(squares))
        side = max(side * np.sqrt(occupied / count), longest / _MOST_ACROSS)
    return squares, shape


def _flattened(positions: Array) -> Array:
    """Points of the sphere on Lambert's equal-area map, centred among them."""
    units = positions / np.linalg.norm(positions, axis=1, keepdims=True).clip(1e-300)
    middle = units.mean(axis=0)
    axes = np.linalg.svd(middle[None])[2]
    local = units @ axes.T
    return local[:, 1:] / np.sqrt((1 + local[:, :1] * np.sign(axes[0] @ middle)).clip(1e-9))


def block_dispersion(cells: Array, rows: Array, excess: Array, noise: Array) -> float:
    """How many times more the cells pull on whitened (n, p) rows than independent events would."""
    rows = rows - np.average(rows, axis=0, weights=noise + 1e-12)
    pulls = summing_matrix(cells) @ (excess[:, None] * rows)
    return max(float((pulls**2).sum() / ((noise + 1e-12) @ (rows**2).sum(axis=1))), 1.0)


def summing_matrix(cells: Array) -> sparse.csr_array:
    """Multiplying by it sums rows within cells."""
    return sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))))


@dataclass(frozen=True)
class HiddenField:
    """A Gaussian prior, by its `precision`, for an offset to the log odds in each cell.

    The rows come in the order of their `cells`.
    """

    cells: Array
    precision: Array

    @property
    def zeros(self) -> Array:
        return np.zeros(len(self.precision))

    @classmethod
    def none(cls, n_rows: int) -> "HiddenField":
        return cls(np.zeros(n_rows, dtype=np.intp), np.array([[1e8]]))

    @classmethod
    def estimate(
        cls, squares: Array, shape: tuple[int, int], excess: Array, noise: Array
    ) -> "HiddenField":
        """Choose the variance and reach that best explain the squares' excess of events."""
        excess, noise = (
            np.bincount(squares, values, shape[0] * shape[1]).reshape(shape)
            for values in (excess, noise + 1e-9)
        )
        prior = FieldPrior.estimate(excess, noise, reaches=_RANGES, variances=_VARIANCES)
        occupied, cells = np.unique(squares, return_inverse=True)
        return cls(cells, np.linalg.inv(prior.covariance(occupied)))
