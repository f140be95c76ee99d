"""What each layer adds to held-out prediction."""

import numpy as np
import pandas as pd

from .._messages import require_count
from .._parallel import run_each
from .._types import Array
from ..modelling.fit import Fit, Fold, require_fit
from ..reduction.pipelines import predictors_of
from .evaluation import summarize_folds
from .scores import auc, gain


def importance(
    fit: Fit,
    *,
    cell_size: float | None = None,
    n_repeats: int = 5,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """How much held-out skill is lost when each layer is shuffled. Made for kernel fits.

    The estimator is refitted on three colours of a chessboard, and a layer's values are shuffled
    among the rows of the fourth. Correlated layers can stand in for one another, and so share
    their importance.

    Returns
    -------
    DataFrame
        A row for each layer, the most important first: the fall in ``auc`` and ``gain`` (see
        `evaluate`), and its spread over the four folds.
    """
    require_fit(fit)
    n_repeats = require_count("n_repeats", n_repeats, most=1000)
    layers, sample = fit.survey.design.columns_by_layer, fit.rows

    def losses(fold: Fold) -> pd.DataFrame:
        # Sorted by place, so that a seeded shuffle ignores the order of the input.
        held_out = fold.rows[np.lexsort([*sample.coordinates[fold.rows].T, sample.y[fold.rows]])]
        X, y = sample.X.iloc[held_out], sample.y[held_out]
        generator = np.random.default_rng(random_state)
        orders = [generator.permutation(len(X)) for _ in range(n_repeats)]

        def skill(rows: pd.DataFrame) -> list[float]:
            log_odds = fold.link(predictors_of(fold.estimator, rows))
            return [auc(log_odds, y), gain(log_odds, y)]

        def shuffled(columns: list[str], order: Array) -> pd.DataFrame:
            rows = X.copy()
            rows[columns] = X[columns].to_numpy()[order]
            return rows

        left = [
            np.mean([skill(shuffled(columns, o)) for o in orders], axis=0)
            for columns in layers.values()
        ]
        return pd.DataFrame(skill(X) - np.array(left), columns=["auc", "gain"])

    folds = fit.folds(fit.survey.folds(cell_size, n_colors=4), n_jobs)
    scores = pd.concat(
        run_each(losses, folds, n_jobs=n_jobs, label="Importance"), ignore_index=True
    )
    table = summarize_folds(scores, list(layers) * len(folds)).rename_axis("layer")
    return table.sort_values("auc", ascending=False, kind="stable")
