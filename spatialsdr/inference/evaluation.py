"""Held-out comparison of estimators on a chessboard."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..io.covariates import as_thinning
from ..modelling.fit import Fit, folds_of
from ..modelling.recipe import Recipe
from ..modelling.survey import Survey, require_scene
from ..spatial.sampling.folds import ChessboardSplit
from .scores import auc, boyce, gain

# Four folds can agree by chance, so a lead in AUC must also be this large.
_LEAST_LEAD = 0.01


def evaluate(
    scene: Survey,
    estimators: Mapping[str, Any],
    *,
    cell_size: float | None = None,
    n_colors: int = 2,
    n_dummies: int | None = None,
    thin: Any = False,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Score estimators on chessboard squares that they have not seen.

    Scaling, screening, thinning, landmarks, directions and the link from predictors to intensity
    are all learned from the training squares. Held-out dummies are never thinned.

    Parameters
    ----------
    scene : SpatialScene
    estimators : {name: estimator or Pipeline}
    cell_size, n_colors
        As in `SpatialScene.folds`.
    n_dummies, thin, random_state
        As in `SpatialScene.sample`. By default each estimator gets the dummies that
        `SpatialScene.fit` would give it.

    Returns
    -------
    DataFrame
        A row for each name, with means over the folds and, in ``*_sd``, their spread. ``auc`` is
        0.5 for no skill. ``gain`` is the log likelihood per event above an even intensity's.
        ``boyce`` is near 1 where events thicken steadily as the prediction rises.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> float(evaluate(sdr.datasets.load_gorillas(), {"SIR": sdr.SIR()})["auc"]["SIR"].round(1))
    0.8
    """
    require_scene(scene)
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError(f"estimators must be a dict such as {{'DR': DR()}}; got {estimators!r}.")
    options = {"n_dummies": n_dummies, "thin": as_thinning(thin), "seed": random_state}
    fits = {
        name: Fit(scene, Recipe.default(estimator, scene, **options))
        for name, estimator in estimators.items()
    }
    return held_out_scores(fits, scene.folds(cell_size, n_colors=n_colors), n_jobs)


def held_out_scores(
    fits: Mapping[str, Fit], board: ChessboardSplit, n_jobs: int | None = None
) -> pd.DataFrame:
    scores = pd.DataFrame(
        {
            score.__name__: score(fold.log_odds, fit.rows.y[fold.rows])
            for score in (auc, gain, boyce)
        }
        for fit, folds in zip(
            fits.values(), folds_of(list(fits.values()), board, n_jobs), strict=True
        )
        for fold in folds
    )
    names = [name for name in fits for _ in range(board.n_colors)]
    return summarize_folds(scores, names).rename_axis("estimator")


def steadiest(fits: Mapping[str, Fit], board: ChessboardSplit) -> str:
    """The first of the fits, unless a later one's held-out AUC leads by more than the noise."""
    aucs = {
        name: np.array([auc(fold.log_odds, fit.rows.y[fold.rows]) for fold in fit.folds(board)])
        for name, fit in fits.items()
    }
    chosen, *others = aucs
    for name in others:
        lead = aucs[name] - aucs[chosen]
        if lead.mean() > max(2 * lead.std(ddof=1) / np.sqrt(len(lead)), _LEAST_LEAD):
            chosen = name
    return chosen


def summarize_folds(scores: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """The mean of each score for each name, and beside it the standard deviation."""
    table = scores.groupby(pd.Series(names), sort=False).agg(["mean", "std"])
    return table.set_axis([s if kind == "mean" else f"{s}_sd" for s, kind in table.columns], axis=1)
