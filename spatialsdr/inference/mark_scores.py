"""How well predictors tell the marks on chessboard squares that they have not seen."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures

from .._types import Array
from ..modelling.marks import Marks
from ..reduction.pipelines import predictors_of
from ..spatial.sampling.folds import ChessboardSplit


def held_out_marks(marks: Marks, estimator: Any, board: ChessboardSplit) -> pd.Series:
    xy, y = marks.survey.events.expanded_xy, marks.y
    agreement, errors = 0.0, np.zeros(2)
    for seen, held in board.split(xy, np.ones(len(y)), xy):
        ranks, values = _predicted(estimator, marks.X.iloc[seen], y[seen], marks.X.iloc[held]).T
        # Ranked within a fold, as each fold's model has a level of its own.
        agreement += _standard_ranks(ranks) @ _standard_ranks(y[held])
        errors += [((y[held] - guess) ** 2).sum() for guess in (values, y[seen].mean())]
    return pd.Series({"correlation": agreement / len(y), "explained": 1 - errors[0] / errors[1]})


def _predicted(estimator: Any, X: pd.DataFrame, y: Array, new: pd.DataFrame) -> Array:
    """The rank and the value of each new row's mark, from a quadratic surface of the predictors."""
    targets = np.column_stack([rankdata(y), y])
    fitted = clone(estimator).fit(X, y) if np.ptp(y) else None
    if fitted is None or not (predictors := predictors_of(fitted, X)).size:
        return np.tile(targets.mean(axis=0), (len(new), 1))
    link = make_pipeline(MinMaxScaler(clip=True), PolynomialFeatures(2), LinearRegression())
    return link.fit(predictors, targets).predict(predictors_of(fitted, new))


def _standard_ranks(values: Array) -> Array:
    ranks = rankdata(values)
    return (ranks - ranks.mean()) / (ranks.std() or 1)
