"""The logistic likelihood of events against dummies, with a hidden field, and its Newton step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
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
