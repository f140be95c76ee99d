"""The logistic likelihood of events against dummies, beside a hidden field on few cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit, logit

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


@dataclass(frozen=True)
class Expansion:
    """The likelihood to second order in some parameters, with the field solved for."""

    gradient: Array
    curvature: Array
    _factor: Array
    _coupling: Array
    _field_gradient: Array

    def field_step(self, step: Array) -> Array:
        pull = self._field_gradient - self._coupling @ step
        return solve_triangular(self._factor, pull, lower=True, trans="T", check_finite=False)

    @property
    def field_log_determinant(self) -> float:
        return float(2 * np.log(np.diag(self._factor)).sum())


@dataclass(frozen=True)
class Likelihood:
    """Each row stands for some `trials`, of which `y` are events.

    `dispersion` is how many events carry the information of one independent event.
    """

    y: Array
    trials: Array
    field: HiddenField
    dispersion: float = 1.0

    @property
    def share(self) -> float:
        return float(self.y.sum() / self.trials.sum())

    def misfit(self, log_odds: Array, offsets: Array) -> tuple[Array, Array]:
        """Each row's excess of events, and the variance that independent events would give it."""
        chance = expit(log_odds + offsets[self.field.cells])
        return self.y - self.trials * chance, self.trials * chance * (1 - chance)

    def value(self, log_odds: Array, offsets: Array) -> float:
        total = log_odds + offsets[self.field.cells]
        fit = self.y @ total - self.trials @ (np.log1p(np.exp(-np.abs(total))) + total.clip(0))
        return float(fit / self.dispersion - offsets @ self.field.precision @ offsets / 2)

    @property
    def baseline(self) -> float:
        """What to take from an evidence, to compare it across fields and dispersions."""
        level = self.value(np.full(len(self.y), logit(self.share)), self.field.zeros)
        return level - float(np.linalg.slogdet(self.field.precision)[1]) / 2

    def expand(self, slopes: Array, log_odds: Array, offsets: Array) -> Expansion:
        """`slopes` (parameters, n) are the derivatives of the log odds."""
        (excess, noise), cells = self.misfit(log_odds, offsets), self.field.cells
        residuals, root = excess / self.dispersion, np.sqrt(noise / self.dispersion)
        root = root.astype(slopes.dtype)
        weighted = slopes * root
        products = weighted @ weighted.T
        weighted *= root
        factor = cholesky(
            self.field.precision + np.diag(np.bincount(cells, root**2)),
            lower=True,
            check_finite=False,
        )
        by_cell = np.add.reduceat(weighted, self._starts, axis=1).T
        pull = np.bincount(cells, residuals) - self.field.precision @ offsets
        solved = solve_triangular(
            factor, np.column_stack([by_cell, pull]), lower=True, check_finite=False
        )
        coupling, pull = solved[:, :-1], solved[:, -1]
        return Expansion(
            slopes @ residuals.astype(slopes.dtype) - pull @ coupling,
            products - coupling.T @ coupling,
            factor,
            coupling,
            pull,
        )

    @cached_property
    def _starts(self) -> Array:
        return np.flatnonzero(np.diff(self.field.cells, prepend=-1))
