"""The fits of many species, or other groups, side by side."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .._display import Drawn
from .._types import Array
from ..modelling.fit import Fit, fit_of
from ..spatial.layers.covariates import Covariates

COLUMNS = ["n_events", "auc", "auc_sd", "gain", "pvalue_alone", "pvalue", "qvalue", "reason"]


@dataclass(frozen=True, eq=False, repr=False)
class Community(Drawn):
    """The result of `fit_each`.

    Attributes
    ----------
    table : DataFrame
        A row for each group: ``n_events``; held-out ``auc``, ``auc_sd`` and ``gain``; the shift
        test's ``pvalue_alone``; the ``pvalue``, for which ten or more groups borrow directions from
        one another, and its false-discovery ``qvalue`` (Benjamini-Hochberg); the ``reason`` for any
        gap in the row; and the loadings, as ``SP1 elevation`` and so on.
    pvalue : float
        For the hypothesis that no group has anything to do with the layers.
    gradients : Covariates
        Two uncorrelated layers of variance 1, along which the groups differ most from chance. Each
        is a weighted sum of the layers' ranks, after any `given` layers.
        None if the scene allows no test.
    correlations : DataFrame
        Layers x gradients: what each gradient follows over the window.
    niches : DataFrame
        The mean of each gradient at each group's events.
    fits : {group: SceneFit}
    skipped : Series
        The number of events in each group that was too small, and in rows without a group.
    """

    table: pd.DataFrame
    fits: dict[Any, Any]
    skipped: pd.Series
    pvalue: float
    gradients: Covariates | None
    correlations: pd.DataFrame
    niches: pd.DataFrame

    _figure = "gradients"

    @property
    def overview(self) -> pd.DataFrame:
        """The table without the loadings."""
        return self.table[COLUMNS].fillna({"reason": ""})

    def loadings(self, predictor: str = "SP1") -> pd.DataFrame:
        """One predictor's standardised loadings, groups x covariates."""
        columns = [name for name in self.table if name.startswith(f"{predictor} ")]
        return self.table[columns].dropna().rename(columns=lambda name: name.split(" ", 1)[1])

    @cached_property
    def distances(self) -> pd.DataFrame:
        """How unlike the groups' predictor maps are: 0 alike, 1 unrelated.

        Each predictor counts by its eigenvalue, so a weak second one does not set groups apart.
        With one predictor each, it is √(1 − r²) for the correlation r of the two maps.
        """
        maps = [_weighted_maps(fit_of(fit)) for fit in self.fits.values()]
        matrix = np.zeros((len(maps), len(maps)))
        for i, j in combinations(range(len(maps)), 2):
            matrix[i, j] = matrix[j, i] = np.sqrt(max(1 - ((maps[i].T @ maps[j]) ** 2).sum(), 0))
        names = pd.Index(list(self.fits), name=self.table.index.name)
        return pd.DataFrame(matrix, names, names)

    def _heading(self) -> str:
        return (
            f"{len(self.fits)} fitted, {len(self.skipped)} skipped; p = {self.pvalue:.3g} for all"
        )

    def _shown(self) -> pd.DataFrame:
        return self.overview


def _weighted_maps(fit: Fit) -> Array:
    """Predictors at an even sample of the window, scaled so that their outer product has norm 1."""
    maps = fit.learned.predictors(fit.survey.encode(fit.survey.setting.window.sample().values))
    maps = maps - maps.mean(axis=0)
    strengths = fit.gradients.eigenvalues
    maps = maps / np.linalg.norm(maps, axis=0).clip(1e-12) * np.sqrt(strengths[: maps.shape[1]])
    return maps / np.sqrt(np.linalg.norm(maps.T @ maps)).clip(1e-12)
