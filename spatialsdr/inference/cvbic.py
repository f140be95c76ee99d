"""The cross-validated BIC of Datta (2019), equations 2.15 and 2.16."""

import numpy as np
import pandas as pd

from .._types import Array
from ..modelling.fit import Fit
from ..modelling.recipe import Recipe
from ..modelling.sample import Sample
from ..reduction import printed_wpsvm
from ..reduction.pipelines import final_step, fit_copy
from ..spatial.sampling.folds import ChessboardSplit

# Ten equal steps in each decade from 0.001 to 1000.
_PENALTIES = np.unique([np.linspace(1, 10, 11) * 10.0**power for power in range(-3, 3)])


def cvbic(fit: Fit, board: ChessboardSplit) -> tuple[int, pd.DataFrame]:
    """The dimension, and the criterion at the penalty η with the least held-out cost."""
    sample = fit.rows.compared
    fit = fit.with_components(sample.X.shape[1])
    splits = board.split(sample.X, sample.y, sample.coordinates)
    costs = np.sum([_costs(fit.recipe, *map(sample.take, split)) for split in splits], axis=0)
    eigenvalues = final_step(fit.learned.estimator).eigenvalues_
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


def _costs(recipe: Recipe, seen: Sample, unseen: Sample) -> Array:
    """For each penalty, the weighted errors on held-out rows of SVMs on the chosen predictors."""
    learned = recipe.learn(seen)
    counts = _criteria(final_step(learned.estimator).eigenvalues_, len(seen)).argmax(axis=1) + 1
    training, held_out = (learned.predictors(rows.X.to_numpy()) for rows in (seen, unseen))
    if not training.shape[1]:
        return np.zeros(len(counts))
    is_event, costs = unseen.y[:, None] == 1, {}
    # No cost is printed for this step. At λ = 1 each machine gives all rows one label, and every
    # penalty ties; so it takes the usual cost of an SVM, which grows with the rows.
    classifier = printed_wpsvm().set_params(cost=len(training))
    for count in np.unique(counts):
        machine = fit_copy(classifier, training[:, :count], seen.y)
        says_event = (
            held_out[:, :count] - machine.mean_
        ) @ machine.normals_.T + machine.intercepts_ > 0
        costs[count] = (
            np.where(is_event, 1 - machine.weights_, machine.weights_) * (says_event != is_event)
        ).sum()
    return np.array([costs[count] for count in counts])
