"""Contrasts between nearby places: slopes beside a hidden field, with errors from all shifts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit
from scipy.stats import t as student

from .._messages import require_level
from .._types import Array
from .covariate_rows import CovariateRows
from .observed import Observed

# Neighbouring waves vary together, so they are worth fewer degrees of freedom than their number.
_FREEDOM_PER_WAVE = 0.5


@dataclass(frozen=True)
class Slopes:
    """Log ratios, and their (rows, waves) `errors`, whose squares sum to the variance.

    Errors of two patterns on one lattice can be subtracted, which allows for shared clumps.
    `unseen` is the further variance, of clumping that the fit itself has taken up.
    """

    values: Array
    errors: Array
    unseen: Array

    @classmethod
    def of(cls, rows: CovariateRows, observed: Observed, X: Array) -> Self:
        """`X` holds the rows' values for what was observed.

        The variance is that of the slopes' response to the residuals, over all shifts.
        """
        lattice, tori, own = observed.lattice, rows.shifts.tori, slice(1, len(rows.fitted) + 1)
        padded = _with_half_events(observed, X[rows.is_class] > 0)
        fit = padded.joint_regression(X[rows.fitted])
        laplace, falls = fit.sensitivity()
        # The level and the fixed patterns move with the slopes.
        falls = np.linalg.solve(laplace[own, own], laplace[own]) @ falls
        falls = np.array([observed.by_cell(it) for it in falls])
        laplace, residuals = laplace[own, own], observed.by_cell(fit.residuals)
        responses = rows.contrasts @ laplace

        # Residuals move over the whole window, but belong where the layers put the events.
        linear = fit.slopes @ fit.tally.X + fit.tally.offset
        chance = 0.5 if observed.is_mark else expit(linear)
        expected = observed.by_cell(observed.trials * chance * (1 - chance))
        fine = responses @ lattice.detail(rows.maps[rows.fitted], expected)
        found = np.average(fine**2, 1, observed.by_cell(fit.weights))
        usual = np.einsum("ij,jk,ik->i", responses, rows.fine_covariance, responses)
        scales = np.sqrt(np.divide(found, usual, out=np.ones(len(found)), where=usual > 0))

        def flat(parts: list[Array]) -> Array:
            return np.hstack([part.reshape(len(part), -1) for part in parts])

        spectra = zip(rows.broad.spectra, tori, strict=True)
        maps = flat([it[rows.fitted] * torus.wave_weights for it, torus in spectra])
        moved = flat([torus.pattern(np.vstack([residuals, falls])) for torus in tori])
        pulls = _mixed(scales[:, None] * responses, maps)
        errors, sizes = pulls * moved[0], np.abs(pulls) ** 2
        seen = sizes @ np.abs(moved[0]) ** 2
        # Fitting the slopes took the part of the residuals that lay along the layers.
        fitted = errors[rows.fitted] / rows.contrasts[rows.fitted].diagonal()[:, None].astype("f4")
        covariance, pulled = _products(fitted), fitted / np.where(moved[0], moved[0], 1)
        lost = (_mixed(covariance, moved[1:]) * moved[1:].conj()).real.sum(axis=0)
        covariance = covariance + _products(pulled * np.sqrt(lost.clip(0)))
        lost = (_mixed(covariance, moved[1:]) * moved[1:].conj()).real.sum(axis=0)
        least = np.einsum("ij,ij->i", responses, rows.contrasts)
        unseen = np.maximum(seen + sizes @ lost, least) - seen
        values, unit = np.where(least > 0, rows.contrasts @ fit.slopes[own], np.nan), observed.unit
        return cls(unit * values, unit * errors, unit**2 * unseen)

    def __sub__(self, other: "Slopes") -> "Slopes":
        return Slopes(
            self.values - other.values, self.errors - other.errors, self.unseen + other.unseen
        )

    def intervals(self, level: float) -> Array:
        """The values, their lower and upper limits, and p-values."""
        parts = np.abs(self.errors).astype(float) ** 2
        error = np.sqrt(parts.sum(axis=1) + self.unseen).clip(1e-300)
        # Satterthwaite's: a variance that rests on a few long waves is itself uncertain.
        freedom = _FREEDOM_PER_WAVE * parts.sum(axis=1) ** 2 / (parts**2).sum(axis=1).clip(1e-300)
        reach = student.ppf((1 + require_level(level)) / 2, freedom.clip(3)) * error
        pvalues = 2 * student.sf(np.abs(self.values) / error, freedom.clip(3))
        return np.array([self.values, self.values - reach, self.values + reach, pvalues])


def _with_half_events(observed: Observed, classes: Array) -> Observed:
    """Each class gains half an event, found just as expected, so that an empty one has a ratio."""
    if observed.is_mark or not len(classes):
        return observed
    share, trials = observed.events.sum() / observed.trials.sum(), observed.trials
    more = trials * ((1 / (classes @ trials).clip(1e-300)) @ classes) / 2 / min(share, 1 - share)
    return replace(observed, events=observed.events + share * more, trials=trials + more)


def _mixed(matrix: Array, waves: Array) -> Array:
    """A real matrix times complex rows."""
    parts = np.ascontiguousarray(waves).view(np.float32)
    return np.asarray((matrix.astype(np.float32) @ parts).view(np.complex64))


def _products(waves: Array) -> Array:
    parts = np.ascontiguousarray(waves).view(np.float32)
    return np.asarray(parts @ parts.T)
