"""Table 3.1 and figure 3.1 of Datta (2019), and a check of the second stage's p-values."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..screening import HOLP, RRCS, SIS, Combined, screen_and_test
from ..simulate import family_data
from .replication import Replication, printed_figures

_SETTINGS = ["scenario", "rho", "n"]


def tables(replication: Replication) -> Iterator[tuple[str, pd.DataFrame]]:
    """P is the share of runs that keep every active variable; MMS the fewest variables that do."""
    printed = printed_figures("joint")
    runs = replication.run(_model_sizes, printed[_SETTINGS], "table-3.1")
    n = runs.index.get_level_values("n").to_numpy()
    kept = runs.le(np.floor(n / np.log(n)), axis=0)
    ours = (
        kept.groupby(_SETTINGS)
        .mean()
        .add_prefix("P ")
        .join(runs.groupby(_SETTINGS).median().add_prefix("MMS "))
    )
    yield "table-3.1", printed.set_index(_SETTINGS).add_prefix("printed ").join(ours)

    settings = pd.DataFrame(
        product(("S1", "S2", "S3"), range(50, 501, 50)), columns=["scenario", "n"]
    )
    yield (
        "figure-3.1",
        replication.means(_separated, settings, "figure-3.1")["separated"].unstack("scenario"),
    )
    yield (
        "second-stage",
        replication.means(_false_findings, pd.DataFrame({"split": [False, True]}), "second-stage"),
    )


def _model_sizes(generator: np.random.Generator, **setting: Any) -> dict[str, int]:
    data = family_data(**setting, random_state=generator)
    return {
        kind.__name__: kind().fit(data.X, data.y).ranking_[data.active].max()
        for kind in (HOLP, SIS, RRCS, Combined)
    }


def _separated(generator: np.random.Generator, **setting: Any) -> dict[str, bool]:
    data = family_data(**setting, p=1000, rho=0.5, random_state=generator)
    return {"separated": HOLP().fit(data.X, data.y).ranking_[data.active].max() == len(data.active)}


def _false_findings(generator: np.random.Generator, split: bool) -> dict[str, float]:
    """No variable has an effect; the true variances are 2 (genetic) and 1."""
    data = family_data("S1", n=400, random_state=generator)
    y = np.linalg.cholesky(2 * data.kinship + np.eye(400)) @ generator.standard_normal(400)
    result = screen_and_test(data.X, y, data.kinship, split=split)
    survivors = result.table.iloc[1:]
    return {
        "rejected at 5%": (survivors["pvalue"] <= 0.05).mean(),
        "family-wise error": (survivors["adjusted_pvalue"] <= 0.05).any(),
        "genetic variance": result.variances["estimate"]["genetic"],
    }
