"""Held-out comparison of estimators on a chessboard."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from .._types import Array
from ..reduction.link import Link
from ..reduction.pipelines import fit_copy, predictors_of
from ..scene import SpatialScene, as_thinning


def evaluate(
    scene: SpatialScene,
    estimators: Mapping[str, Any],
    *,
    cell_size: float | None = None,
    n_dummies: int | None = None,
    thin: Any = False,
    random_state: int = 0,
) -> pd.DataFrame:
    """Score estimators on chessboard squares that they have not seen."""
    sample, board = scene.sample(n_dummies, random_state=random_state), scene.folds(cell_size)
    scores: dict[str, list[float]] = {name: [] for name in estimators}
    for train, test in board.split(sample.X, sample.y, sample.coordinates):
        training = sample.take(train).thinned(as_thinning(thin), random_state=random_state)
        held_out = sample.take(test)
        for name, estimator in estimators.items():
            fitted = fit_copy(estimator, training.X, training.y, coordinates=training.positions)
            link = Link.fit(predictors_of(fitted, training.X), training.y)
            scores[name].append(auc(link(predictors_of(fitted, held_out.X)), held_out.y))
    return pd.DataFrame({"auc": {name: np.mean(folds) for name, folds in scores.items()}})


def auc(scores: Array, y: Array) -> float:
    """The chance that an event scores above a dummy, with ties counting half."""
    events = int(y.sum())
    above = rankdata(scores)[y == 1].sum() - events * (events + 1) / 2
    return float(above / (events * (len(y) - events)))
