"""Directions and link for one set of covariates, by Gauss-Newton, and the evidence for that set."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._types import Array
from ..algebra.whitening import COLLINEAR_VARIANCE
from ..links.basis import link_basis
from .logistic import Expansion, Likelihood

_MOST_STEPS = 40


@dataclass(frozen=True)
class Subset:
    """Some standardised columns: their principal `axes`, `variances` and whitened `rows`."""

    columns: tuple[int, ...]
    axes: Array
    variances: Array
    rows: Array

    @classmethod
    def of(cls, columns: tuple[int, ...], standard: Array, correlation: Array) -> "Subset":
        variances, axes = np.linalg.eigh(correlation[np.ix_(columns, columns)])
        kept = variances > COLLINEAR_VARIANCE
        axes, variances = axes[:, kept], variances[kept]
        return cls(
            columns, axes, variances, (axes / np.sqrt(variances)).T @ standard[list(columns)]
        )

    @property
    def rank(self) -> int:
        return len(self.variances)

    def whitened(self, correlation: Array, loadings: Array) -> Array:
        """The orthonormal directions that best imitate (p, k) loadings of all the columns."""
        covariances = correlation[list(self.columns)] @ loadings
        return orthonormal((self.axes / np.sqrt(self.variances)).T @ covariances)

    def loadings(self, directions: Array, n_columns: int) -> Array:
        loadings = np.zeros((n_columns, directions.shape[1]))
        loadings[list(self.columns)] = self.axes / np.sqrt(self.variances) @ directions
        return loadings


def orthonormal(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


@dataclass(frozen=True)
class Candidate:
    """One value of all parameters: whitened directions, the link's coefficients, the field.

    The prior on the directions is uniform in standardised units. Seen from whitened ones it is
    a ridge, which keeps correlated covariates from taking large opposite loadings.
    """

    likelihood: Likelihood
    subset: Subset
    directions: Array
    coefficients: Array
    offsets: Array
    bend: float = 1.0

    @classmethod
    def start(
        cls,
        likelihood: Likelihood,
        subset: Subset,
        directions: Array,
        offsets: Array | None = None,
        tolerance: float = 0.1,
    ) -> "Candidate":
        """Fit from these directions and a level link."""
        flat = link_basis(directions.shape[1]).flat(likelihood.share)
        offsets = likelihood.field.zeros if offsets is None else offsets
        return cls(likelihood, subset, directions, flat, offsets).optimized(tolerance)

    @property
    def misfit(self) -> tuple[Array, Array]:
        return self.likelihood.misfit(self.log_odds, self.offsets)

    @cached_property
    def predictors(self) -> Array:
        return self.directions.T @ self.subset.rows

    @cached_property
    def features(self) -> Array:
        return link_basis(len(self.predictors), self.bend)(self.predictors)

    @cached_property
    def log_odds(self) -> Array:
        return self.coefficients @ self.features

    @cached_property
    def link_slopes(self) -> Array:
        return link_basis(len(self.predictors), self.bend).gradient(
            self.predictors, self.features, self.coefficients
        )

    @cached_property
    def objective(self) -> float:
        penalty = (
            self.coefficients @ self.coefficients
            + self.subset.rank * np.linalg.slogdet(self._lengths)[1]
        )
        return self.likelihood.value(self.log_odds, self.offsets) - penalty / 2

    @cached_property
    def evidence(self) -> float:
        """Laplace's approximation to the log marginal likelihood, up to a constant."""
        expansion, _, curvature = self._system
        (rank, k), size = self.directions.shape, len(self.coefficients)
        turns = k * (rank - k)
        left_to_prior = np.trace(
            np.linalg.inv(curvature)[size:, size:] @ self._prior[1][size:, size:]
        )
        volume = (
            np.linalg.slogdet(curvature)[1] + expansion.field_log_determinant - turns * np.log(rank)
        )
        return (
            self.objective
            - (volume + turns - left_to_prior + k * np.log(self.subset.variances).sum()) / 2
        )

    def optimized(self, tolerance: float = 0.1) -> "Candidate":
        """Climb until a step promises less than half `tolerance` of log likelihood."""
        current = self
        for _ in range(_MOST_STEPS):
            expansion, gradient, curvature = current._system
            step = np.linalg.solve(curvature, gradient)
            field_step = expansion.field_step(step)
            if (
                gradient @ step + field_step @ current.likelihood.field.precision @ field_step
                < tolerance
            ):
                break
            trials = (
                current._moved(share * step, share * field_step) for share in 0.5 ** np.arange(12)
            )
            better = next((trial for trial in trials if trial.objective > current.objective), None)
            if better is None:
                break
            current = better
        return current

    def reweighted(self, sources: Array, y: Array, copies: Array) -> list[Array]:
        """The directions one step on, if each trial were there (resamples, n) times.

        A trial has an outcome `y`, and lies in the row that `sources` names.
        """
        likelihood = self.likelihood
        chances = (likelihood.y - self.misfit[0]) / likelihood.trials
        pulls = (copies - 1) * (y - chances[sources]) @ self._slopes.T[sources]
        steps = np.linalg.solve(self._system[2], pulls.T / likelihood.dispersion).T
        return [self._moved(step, 0 * self.offsets).directions for step in steps]

    def added_value(self, extra: Array) -> Array:
        """A score statistic for each group of (groups, terms, n) further terms of the log odds."""
        groups, terms, _ = extra.shape
        slopes = np.vstack([self._slopes, extra.reshape(groups * terms, -1)], dtype=np.float32)
        expansion = self.likelihood.expand(slopes, self.log_odds, self.offsets)
        _, gradient, curvature = self._system
        own = len(gradient)
        crossed = expansion.curvature[:own, own:]
        solved = np.linalg.solve(curvature, crossed)
        scores = (expansion.gradient[own:] - gradient @ solved).reshape(groups, terms, 1)
        rest = (expansion.curvature[own:, own:] - crossed.T @ solved).reshape(
            groups, terms, groups, terms
        )
        # The ridge is a unit prior, and gives terms that add nothing new a statistic of zero.
        blocks = np.einsum("aiaj->aij", rest) + np.eye(terms)
        return (scores * np.linalg.solve(blocks, scores)).sum(axis=(1, 2))

    def wald_statistics(self) -> Array:
        """How clearly each of the subset's columns has a loading."""
        k, size, subset = self.directions.shape[1], len(self.coefficients), self.subset
        to_columns = subset.axes / np.sqrt(subset.variances)
        turning = to_columns @ self._complement
        count = turning.shape[1]
        covariance = np.linalg.inv(self._system[2])[size:, size:].reshape(count, k, count, k)
        blocks = np.einsum(
            "ca,aibj,cb->cij", turning, covariance, turning, optimize=True
        ) + 1e-9 * np.eye(k)
        loadings = (to_columns @ self.directions)[..., None]
        return (loadings * np.linalg.solve(blocks, loadings)).sum(axis=(1, 2))

    @cached_property
    def _lengths(self) -> Array:
        return self.directions.T / self.subset.variances @ self.directions

    @cached_property
    def _complement(self) -> Array:
        return np.linalg.svd(self.directions)[0][:, self.directions.shape[1] :]

    @property
    def _slopes(self) -> Array:
        """Derivatives of the log odds by the coefficients, then by turns out of the span.

        They are too large for each of a search's candidates to keep.
        """
        size, (rank, k) = len(self.features), self.directions.shape
        # Single precision halves the time of a step. A link alone is cheap, and stays exact.
        dtype = np.float32 if rank > k else np.float64
        slopes = np.empty((size + (rank - k) * k, len(self.log_odds)), dtype=dtype)
        slopes[:size] = self.features
        if rank > k:
            others = (self._complement.T @ self.subset.rows).astype(dtype)
            turns = slopes[size:].reshape(rank - k, k, -1)
            np.multiply(others[:, None], self.link_slopes.astype(dtype), out=turns)
        return slopes

    @cached_property
    def _prior(self) -> tuple[Array, Array]:
        inverse = self.subset.rank * np.linalg.inv(self._lengths)
        weighted = self._complement.T / self.subset.variances
        gradient = np.r_[self.coefficients, (weighted @ self.directions @ inverse).ravel()]
        curvature, size = np.eye(len(gradient)), len(self.coefficients)
        curvature[size:, size:] = (
            (weighted @ self._complement)[:, None, :, None] * inverse[:, None]
        ).reshape(len(gradient) - size, len(gradient) - size)
        return -gradient, curvature

    @cached_property
    def _system(self) -> tuple[Expansion, Array, Array]:
        expansion = self.likelihood.expand(self._slopes, self.log_odds, self.offsets)
        return expansion, expansion.gradient + self._prior[0], expansion.curvature + self._prior[1]

    def _moved(self, step: Array, field_step: Array) -> "Candidate":
        size = len(self.coefficients)
        turn = self._complement @ step[size:].reshape(-1, self.directions.shape[1])
        return replace(
            self,
            directions=orthonormal(self.directions + turn),
            coefficients=self.coefficients + step[:size],
            offsets=self.offsets + field_step,
        )
