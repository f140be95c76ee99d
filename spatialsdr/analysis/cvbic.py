"""The cross-validated BIC of Datta (2019), equations 2.15 and 2.16."""

from typing import Any

import numpy as np
import pandas as pd

from .._types import Array
from ..reduction.pipelines import final_step, fit_copy, predictors_of, with_components
from ..reduction.printed import printed_wpsvm
from ..spatial.folds import ChessboardSplit
from ..spatial.sample import Sample
from .held_out import Fold, folds_of

# Ten equal steps in each decade from 0.001 to 1000.
_PENALTIES = np.unique([np.linspace(1, 10, 11) * 10.0**power for power in range(-3, 3)])


def cvbic(sample: Sample, board: ChessboardSplit, estimator: Any) -> tuple[int, pd.DataFrame]:
    """The dimension, and the criterion at the penalty η with the least held-out cost."""
    estimator = with_components(estimator, sample.X.shape[1])
    costs = np.sum([_costs(fold, estimator) for fold in folds_of(sample, board)], axis=0)
    fitted = fit_copy(estimator, sample.X, sample.y, coordinates=sample.positions)
    eigenvalues = final_step(fitted).eigenvalues_
    criterion = _criteria(eigenvalues, len(sample))[costs.argmin()]
    table = pd.DataFrame(
        {"eigenvalue": eigenvalues, "criterion": criterion, "penalty": _PENALTIES[costs.argmin()]},
        index=pd.RangeIndex(1, len(eigenvalues) + 1, name="n_components"),
    )
    return int(criterion.argmax()) + 1, table


def _criteria(eigenvalues: Array, n_rows: int) -> Array:
    """G(k; η) for each penalty and dimension."""
    counts = np.arange(1, len(eigenvalues) + 1)
    price = counts * np.log(n_rows) / np.sqrt(n_rows) * eigenvalues[0]
    return np.cumsum(eigenvalues) - _PENALTIES[:, None] * price


def _costs(fold: Fold, estimator: Any) -> Array:
    """For each penalty, the weighted errors on held-out rows of SVMs on the chosen predictors."""
    fitted = fold.fit(estimator)
    counts = _criteria(final_step(fitted).eigenvalues_, len(fold.training)).argmax(axis=1) + 1
    training, held_out = (predictors_of(fitted, rows.X) for rows in (fold.training, fold.held_out))
    if not training.shape[1]:
        return np.zeros(len(counts))
    is_event, costs = fold.held_out.y[:, None] == 1, {}
    # No cost is printed for this step. At λ = 1 each machine gives all rows one label, and every
    # penalty ties; so it takes the usual cost of an SVM, which grows with the rows.
    classifier = printed_wpsvm().set_params(cost=len(training))
    for count in np.unique(counts):
        machine = fit_copy(classifier, training[:, :count], fold.training.y)
        says_event = (
            held_out[:, :count] - machine.mean_
        ) @ machine.normals_.T + machine.intercepts_ > 0
        costs[count] = (
            np.where(is_event, 1 - machine.weights_, machine.weights_) * (says_event != is_event)
        ).sum()
    return np.array([costs[count] for count in counts])
