"""Relative intensity along each predictor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from .._display import Displayed
from .._parallel import run_each
from .._types import Array
from ..fit import SceneFit
from ..reduction.link import Link
from ..reduction.pipelines import predictors_of
from .alignment import aligning
from .blocks import Blocks
from .held_out import folds_of

_POINTS = 60


@dataclass(frozen=True, eq=False, repr=False)
class ResponseCurves(Displayed):
    """A `table` with ``value``, ``intensity``, ``lower`` and ``upper`` along each ``predictor``."""

    table: pd.DataFrame
    level: float
    block_size: float

    def _heading(self) -> str:
        return f"relative intensity with {self.level:.0%} bands"

    def _shown(self) -> pd.DataFrame:
        return self.table.iloc[:: _POINTS // 6]


def response_curves(
    fit: SceneFit,
    *,
    n_resamples: int = 100,
    block_size: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> ResponseCurves:
    """How many times the window's mean intensity is found at each value of each predictor.

    Each row's predictors come from a refit that held its chessboard square out: a fit's own
    predictors would show a response even in random events. The pointwise bands come from
    resampled blocks; the arguments are those of :func:`bootstrap`.
    """
    sample, estimator = fit.even_sample, fit.estimator
    blocks = Blocks.of(fit.scene, sample, block_size)
    multiplier, draws = blocks.multiplier(level), blocks.draws(n_resamples, random_state)
    is_dummy, reference = sample.y == 0, predictors_of(estimator, sample.X)
    folds = list(folds_of(sample, fit.scene.folds(n_colors=4), fit.sample.thinning))
    scores = np.empty_like(reference)
    for fold, fitted in zip(
        folds,
        run_each(lambda f: f.fit(estimator), folds, n_jobs=n_jobs, label="Refits"),
        strict=True,
    ):
        own = predictors_of(fitted, sample.X)
        turned = own @ aligning(own[is_dummy], reference[is_dummy])
        scores[fold.rows] = (turned + (reference - turned)[is_dummy].mean(axis=0))[fold.rows]
    tables = [
        _curve(values, blocks, draws, multiplier, n_jobs).assign(predictor=name)
        for name, values in zip(fit.names, scores.T, strict=True)
    ]
    return ResponseCurves(pd.concat(tables, ignore_index=True), level, blocks.size)


def _curve(
    values: Array, blocks: Blocks, draws: list[Array], multiplier: float, n_jobs: int | None
) -> pd.DataFrame:
    y, scores = blocks.sample.y, values[:, None]
    along = np.linspace(np.percentile(values, 1), np.percentile(values, 99), _POINTS)
    dispersion = Link.fit(scores, y, blocks.sample.positions).dispersion

    def log_relative(rows: Array) -> Array:
        link = Link.fit(scores[rows], y[rows], dispersion=dispersion)
        window = link(scores[rows][y[rows] == 0])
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
        }
    )
