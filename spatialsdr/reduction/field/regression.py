"""Logistic or linear regression with a hidden field on thousands of cells."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from ..._types import Array
from .prior import FieldPrior, to_cells, to_waves

# Prior deviations, in log odds, of the intercept and of a standardised column's slope.
_INTERCEPT, _SLOPE = 100.0, 2.0
_MOST_STEPS, _MOST_ROUNDS = 50, 60


@dataclass(frozen=True)
class Tally:
    """Rows of `events` among `trials`, each in a flat cell of a field of some `shape`.

    `X` is (columns, rows), and its first column is all ones. For a mark, `events` is the sum of
    a measurement of unit variance over the trials.
    """

    events: Array
    trials: Array
    X: Array
    cells: Array
    shape: tuple[int, int]
    offset: Array | float = 0.0
    is_mark: bool = False

    @cached_property
    def _summing(self) -> sparse.csr_array:
        rows = np.arange(len(self.cells))
        size = self.shape[0] * self.shape[1], len(rows)
        return sparse.csr_array((np.ones(len(rows)), (self.cells, rows)), shape=size)

    def mapped(self, values: Array) -> Array:
        """Sums within cells, of values along the last axis."""
        return (self._summing @ values.T).T.reshape(*values.shape[:-1], *self.shape)


@dataclass(frozen=True)
class FieldRegression:
    """One value of the `slopes` and of the field's `waves`, which are standard normal a priori."""

    tally: Tally
    root: Array
    slopes: Array
    waves: Array

    @classmethod
    def without_field(cls, tally: Tally) -> "FieldRegression":
        none, slopes = np.zeros(tally.shape), np.zeros(len(tally.X))
        share = tally.events.sum() / tally.trials.sum()
        slopes[0] = (share if tally.is_mark else logit(share)) - np.mean(tally.offset)
        plain = cls(tally, none, slopes, none)
        return plain._optimized(0.01) if len(slopes) > 1 or np.any(tally.offset) else plain

    @classmethod
    def fit(cls, tally: Tally, aspect: float = 1.0) -> "FieldRegression":
        """The posterior mode, with the field's prior taken from what the columns leave over."""
        plain = cls.without_field(tally)
        excess, noise = tally.mapped(np.array([plain.residuals, plain.weights]))
        prior = FieldPrior.estimate(excess, noise, aspect)
        return replace(plain, root=np.sqrt(prior.spectrum))._optimized(0.01)

    @cached_property
    def field(self) -> Array:
        return to_cells(self.root * self.waves)

    @cached_property
    def residuals(self) -> Array:
        """Events less those expected, in which a clump counts about once."""
        return self.tally.events - self.tally.trials * self._mean

    @cached_property
    def weights(self) -> Array:
        if self.tally.is_mark:
            return self.tally.trials
        return self.tally.trials * self._mean * (1 - self._mean)

    def sensitivity(self) -> tuple[Array, Array]:
        """The slopes' covariance by Laplace's method, and how the residuals fall as each rises."""
        tally = self.tally
        absorbed = to_cells(self.root * self._solve(self._coupling, 1e-4))
        falls = self.weights * (tally.X - absorbed.reshape(len(tally.X), -1)[:, tally.cells])
        information = falls @ tally.X.T + np.diag(self._precision)
        return np.linalg.inv((information + information.T) / 2), falls

    @cached_property
    def _log_odds(self) -> Array:
        return self.slopes @ self.tally.X + self.field.ravel()[self.tally.cells] + self.tally.offset

    @cached_property
    def _mean(self) -> Array:
        return self._log_odds if self.tally.is_mark else expit(self._log_odds)

    @property
    def _precision(self) -> Array:
        return np.r_[_INTERCEPT, np.full(len(self.slopes) - 1, _SLOPE)] ** -2

    @cached_property
    def _objective(self) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            rest = -(self._mean**2) / 2 if self.tally.is_mark else np.log1p(-self._mean)
        fit = self.tally.events @ self._log_odds + self.tally.trials @ rest
        return float(fit - ((self.waves**2).sum() + self._precision @ self.slopes**2) / 2)

    @cached_property
    def _cell_weights(self) -> Array:
        return self.tally.mapped(self.weights)

    @cached_property
    def _coupling(self) -> Array:
        return self.root * to_waves(self.tally.mapped(self.weights * self.tally.X))

    def _solve(self, targets: Array, tolerance: float, hidden: Array | None = None) -> Array:
        """Conjugate gradients on the waves' curvature, less `hidden`ᵀ`hidden`, for each target."""
        root, weights = self.root.astype(np.float32), self._cell_weights.astype(np.float32)
        scale = 1 + root**2 * weights.mean()

        def dot(first: Array, second: Array) -> Array:
            return np.einsum("kij,kij->k", first, second)[:, None, None] + np.float32(1e-30)

        rest = targets.astype(np.float32)
        solution, direction = np.zeros_like(rest), rest / scale
        size = start = dot(rest, direction)
        for _ in range(_MOST_ROUNDS):
            image = direction + root * to_waves(weights * to_cells(root * direction))
            if hidden is not None:
                image -= (direction.reshape(1, -1) @ hidden.T @ hidden).reshape(image.shape)
            step = size / dot(direction, image)
            solution, rest = solution + step * direction, rest - step * image
            eased = rest / scale
            size, before = dot(rest, eased), size
            if (size <= tolerance * start + 1e-20).all():
                break
            direction = eased + size / before * direction
        return solution

    def _optimized(self, tolerance: float) -> "FieldRegression":
        current = self
        for _ in range(_MOST_STEPS):
            slopes, waves, promise = current._newton_step()
            trials = (
                replace(
                    current,
                    slopes=current.slopes + share * slopes,
                    waves=current.waves + share * waves,
                )
                for share in 0.5 ** np.arange(20)
            )
            better = next((t for t in trials if t._objective > current._objective), None)
            if better is None or promise < tolerance:
                return better or current
            current = better
        return current

    def _newton_step(self) -> tuple[Array, Array, float]:
        X = self.tally.X
        inverse = np.linalg.inv(
            np.linalg.cholesky(X * self.weights @ X.T + np.diag(self._precision))
        )
        pull = inverse @ (X @ self.residuals - self._precision * self.slopes)
        if not self.root.any():
            return inverse.T @ pull, self.waves, float(pull @ pull)
        # The slopes are solved for exactly, which leaves a system in the waves alone.
        hidden = inverse @ self._coupling.reshape(len(X), -1)
        gradient = self.root * to_waves(self.tally.mapped(self.residuals)) - self.waves
        gradient -= (pull @ hidden).reshape(gradient.shape)
        [waves] = self._solve(gradient[None], 0.01, hidden.astype(np.float32))
        slopes = inverse.T @ (pull - hidden @ waves.ravel())
        return slopes, waves, float(pull @ pull + (gradient * waves).sum())
