"""Intervals for the loadings, from resampled spatial blocks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from .._display import Displayed
from .._parallel import run_each
from .._types import Array
from ..modelling.fit import Fit, require_fit
from ..modelling.sample import Sample
from ..reduction.algebra.whitening import fit_whitening
from ..reduction.index.link import Link
from ..reduction.pipelines import linear_basis, predictors_of
from .blocks import Blocks
from .rotation import aligning, matching


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Displayed):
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

    @property
    def table(self) -> pd.DataFrame:
        """A row for each predictor and covariate: ``loading``, ``lower`` and ``upper``."""
        parts = {"loading": self.loadings, "lower": self.lower, "upper": self.upper}
        table = pd.DataFrame({name: part.unstack() for name, part in parts.items()})
        return table.rename_axis(["predictor", "covariate"])

    def _heading(self) -> str:
        return f"{self.level:.0%} intervals from {self.n_blocks} blocks of side {self.block_size:g}"


def bootstrap(
    fit: Fit,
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
    fit : SceneFit
    n_resamples : int
    block_size : float, optional
        By default the smallest side at which the variance between blocks has levelled off.
    level : float
    """
    require_fit(fit)
    if not fit.is_linear:
        raise ValueError(
            "Only a linear fit has loadings to bootstrap. Use importance(fit) for this one."
        )
    sample, recipe, start = fit.rows, fit.recipe, fit.estimator
    blocks = Blocks.of(fit.survey, sample, block_size)
    multiplier, loadings = blocks.multiplier(level), fit.loadings
    window = sample.X[sample.y == 0]
    reference = predictors_of(fit.estimator, window)
    deviations = fit.sample.X[fit.sample.y == 0].std().to_numpy()[:, None]
    least = _least_errors(predictors_of(fit.estimator, sample.X), sample)
    # Loadings of unrelated layers lie within ±1 of the predictor's deviation. Past 1 an interval
    # always holds zero, and past 2 it holds every loading there could be.
    vagueness = np.r_[0, (multiplier * least / reference.std(axis=0))[1:]]
    # Turning within a span that is partly noise, or holds every direction, would hide real error.
    rank = fit_whitening(window.to_numpy()).matrix.shape[1]
    align = matching if vagueness.max() > 1 or len(least) >= rank else aligning

    def refit(drawn: Array) -> Array:
        rows = blocks.resample(drawn)
        fitted = recipe.fit(rows, start)
        return (
            deviations
            * linear_basis(fitted, rows.X)
            @ align(predictors_of(fitted, window), reference)
        )

    draws = blocks.draws(n_resamples, random_state)
    replicates = np.array(run_each(refit, draws, n_jobs=n_jobs, label="Bootstrap"))
    error = 0 * loadings + np.sqrt(((replicates - loadings.to_numpy()) ** 2).mean(axis=0))
    error = error.clip(lower=least, axis=1).mask((vagueness > 2) | (deviations == 0))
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


def _least_errors(predictors: Array, sample: Sample) -> Array:
    """For each predictor, the standard error of the loading of a layer unrelated to the rest.

    It comes from the link's Fisher information, and so grows as the response flattens. Refits can
    agree more closely than this, as when all leave a layer out, but the data do not.
    """
    link = Link.fit(predictors, sample.y, sample.positions)
    chance, steps = expit(link(predictors)), 0.01 * predictors.std(axis=0)
    rises = np.array([link(predictors + step) - link(predictors - step) for step in np.diag(steps)])
    information = (rises / (2 * steps[:, None])) ** 2 @ (chance * (1 - chance)) / link.dispersion
    return information.clip(1e-12) ** -0.5
