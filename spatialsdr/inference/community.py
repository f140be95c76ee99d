"""The fits of many species, or other groups, side by side."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .._display import Displayed
from ..reduction import subspace_distance

COLUMNS = ["n_events", "auc", "auc_sd", "gain", "pvalue", "qvalue", "reason"]


@dataclass(frozen=True, eq=False, repr=False)
class Community(Displayed):
    """The result of :func:`fit_each`.

    Attributes
    ----------
    table : DataFrame
        A row for each group: ``n_events``; held-out ``auc``, ``auc_sd`` and ``gain``; the shift
        test's ``pvalue`` and its false-discovery ``qvalue`` (Benjamini-Hochberg); the ``reason``
        for any gap in the row; and the loadings, as ``SP1 elevation`` and so on.
    fits : {group: SceneFit}
    skipped : Series
        The number of events in each group that was too small, and in rows without a group.
    """

    table: pd.DataFrame
    fits: dict[Any, Any]
    skipped: pd.Series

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
        """:func:`subspace_distance` between the groups' standardised loadings: 0 alike, 1 apart."""
        loadings = [fit.loadings.to_numpy() for fit in self.fits.values()]
        matrix = np.zeros((len(loadings), len(loadings)))
        for i, j in combinations(range(len(loadings)), 2):
            matrix[i, j] = matrix[j, i] = subspace_distance(loadings[i], loadings[j])
        names = pd.Index(list(self.fits), name=self.table.index.name)
        return pd.DataFrame(matrix, names, names)

    def _heading(self) -> str:
        return f"{len(self.fits)} fitted, {len(self.skipped)} skipped"

    def _shown(self) -> pd.DataFrame:
        return self.overview
