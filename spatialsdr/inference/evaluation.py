"""Held-out scores on a chessboard: of estimators, and of each layer's part in one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .._messages import require_count
from .._parallel import run_each
from .._types import Array
from ..io.covariates import as_thinning
from ..modelling.fit import Fit, Fold, fit_of, folds_of
from ..modelling.survey import survey_of
from ..spatial.sampling.folds import ChessboardSplit
from .scores import auc, boyce, correlation, gain

# Four folds can agree by chance, so a lead in AUC must also be this large.
_LEAST_LEAD, _SHUFFLED_ROWS = 0.01, 600


def evaluate(
    scene: Any,
    estimators: Mapping[str, Any],
    *,
    cell_size: float | None = None,
    n_colors: int = 4,
    n_dummies: int | None = None,
    thin: Any = False,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Score estimators on chessboard squares that they have not seen.

    Scaling, screening, thinning, landmarks, directions and the link from predictors to intensity
    are all learned from the training squares. Held-out dummies are never thinned. With events at
    25 places or fewer, those places are left out in turn, each with a random part of the dummies.

    Parameters
    ----------
    scene : SpatialScene
    estimators : {name: estimator or Pipeline}
    cell_size, n_colors
        As in `SpatialScene.folds`; by default the board of `analyze`.
    n_dummies, thin, random_state
        As in `SpatialScene.sample`. By default each estimator gets the dummies that
        `SpatialScene.fit` would give it.

    Returns
    -------
    DataFrame
        A row for each name, with means over the folds and, in ``*_sd``, their spread. ``auc`` is
        0.5 for no skill. ``gain`` is the log likelihood per event above an even intensity's.
        ``boyce`` is near 1 where events thicken steadily as the prediction rises. An outcome also
        gets ``brier``, the mean squared error of its probability.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> float(evaluate(sdr.datasets.load_gorillas(), {"SIR": sdr.SIR()})["auc"]["SIR"].round(1))
    0.8
    """
    survey = survey_of(scene)
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError(f"estimators must be a dict such as {{'DR': DR()}}; got {estimators!r}.")
    options = {"n_dummies": n_dummies, "thin": as_thinning(thin), "seed": random_state}
    fits = {name: Fit.default(survey, it, **options) for name, it in estimators.items()}
    return held_out_scores(fits, survey.held_out(cell_size, n_colors), n_jobs)


def importance(
    fit: Any,
    *,
    cell_size: float | None = None,
    n_repeats: int = 5,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """How much held-out skill a fit, or an analysis's map, loses when each layer is shuffled.

    The estimator is refitted on three colours of a chessboard, and a layer's values are shuffled
    among the rows of the fourth. Correlated layers can stand in for one another, and so share
    their importance.

    Returns
    -------
    DataFrame
        A row for each layer, the most important first: the fall in ``auc`` and ``gain`` (see
        `evaluate`), and its spread over the four folds.
    """
    fit, n_repeats = fit_of(fit), require_count("n_repeats", n_repeats, most=1000)
    layers, rows = fit.survey.design.slices, fit.rows

    def losses(fold: Fold) -> pd.DataFrame:
        # Sorted by place, so that a seeded shuffle ignores the order of the input.
        held_out = fold.rows[np.lexsort([*rows.coordinates[fold.rows].T, rows.y[fold.rows]])]
        # A loss is a difference on the same rows, so an even part of them will do.
        kinds = [held_out[own] for own in (rows.is_dummy[held_out], ~rows.is_dummy[held_out])]
        held_out = np.concatenate([own[:: len(own) // _SHUFFLED_ROWS + 1] for own in kinds])
        X, y = rows.X.to_numpy()[held_out], rows.y[held_out]
        generator = np.random.default_rng(random_state)
        orders = [generator.permutation(len(X)) for _ in range(n_repeats)]

        def skill(columns: slice, order: Array) -> dict[str, float]:
            shuffled = X.copy()
            shuffled[:, columns] = X[order, columns]
            return _skill(fit, fold.link(fold.predictors(shuffled)), y, with_boyce=False)

        left = pd.DataFrame(skill(own, order) for own in layers.values() for order in orders)
        lost = pd.Series(skill(slice(0), orders[0])) - left.groupby(left.index // n_repeats).mean()
        return lost.iloc[:, :2]

    folds = fit.folds(fit.survey.held_out(cell_size), n_jobs)
    scores = run_each(losses, folds, n_jobs=n_jobs, label="Importance")
    table = _over_folds(pd.concat(scores, ignore_index=True), list(layers) * len(folds))
    return table.rename_axis("layer").sort_values(table.columns[0], ascending=False, kind="stable")


def held_out_scores(
    fits: Mapping[str, Fit], board: ChessboardSplit, n_jobs: int | None = None
) -> pd.DataFrame:
    folds = dict(zip(fits, folds_of(list(fits.values()), board, n_jobs), strict=True))
    scores = [
        _skill(fit, fold.values, fit.rows.y[fold.rows])
        for name, fit in fits.items()
        for fold in folds[name]
    ]
    names = [name for name, own in folds.items() for _ in own]
    return _over_folds(pd.DataFrame(scores), names).rename_axis("estimator")


def steadiest(fits: Mapping[str, Fit], board: ChessboardSplit) -> str:
    """The first of the fits, unless a later one's held-out AUC leads by more than the noise."""
    if len(fits) == 1:
        return next(iter(fits))
    aucs = {
        name: np.array([auc(fold.values, fit.rows.y[fold.rows]) for fold in fit.folds(board)])
        for name, fit in fits.items()
    }
    chosen, *others = aucs
    for name in others:
        lead = aucs[name] - aucs[chosen]
        if lead.mean() > max(2 * lead.std(ddof=1) / np.sqrt(len(lead)), _LEAST_LEAD):
            chosen = name
    return chosen


def _skill(fit: Fit, values: Array, y: Array, *, with_boyce: bool = True) -> dict[str, float]:
    if fit.survey.mark is not None:
        spread = ((y - fit.rows.y.mean()) ** 2).sum() or 1
        return {
            "correlation": correlation(values, y),
            "explained": 1 - ((y - values) ** 2).sum() / spread,
        }
    scores = {score.__name__: score(values, y) for score in (auc, gain, boyce)[: 2 + with_boyce]}
    if fit.survey.kind == "probability":
        # The rows may be a sample of each kind.
        share = fit.survey.mean_response
        chances = expit(values + logit(share))
        scores["brier"] = share * np.mean((1 - chances[y == 1]) ** 2)
        scores["brier"] += (1 - share) * np.mean(chances[y == 0] ** 2)
    return scores


def _over_folds(scores: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """The mean of each score for each name, and beside it the standard deviation."""
    table = scores.groupby(pd.Series(names), sort=False).agg(["mean", "std"])
    return table.set_axis([s if kind == "mean" else f"{s}_sd" for s, kind in table.columns], axis=1)
