"""Which of a scene's many layers pass a threshold from random shifts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._display import Displayed
from .._parallel import run_each
from .._types import Array
from ..modelling.sample import Sampling
from ..modelling.survey import Survey
from ..screening import HOLP, Combined
from ..screening.base import Screen
from .lattice import ShiftLattice, adjusted_pvalues


@dataclass(frozen=True, eq=False, repr=False)
class LayerScreening(Displayed):
    """The result of :func:`screen_layers`.

    Attributes
    ----------
    table : DataFrame
        Each layer's ``score`` and family-wise ``pvalue``, the best first.
    threshold : float
        The score that a layer must exceed.
    alpha : float
    """

    table: pd.DataFrame
    threshold: float
    alpha: float

    @property
    def selected(self) -> list[str]:
        """The layers that passed, for ``covariates.select``."""
        return self.table.index[self.table["pvalue"] <= self.alpha].tolist()

    def _heading(self) -> str:
        return f"{len(self.selected)} of {len(self.table)} layers pass"

    def _shown(self) -> pd.DataFrame:
        return self.table.head(10)


def screen_layers(
    scene: Survey,
    screen: Any = None,
    *,
    alpha: float = 0.05,
    n_shifts: int = 99,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> LayerScreening:
    """Score every layer, and compare it with the best score that shifted events reach.

    If the events ignore all layers, the chance that any passes is about `alpha`, however clumped
    they are. Shuffling the labels instead would pass many. Shifts are as in
    :func:`shift_test`, but wrap both ways; a categorical layer scores as its best class.

    Parameters
    ----------
    scene : SpatialScene
    screen : one-pass screen, optional
        By default ``screening.HOLP`` with a ridge of the number of rows. ``screening.NEL()`` also
        finds peaked responses.
    alpha : float
    n_shifts : int
        The screen is refitted for each.
    """
    sample = scene.draw(Sampling(seed=random_state))
    screen = HOLP(ridge=len(sample)) if screen is None else screen
    if not isinstance(screen, Screen) or isinstance(screen, Combined):
        raise ValueError(
            f"A threshold needs a screen's own scores, not ranks or a set; got {screen!r}."
        )
    # A reflection folds rows onto one another, which changes how a joint screen shrinks.
    lattice = ShiftLattice.of(scene, reflect=False)
    shifts = list(zip(*lattice.draw(n_shifts, random_state), strict=True))
    if not 1 / len(shifts) <= alpha < 1:
        raise ValueError(
            f"alpha must be from 1 / {len(shifts)} (see n_shifts) to below 1; got {alpha!r}."
        )
    starts = [columns.start for columns in scene.design.slices.values()]

    def scores_after(shift: tuple[int, int]) -> tuple[Array, int]:
        rows = lattice.moved(sample.coordinates, shift)
        y = sample.y[rows >= 0]
        if min(y.sum(), (1 - y).sum()) < 2:
            return np.zeros(len(starts)), 0
        return np.maximum.reduceat(
            clone(screen).fit(lattice.X[rows[rows >= 0]], y).scores_, starts
        ), int(y.sum())

    scores, counts = map(
        np.array, zip(*run_each(scores_after, shifts, n_jobs=n_jobs, label="Shifts"), strict=True)
    )
    if not counts[0]:
        raise ValueError("Screening needs at least 2 events in valid cells.")
    scores = scores[counts > 0]
    if counts.min() < 0.9 * counts[0]:
        scores = _at_observed_level(scores)
    largest = scores.max(axis=1)
    table = pd.DataFrame(
        {"score": scores[0], "pvalue": adjusted_pvalues(scores[0], largest)},
        pd.Index(scene.covariates.names, name="layer"),
    )
    threshold = np.sort(largest[1:])[-max(int(alpha * len(largest) + 1e-9), 1)]
    return LayerScreening(
        table.sort_values("score", ascending=False, kind="stable"), float(threshold), alpha
    )


def _at_observed_level(scores: Array) -> Array:
    """Scale each shift's scores to the observed median, which mostly idle layers set.

    It corrects for rows shifted off the domain, however a screen's scores depend on their number.
    """
    typical = np.median(scores, axis=1, keepdims=True)
    return (
        scores * (typical[0] / typical) if (np.isfinite(typical) & (typical > 0)).all() else scores
    )
