"""Held-out comparison of estimators on a chessboard."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd

from .._parallel import run_each
from ..scene import SpatialScene, as_thinning
from .held_out import Fold, folds_of
from .scores import auc, boyce, gain


def evaluate(
    scene: SpatialScene,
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
        As in :meth:`SpatialScene.folds`.
    n_dummies, thin, random_state
        As in :meth:`SpatialScene.sample`.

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
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError(f"estimators must be a dict such as {{'DR': DR()}}; got {estimators!r}.")
    sample = scene.sample(n_dummies, random_state=random_state)
    board = scene.folds(cell_size, n_colors=n_colors)
    folds = list(folds_of(sample, board, as_thinning(thin), random_state))
    tasks = list(product(estimators.values(), folds))
    scores = pd.DataFrame(run_each(score_fold, tasks, n_jobs=n_jobs, label="Held-out fits"))
    return summarize_folds(scores, [name for name in estimators for _ in folds]).rename_axis(
        "estimator"
    )


def score_fold(task: tuple[Any, Fold]) -> dict[str, float]:
    estimator, fold = task
    log_odds = fold.model(estimator).log_odds(fold.held_out.X)
    return {score.__name__: score(log_odds, fold.held_out.y) for score in (auc, gain, boyce)}


def summarize_folds(scores: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """The mean of each score for each name, and beside it the standard deviation."""
    table = scores.groupby(pd.Series(names), sort=False).agg(["mean", "std"])
    return table.set_axis([s if kind == "mean" else f"{s}_sd" for s, kind in table.columns], axis=1)
