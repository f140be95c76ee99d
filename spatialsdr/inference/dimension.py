"""How many sufficient predictors there are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from .._display import Drawn
from .._messages import listing, require_count
from .._types import Array
from ..modelling.fit import Fit
from ..modelling.survey import survey_of
from ..reduction import DR, IndexModel, printed_wpsvm
from ..reduction.index.estimator import MOST_COMPONENTS
from ..reduction.pipelines import final_step
from ..spatial.sampling.folds import ChessboardSplit
from .cvbic import cvbic
from .scores import gain, gain_terms
from .shift_test import ALPHA, shift_test

_ESTIMATORS = {"cv": IndexModel, "cvbic": printed_wpsvm, "ratio": DR}
# What a further predictor must gain: in standard errors, and as a share of the gain so far.
_MARGIN, _LEAST_SHARE = 0.5, 0.1
# The log prior odds against it, where there is evidence to weigh too.
_PRIOR_ODDS = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Dimension(Drawn):
    """The chosen `n_components`, and the `table`, by dimension, that `method` chose it from."""

    n_components: int
    method: str
    table: pd.DataFrame
    #: The shift test's p-value, where that test is why the answer is 0.
    pvalue: float | None = None

    _figure = "dimension"

    def _heading(self) -> str:
        if self.pvalue is not None:
            return f"0, as the shift test gives p = {self.pvalue:.2g}"
        return f"{self.n_components}, by method {self.method!r}"


def select_dimension(
    scene: Any,
    estimator: Any = None,
    *,
    method: str = "cv",
    max_components: int = 3,
    alpha: float = 0.05,
    cell_size: float | None = None,
    n_dummies: int | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Dimension:
    """Choose the number of predictors.

    Parameters
    ----------
    scene : SpatialScene
    estimator : optional
        By default IndexModel for "cv", the printed WPSVM for "cvbic" and DR for "ratio".
    method : {"cv", "cvbic", "ratio"}
        "cv" takes a further predictor only if it raises the held-out likelihood on a four-colour
        chessboard by a tenth, and by half a standard error; it alone can answer 0. For IndexModel,
        the change in its log evidence, discounted for clumping, counts as standard errors too.
        "cvbic" is
        the dissertation's cross-validated BIC, and "ratio" the largest ratio of consecutive
        eigenvalues, as in spatstat's ``dimhat``.
    max_components : int
        The most that "cv" tries.
    alpha : float
        "cv" answers 0 unless `shift_test` gives a p-value this small, and otherwise at least 1.
        With 1 it skips that test.
    cell_size
        As in `SpatialScene.folds`.
    n_dummies, random_state
        As in `evaluate`.

    Returns
    -------
    Dimension
        For "cv" its table has the held-out ``gain`` per event with its standard error, and the
        ``improvement`` on the best smaller dimension with its own.
    """
    scene = survey_of(scene)
    if method not in _ESTIMATORS:
        raise ValueError(f"method must be one of {listing(_ESTIMATORS)}; got {method!r}.")
    estimator = _ESTIMATORS[method]() if estimator is None else estimator
    fit = Fit.default(scene, estimator, n_dummies=n_dummies, seed=random_state)
    if method == "ratio":
        return _by_ratio(fit.gradients.eigenvalues)
    if method == "cvbic":
        count, table = cvbic(fit, scene.folds(cell_size, n_colors=2))
        return Dimension(count, method, table)
    most = require_count("max_components", max_components, most=MOST_COMPONENTS)
    # Patches wider than the squares can leak between folds, which a shift is not fooled by.
    pvalue = shift_test(scene).pvalue if alpha < 1 and scene.has_maps else None
    return held_out_dimension(fit, scene.held_out(cell_size), pvalue, alpha, n_jobs, most)


def held_out_dimension(
    fit: Fit,
    board: ChessboardSplit,
    pvalue: float | None,
    alpha: float = ALPHA,
    n_jobs: int | None = None,
    most: int = 3,
    *,
    brief: bool = False,
) -> Dimension:
    """The `pvalue` of any shift test alone decides between none and some.

    A `brief` search stops at a predictor that gains too little even on the rows that it has seen.
    """
    rows = fit.rows
    squares = board.square_numbers(rows.coordinates)

    def assess(count: int) -> tuple[Array, float, float]:
        """Each square's held-out gain, and IndexModel's evidence and dispersion on all rows."""
        sized, terms = fit.with_components(count), np.zeros(len(rows))
        for fold in sized.folds(board, n_jobs):
            terms[fold.rows] = gain_terms(fold.values, rows.y[fold.rows])
        gains = np.bincount(squares, terms) / rows.y.sum()
        if not isinstance(final_step(fit.recipe.estimator), IndexModel):
            return gains, np.nan, 1.0
        step = final_step(sized.learned.estimator)
        return gains, step.evidence_, step.link_.dispersion

    if pvalue is not None and pvalue > alpha:
        return replace(_by_gain([assess(1)]), n_components=0, pvalue=pvalue)

    @cache
    def seen_gain(count: int) -> float:
        return gain(fit.with_components(count).learned(rows.X.to_numpy()), rows.y)

    def is_hopeful(count: int) -> bool:
        return (
            not brief
            or count == 1
            or seen_gain(count) > (1 + _LEAST_SHARE / 2) * seen_gain(count - 1)
        )

    counts = takewhile(is_hopeful, range(1, min(most, rows.X.shape[1]) + 1))
    return _by_gain(map(assess, counts), least=int(pvalue is not None))


def _by_gain(results: Iterable[tuple[Array, float, float]], least: int = 0) -> Dimension:
    """Take dimensions until one fails. Squares, not events, are the replicates."""

    def total(parts: Array) -> tuple[float, float]:
        return float(parts.sum()), float(parts.std(ddof=1) * np.sqrt(len(parts)))

    chosen, best, rows = 0, np.zeros(1), [(0.0, 0.0, 0.0, 0.0, np.nan)]
    trust = 1.0
    for count, (parts, evidence, dispersion) in enumerate(results, 1):
        improvement, error = total(parts - best)
        rows.append((*total(parts), improvement, error, evidence))
        support = improvement / (error + 1e-9) + np.nan_to_num(
            trust * (evidence - rows[chosen][-1]) - _PRIOR_ODDS
        )
        if count <= least or (improvement > _LEAST_SHARE * abs(best.sum()) and support > _MARGIN):
            # The evidence credits a predictor for any large clump that it happens to outline.
            chosen, best, trust = count, parts, dispersion**-2
        # Two predictors may show together what neither shows alone.
        elif count >= 2:
            break
    table = pd.DataFrame(
        rows, columns=["gain", "gain_se", "improvement", "improvement_se", "evidence"]
    )
    return Dimension(chosen, "cv", table.dropna(axis=1, how="all").rename_axis("n_components"))


def _by_ratio(eigenvalues: Array) -> Dimension:
    # Zeros that come of constant or collinear columns would always give the largest ratio.
    values = pd.Series(eigenvalues[eigenvalues > 0])
    table = pd.DataFrame({"eigenvalue": values, "ratio": values / values.shift(-1)})
    table.index = pd.RangeIndex(1, len(values) + 1, name="n_components")
    return Dimension(int(table["ratio"].fillna(0).idxmax()), "ratio", table)
