"""Intervals for the loadings, from resampled spatial blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from .._display import Drawn
from .._types import Array
from ..modelling.fit import fit_of
from ..modelling.recipe import Learned
from ..reduction.algebra.whitening import fit_whitening
from ..reduction.index.fitting import orthonormal


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Drawn):
    """The result of `bootstrap`.

    Attributes
    ----------
    loadings, lower, upper, standard_error : DataFrame
        Covariates x predictors. There is no interval (NaN) for a constant covariate, nor for a
        predictor after the first to which the events hardly respond.
    replicates : ndarray of shape (n_resamples, covariates, predictors)
        The aligned loadings of the refits.
    level, block_size : float
    n_blocks : int
    """

    loadings: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    standard_error: pd.DataFrame
    replicates: Array
    level: float
    block_size: float
    n_blocks: int

    _figure = "loadings"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each predictor and covariate: ``loading``, ``lower`` and ``upper``."""
        parts = {"loading": self.loadings, "lower": self.lower, "upper": self.upper}
        table = pd.DataFrame({name: part.unstack() for name, part in parts.items()})
        return table.rename_axis(["predictor", "covariate"])

    def _heading(self) -> str:
        return f"{self.level:.0%} intervals from {self.n_blocks} blocks of side {self.block_size:g}"


def bootstrap(
    fit: Any,
    *,
    n_resamples: int = 100,
    block_size: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Bootstrap:
    """Intervals for a linear fit's loadings that allow for clumping.

    Square blocks of the window are drawn with replacement, with their events and dummies, and the
    estimator is refitted, thinning and selection of covariates included. An interval is the loading
    ± Student's t times the refits' root mean square distance from it, and never narrower than the
    events' response to the predictor allows. Refits are rotated to match the fit, or matched by
    order and sign alone where a predictor is noise or the predictors span every layer.

    Parameters
    ----------
    fit : SceneFit or Analysis
    n_resamples : int
    block_size : float, optional
        By default the smallest side at which the variance between blocks has levelled off.
    level : float
    """
    fit = fit_of(fit, of_gradients=True)
    if not fit.learned.predictors.is_linear:
        raise ValueError(
            "Only a linear fit has loadings to bootstrap. Use importance(fit) for this one."
        )
    refits, learned = fit.refits(block_size, random_state), fit.learned
    blocks, loadings = refits.blocks, fit.gradients.by_covariate(fit.gradients.loadings)
    multiplier, window = blocks.multiplier(level), fit.window_rows(fit.rows)
    reference, least = learned.predictors(window), _least_errors(learned)
    deviations = fit.window_rows(learned.seen).std(axis=0, ddof=1)[:, None]
    # Loadings of unrelated layers lie within ±1 of the predictor's deviation. Past 1 an interval
    # always holds zero, and past 2 it holds every loading there could be.
    vagueness = np.r_[0, (multiplier * least / reference.std(axis=0))[1:]]
    # Turning within a span that is partly noise, or holds every direction, would hide real error.
    rank = fit_whitening(window).matrix.shape[1]
    align = matching if vagueness.max() > 1 or len(least) >= rank else aligning

    replicates = np.array(
        [
            deviations * refit.weights @ align(refit(window), reference)
            for refit in refits.predictors(n_resamples, n_jobs)
        ]
    )
    error = 0 * loadings + np.sqrt(((replicates - loadings.to_numpy()) ** 2).mean(axis=0))
    error = error.clip(lower=least, axis=1).mask(
        (vagueness > 2) | (deviations <= 1e-12 * np.abs(window[:1].T))
    )
    reach = multiplier * error
    return Bootstrap(
        loadings,
        loadings - reach,
        loadings + reach,
        error,
        replicates,
        level,
        blocks.size,
        blocks.count,
    )


def aligning(predictors: Array, reference: Array) -> Array:
    """The matrix that turns and scales predictors to resemble the reference's, at the same rows.

    Only the span of the predictors is estimated, so signs, order and rotation within it are
    free. A predictor that a refit lacks becomes zero.
    """
    if not predictors.shape[1]:
        return np.zeros((0, reference.shape[1]))
    own, target = fit_whitening(predictors), fit_whitening(reference)
    return (
        own.matrix @ orthonormal(own.apply(predictors).T @ target.apply(reference)) @ target.inverse
    )


def matching(predictors: Array, reference: Array) -> Array:
    """Like `aligning`, but it only reorders, flips and scales: no predictors are mixed."""
    own, target = predictors.std(axis=0), reference.std(axis=0)
    covariances = predictors.T @ (reference - reference.mean(axis=0)) / len(reference)
    rows, columns = linear_sum_assignment(np.abs(covariances) / np.outer(own, target), True)
    matrix = np.zeros_like(covariances)
    matrix[rows, columns] = np.copysign(target[columns] / own[rows], covariances[rows, columns])
    return matrix


def _least_errors(learned: Learned) -> Array:
    """For each predictor, the standard error of the loading of a layer unrelated to the rest.

    It comes from the link's Fisher information, and so grows as the response flattens. Refits can
    agree more closely than this, as when all leave a layer out, but the data do not.
    """
    rows, link = learned.rows.compared, learned.link
    predictors = learned.predictors(rows.X.to_numpy())
    values, steps = link(predictors), 0.01 * predictors.std(axis=0)
    rises = np.array([link(predictors + step) - link(predictors - step) for step in np.diag(steps)])
    if rows.is_dummy.any():
        chance = expit(values + np.log(rows.is_event.sum() / rows.is_dummy.sum()))
        weights = chance * (1 - chance) / learned.dispersion
    else:
        weights = np.full(len(values), 1 / (rows.y - values).var().clip(1e-300))
    return ((rises / (2 * steps[:, None])) ** 2 @ weights).clip(1e-12) ** -0.5
