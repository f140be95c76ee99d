"""Relative intensity along each predictor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import percentileofscore

from .._display import Displayed
from .._parallel import run_each
from .._types import Array
from ..modelling.fit import Fit, require_fit
from ..reduction.index.link import Link
from ..reduction.pipelines import predictors_of
from .blocks import Blocks
from .rotation import aligning

_POINTS = 60


@dataclass(frozen=True, eq=False, repr=False)
class ResponseCurves(Displayed):
    """A `table` with ``value``, ``intensity``, ``lower`` and ``upper`` along each ``predictor``.

    Its ``percentile`` is the percentage of the window that lies below the value.
    """

    table: pd.DataFrame
    level: float
    block_size: float

    def _heading(self) -> str:
        return f"relative intensity with {self.level:.0%} bands"

    def _shown(self) -> pd.DataFrame:
        return self.table.iloc[:: _POINTS // 6]


def response_curves(
    fit: Fit,
    *,
    n_resamples: int = 100,
    block_size: float | None = None,
    cell_size: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> ResponseCurves:
    """How many times the window's mean intensity is found at each value of each predictor.

    Each row's predictors come from a refit that held its chessboard square out: a fit's own
    predictors would show a response even in random events. The pointwise bands come from
    resampled blocks; the arguments are those of `bootstrap`, and the chessboard's
    `cell_size`.
    """
    require_fit(fit)
    sample, estimator = fit.rows, fit.estimator
    blocks = Blocks.of(fit.survey, sample, block_size)
    multiplier, draws = blocks.multiplier(level), blocks.draws(n_resamples, random_state)
    is_dummy, reference = sample.y == 0, predictors_of(estimator, sample.X)
    predictors = np.empty_like(reference)
    for fold in fit.folds(fit.survey.folds(cell_size, n_colors=4), n_jobs):
        own = predictors_of(fold.estimator, sample.X)
        turned = own @ aligning(own[is_dummy], reference[is_dummy])
        predictors[fold.rows] = (turned + (reference - turned)[is_dummy].mean(axis=0))[fold.rows]
    tables = [
        _curve(values, blocks, draws, multiplier, n_jobs).assign(predictor=name)
        for name, values in zip(fit.names, predictors.T, strict=True)
    ]
    return ResponseCurves(pd.concat(tables, ignore_index=True), level, blocks.size)


def _curve(
    values: Array, blocks: Blocks, draws: list[Array], multiplier: float, n_jobs: int | None
) -> pd.DataFrame:
    y, column = blocks.sample.y, values[:, None]
    # Events may crowd into a sliver of the window, so the curve spans their range too.
    ends = np.array([np.percentile(values[y == label], [1, 99]) for label in (0, 1)])
    along = np.linspace(ends.min(), ends.max(), _POINTS)
    dispersion = Link.fit(column, y, blocks.sample.positions).dispersion

    def log_relative(rows: Array) -> Array:
        link = Link.fit(column[rows], y[rows], dispersion=dispersion)
        window = link(column[rows][y[rows] == 0])
        return link(along[:, None]) - logsumexp(window) + np.log(len(window))

    curve = log_relative(np.arange(len(y)))
    replicates = run_each(
        lambda drawn: log_relative(blocks.rows(drawn)[0]), draws, n_jobs=n_jobs, label="Bands"
    )
    reach = multiplier * np.std(replicates, axis=0, ddof=1)
    return pd.DataFrame(
        {
            "value": along,
            "intensity": np.exp(curve),
            "lower": np.exp(curve - reach),
            "upper": np.exp(curve + reach),
            "percentile": percentileofscore(values[y == 0], along, "mean"),
        }
    )
