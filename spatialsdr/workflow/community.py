"""The fits of many species, or other groups, side by side."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from .._display import Drawn, Prose
from .._messages import require_count
from .._parallel import Attempts
from .._sizes import REPEATED_ROWS
from .._types import Array
from ..inference.effects import MEASURES, GroupComparison, compare_groups
from ..inference.together import FEWEST_GROUPS
from ..modelling.design import Design
from ..modelling.fit import Fit, fit_of
from ..modelling.mapping import mapped_layers
from ..modelling.survey import Survey
from ..report import Reported
from ..report.forest import community_answers
from ..report.methods import community_methods
from ..spatial.domain import Domain
from ..spatial.layers.covariates import Covariates

_MOST_HABITATS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Community(Reported, Drawn):
    """The result of `fit_each`.

    Attributes
    ----------
    table : DataFrame
        A row for each group: ``n_events``; held-out scores, as in `evaluate`; the shift test's
        ``pvalue_alone``; the ``pvalue``, for which ten or more groups borrow directions from one
        another, and its false-discovery ``qvalue``; the ``reason`` for any gap in the row; and the
        loadings, as ``SP1 elevation`` and so on.
    effects : DataFrame
        The table of `effects` for every group, with ``overall_qvalue`` and ``qvalue`` over all its
        cells. ``effects["overall"].unstack()`` is groups by habitats.
    pvalue : float
        For the hypothesis that no group has anything to do with the layers.
    gradients : Covariates
        Uncorrelated layers of variance 1, along which the groups differ more than by chance; at
        most four, and None if there is none. Each is a weighted sum of the layers' ranks, after
        any `given` layers.
    gradient_pvalues : Series
    correlations : DataFrame
        Layers x gradients: what each gradient follows over the window.
    niches, niche_lower, niche_upper : DataFrame
        The mean of each gradient at each group's events, less that under any uneven effort, with
        a 95% interval. For an outcome or a mark, the slope along it in log odds or deviations.
    fits : {group: SceneFit}
    skipped : Series
        The number of events in each group that was too small, and in rows without a group.
    settings : dict
    notes : list of str
        Why any step was left out.
    """

    table: pd.DataFrame
    fits: dict[Any, Any]
    skipped: pd.Series
    effects: pd.DataFrame
    settings: dict[str, Any]
    notes: list[str]
    _survey: Survey
    pvalue: float = np.nan
    gradients: Covariates | None = None
    gradient_pvalues: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    correlations: pd.DataFrame = field(default_factory=pd.DataFrame)
    niches: pd.DataFrame = field(default_factory=pd.DataFrame)
    niche_lower: pd.DataFrame = field(default_factory=pd.DataFrame)
    niche_upper: pd.DataFrame = field(default_factory=pd.DataFrame)
    _strengths: Array = field(default_factory=lambda: np.zeros(0))

    _page = "community_page"

    @property
    def n_gradients(self) -> int:
        """How many gradients passed their test."""
        return len(self.gradient_pvalues)

    @property
    def overview(self) -> pd.DataFrame:
        """The table without the loadings."""
        return self.table.loc[:, :"reason"].fillna({"reason": ""})

    @property
    def findings(self) -> dict[str, str]:
        """Each question of the summary, with its answer."""
        return community_answers(self)

    @property
    def methods(self) -> Prose:
        """A paragraph for a paper, with the settings that were used and the citations."""
        return community_methods(self)

    @cached_property
    def comparison(self) -> GroupComparison | None:
        """`compare_groups`, where there are two to nine of them and the scene allows it."""
        if not 2 <= len(self.table) < FEWEST_GROUPS:
            return None
        options = {"given": self.settings["given"], "min_events": self.settings["fewest events"]}
        return Attempts()(
            "", lambda: compare_groups(self._survey, self.table.index.name, **options)
        )

    def habitats(self, n: int) -> Covariates:
        """A layer of `n` classes that are alike on the gradients, numbered along the first.

        The classes are drawn from these events, so testing the same events on them is circular.
        """
        if self.gradients is None:
            raise ValueError("Habitats are cut from gradients, and none passed its test.")
        n, names = require_count("n", n, least=2, most=_MOST_HABITATS), self.gradients.names
        scales = np.sqrt(self._strengths / self._strengths[0])
        rows = self.gradients.values_at(self._survey.window.draw(REPEATED_ROWS // 4).xy).T * scales
        rows = rows[np.isfinite(rows).all(axis=1)]
        if (kinds := len(np.unique(rows.round(9), axis=0))) < n:
            raise ValueError(f"The gradients tell only {kinds} kinds of place apart; got n={n}.")
        centres = KMeans(n, n_init=4, random_state=0).fit(rows).cluster_centers_
        nearest = partial(_nearest, centres[np.argsort(centres[:, 0])], scales)
        classes = {"habitat": {float(at): f"habitat {at}" for at in range(1, n + 1)}}
        design = Design(dict.fromkeys(names))
        return mapped_layers(Domain(self.gradients), design, nearest, ["habitat"], classes)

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

    @property
    def _figure(self) -> str:  # type: ignore[override]
        return (
            "gradients"
            if self.n_gradients
            else "community_effects"
            if len(self.effects)
            else "community"
        )

    @property
    def _measure(self) -> str:
        return MEASURES[self._survey.kind]

    def _heading(self) -> str:
        return (
            f"{len(self.fits)} fitted, {len(self.skipped)} skipped; p = {self.pvalue:.3g} for all"
        )

    def _shown(self) -> pd.DataFrame:
        return self.overview


def _nearest(centres: Array, scales: Array, rows: Array) -> Array:
    return np.asarray(1.0 + pairwise_distances_argmin(rows * scales, centres))


def _weighted_maps(fit: Fit) -> Array:
    """Predictors at an even sample of the window, scaled so that their outer product has norm 1."""
    maps = fit.learned.predictors(fit.survey.encode(fit.survey.setting.window.sample().values))
    maps = maps - maps.mean(axis=0)
    strengths = fit.gradients.eigenvalues
    maps = maps / np.linalg.norm(maps, axis=0).clip(1e-12) * np.sqrt(strengths[: maps.shape[1]])
    return maps / np.sqrt(np.linalg.norm(maps.T @ maps)).clip(1e-12)
