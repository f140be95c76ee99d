"""Fitting on some colours of a chessboard, for the rows of another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._types import Array
from ..reduction.link import Link
from ..reduction.pipelines import fit_copy, predictors_of
from ..spatial.covariates import Covariates
from ..spatial.folds import ChessboardSplit
from ..spatial.sample import Sample


@dataclass(frozen=True)
class Fold:
    """The training rows, those of them that thinning left, and the held-out `rows`."""

    training: Sample
    thinned: Sample
    held_out: Sample
    rows: Array

    def fit(self, estimator: Any) -> Any:
        return fit_copy(
            estimator, self.thinned.X, self.thinned.y, coordinates=self.thinned.positions
        )

    def model(self, estimator: Any) -> "FoldModel":
        fitted, training = self.fit(estimator), self.training
        # Thinned dummies no longer stand for the window, so the link gets them all.
        return FoldModel(
            fitted, Link.fit(predictors_of(fitted, training.X), training.y, training.positions)
        )


@dataclass(frozen=True)
class FoldModel:
    """An estimator and a link, both learned from training rows alone."""

    estimator: Any
    link: Link

    def log_odds(self, X: pd.DataFrame) -> Array:
        return self.link(predictors_of(self.estimator, X))


def folds_of(
    sample: Sample, board: ChessboardSplit, thin: bool | Covariates = False, random_state: int = 0
) -> Iterator[Fold]:
    for train, test in board.split(sample.X, sample.y, sample.coordinates):
        if sample.y[test].all():
            raise ValueError("A fold has no dummies. Take more dummies, or smaller squares.")
        training = sample.take(train)
        yield Fold(
            training, training.thinned(thin, random_state=random_state), sample.take(test), test
        )
