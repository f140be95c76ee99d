"""The logistic likelihood of events against dummies, with a hidden field, and its Newton step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit, logit

from ..._types import Array
from .field import HiddenField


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
    """`dispersion` is how many events carry the information of one independent event."""

    y: Array
    field: HiddenField
    dispersion: float = 1.0

    def chance(self, log_odds: Array, offsets: Array) -> Array:
        return expit(log_odds + offsets[self.field.cells])

    def value(self, log_odds: Array, offsets: Array) -> float:
        total = log_odds + offsets[self.field.cells]
        fit = self.y @ total - np.log1p(np.exp(-np.abs(total))).sum() - total.clip(0).sum()
        return float(fit / self.dispersion - offsets @ self.field.precision @ offsets / 2)

    @property
    def baseline(self) -> float:
        """What to take from an evidence, to compare it across fields and dispersions."""
        level = self.value(np.full(len(self.y), logit(self.y.mean())), self.field.zeros)
        return level - float(np.linalg.slogdet(self.field.precision)[1]) / 2

    def expand(self, slopes: Array, log_odds: Array, offsets: Array) -> Expansion:
        """`slopes` (parameters, n) are the derivatives of the log odds."""
        chance, cells = self.chance(log_odds, offsets), self.field.cells
        residuals = (self.y - chance) / self.dispersion
        root = np.sqrt(chance * (1 - chance) / self.dispersion)
        weighted = slopes * root
        factor = cholesky(
            self.field.precision + np.diag(np.bincount(cells, root**2)),
            lower=True,
            check_finite=False,
        )
        by_cell = sparse.csr_array((root, cells, self._row_starts)).T @ weighted.T
        pull = np.bincount(cells, residuals) - self.field.precision @ offsets
        solved = solve_triangular(
            factor, np.column_stack([by_cell, pull]), lower=True, check_finite=False
        )
        coupling, pull = solved[:, :-1], solved[:, -1]
        return Expansion(
            slopes @ residuals - pull @ coupling,
            weighted @ weighted.T - coupling.T @ coupling,
            factor,
            coupling,
            pull,
        )

    @cached_property
    def _row_starts(self) -> Array:
        return np.arange(len(self.y) + 1)
