"""Which of a scene's many layers pass a threshold from random shifts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._display import Drawn
from .._parallel import run_each
from .._types import Array
from ..modelling.sample import Sampling
from ..modelling.survey import Survey, survey_of
from ..screening import Combined
from ..screening.base import Screen
from .shift_test import ShiftTester, adjusted_pvalues
from .shifts import Shifts, require_shift_count


@dataclass(frozen=True, eq=False, repr=False)
class LayerScreening(Drawn):
    """The result of `screen_layers`.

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

    _figure = "scores"

    @property
    def selected(self) -> list[str]:
        """The layers that passed, for ``covariates.select``."""
        return self.table.index[self.table["pvalue"] <= self.alpha].tolist()

    def _heading(self) -> str:
        return f"{len(self.selected)} of {len(self.table)} layers pass"

    def _shown(self) -> pd.DataFrame:
        return self.table.head(10)


def screen_layers(
    scene: Any,
    screen: Any = None,
    *,
    alpha: float = 0.05,
    n_shifts: int | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> LayerScreening:
    """Score every layer, and compare it with the best score that shifted events reach.

    If the events ignore all layers, the chance that any passes is about `alpha`, however clumped
    they are. Shuffling the labels instead would pass many. A categorical layer scores as its best
    class.

    Parameters
    ----------
    scene : SpatialScene
    screen : one-pass screen, optional
        By default a layer's score is its statistic in `shift_test`, which sees trends and
        peaks. A screen, such as ``screening.HOLP()``, is refitted for each shift instead.
    alpha : float
    n_shifts : int, optional
        By default 999, or 99 with a screen.
    """
    scene = survey_of(scene)
    if n_shifts is None:
        n_shifts = 999 if screen is None else 99
    if not 1 / (require_shift_count(n_shifts) + 1) <= alpha < 1:
        raise ValueError(
            f"alpha must be from 1 / {n_shifts + 1} (see n_shifts) to below 1; got {alpha!r}."
        )
    if screen is None:
        tester = ShiftTester(scene, n_shifts, random_state)
        evidence = tester.evidence(scene)
        sizes = np.abs(evidence.both[evidence.kept] * tester.weights)
        observed, largest = np.zeros(len(scene.design.columns)), sizes.max(axis=1)
        np.maximum.at(observed, tester.tested.terms.owners, sizes[0])
    else:
        scores = _refitted(scene, screen, n_shifts, random_state, n_jobs)
        observed, largest = scores[0], scores.max(axis=1)
    starts = [columns.start for columns in scene.design.slices.values()]
    observed = np.maximum.reduceat(observed, starts)
    table = pd.DataFrame(
        {"score": observed, "pvalue": adjusted_pvalues(observed, largest)},
        pd.Index(scene.covariates.names, name="layer"),
    )
    threshold = np.sort(largest[1:])[-max(int(alpha * len(largest) + 1e-9), 1)]
    return LayerScreening(
        table.sort_values("score", ascending=False, kind="stable"), float(threshold), alpha
    )


def _refitted(scene: Survey, screen: Any, n_shifts: int, seed: int, n_jobs: int | None) -> Array:
    """A screen's (shifts, columns) scores, with no shift first."""
    if not isinstance(screen, Screen) or isinstance(screen, Combined):
        raise ValueError(
            f"A threshold needs a screen's own scores, not ranks or a set; got {screen!r}."
        )
    sample, moves = scene.draw(Sampling(seed=seed)), Shifts.of(scene, n_shifts, seed)
    lattice = moves.lattice
    X = scene.encode(lattice.places.values)
    # These wrap both ways: a reflection folds rows together, and a joint screen would shrink more.
    places = zip(moves.places, moves.tori, strict=True)
    shifts = np.transpose([np.unravel_index(own, torus.shape) for own, torus in places], (2, 0, 1))

    def scores_after(shift: Array) -> tuple[Array, int]:
        rows = lattice.cells_at(sample.coordinates, shift)
        y = sample.y[rows >= 0]
        if min(y.sum(), (1 - y).sum()) < 2:
            return np.zeros(X.shape[1]), 0
        return clone(screen).fit(X[rows[rows >= 0]], y).scores_, int(y.sum())

    results = run_each(scores_after, list(shifts), n_jobs=n_jobs, label="Shifts")
    scores, counts = map(np.array, zip(*results, strict=True))
    if not counts[0]:
        raise ValueError("Screening needs at least 2 events in valid cells.")
    scores = scores[counts > 0]
    return _at_observed_level(scores) if counts.min() < 0.9 * counts[0] else scores


def _at_observed_level(scores: Array) -> Array:
    """Scale each shift's scores to the observed median, which mostly idle layers set.

    It corrects for rows shifted off the domain, however a screen's scores depend on their number.
    """
    typical = np.median(scores, axis=1, keepdims=True)
    return (
        scores * (typical[0] / typical) if (np.isfinite(typical) & (typical > 0)).all() else scores
    )
