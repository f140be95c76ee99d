"""The same fit for every species, or other group, of a scene."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from .._display import Displayed
from .._messages import require_count
from .._parallel import run_each
from ..fit import SceneFit
from ..reduction import subspace_distance
from ..reduction.pipelines import require_estimator
from ..scene import SpatialScene
from ..spatial.shifts import FEWEST_SHIFTS, require_shift_count
from .attempts import Attempts
from .evaluation import evaluate
from .shift import ShiftTester

_COLUMNS = ["n_events", "auc", "auc_sd", "gain", "pvalue", "qvalue", "reason"]


@dataclass(frozen=True, eq=False, repr=False)
class Community(Displayed):
    """The result of :func:`fit_each`.

    Attributes
    ----------
    table : DataFrame
        A row for each group: ``n_events``; held-out ``auc``, ``auc_sd`` and ``gain``; the shift
        test's ``pvalue`` and its false-discovery ``qvalue`` (Benjamini-Hochberg); the ``reason``
        for any gap in the row; and the loadings, as ``SP1 elevation`` and so on.
    fits : {group: SceneFit}
    skipped : Series
        The number of events in each group that was too small, and in rows without a group.
    """

    table: pd.DataFrame
    fits: dict[Any, SceneFit]
    skipped: pd.Series

    @property
    def overview(self) -> pd.DataFrame:
        """The table without the loadings."""
        return self.table[_COLUMNS].fillna({"reason": ""})

    def loadings(self, predictor: str = "SP1") -> pd.DataFrame:
        """One predictor's standardised loadings, groups x covariates."""
        columns = [name for name in self.table if name.startswith(f"{predictor} ")]
        return self.table[columns].dropna().rename(columns=lambda name: name.split(" ", 1)[1])

    @cached_property
    def distances(self) -> pd.DataFrame:
        """:func:`subspace_distance` between the groups' standardised loadings: 0 alike, 1 apart."""
        loadings = [fit.loadings.to_numpy() for fit in self.fits.values()]
        matrix = np.zeros((len(loadings), len(loadings)))
        for i, j in combinations(range(len(loadings)), 2):
            matrix[i, j] = matrix[j, i] = subspace_distance(loadings[i], loadings[j])
        names = pd.Index(list(self.fits), name=self.table.index.name)
        return pd.DataFrame(matrix, names, names)

    def _heading(self) -> str:
        return f"{len(self.fits)} fitted, {len(self.skipped)} skipped"

    def _shown(self) -> pd.DataFrame:
        return self.overview


def fit_each(
    scene: SpatialScene,
    by: str,
    estimator: Any,
    *,
    min_events: int = 50,
    n_jobs: int | None = None,
    cell_size: float | None = None,
    n_shifts: int = 999,
) -> Community:
    """Fit, score and test each group of points, such as each species.

    The groups share one sequence of dummies with their covariates, one chessboard and one set of
    shifts, and each gets the numbers that its own ``scene.subset`` would on that board. A group
    that fails is listed with its reason, and stops nothing.

    Parameters
    ----------
    scene : SpatialScene
    by : str
        A column of the points.
    estimator : estimator or Pipeline
    min_events : int
        Smaller groups are skipped.
    n_jobs : int, optional
        Processes; -1 takes every core. The numbers do not depend on it.
    cell_size, n_shifts
        As in :meth:`SpatialScene.folds` and :func:`shift_test`.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> fit_each(sdr.datasets.load_gorillas(), "season", sdr.WPSVM()).table["n_events"].to_dict()
    {'dry': 275, 'rainy': 372}
    """
    require_estimator(estimator)
    groups = scene.events.grouped(by)
    counts = pd.Series(
        [events.counts.sum() for events in groups.values()], list(groups)
    ).rename_axis(by)
    enough = (counts >= require_count("min_events", min_events, least=2)) & counts.index.notna()
    if not enough.any():
        raise ValueError(f"No {by!r} has min_events={min_events}; the largest has {counts.max()}.")
    cell_size = scene.folds(cell_size).cell_size
    shared = scene.with_dummy_pool(counts[enough].max())
    scenes = {group: shared.with_events(groups[group]) for group in counts.index[enough]}
    require_shift_count(n_shifts)
    # Where the scene allows no test, each group finds that out and gives the reason.
    tester = Attempts()("shift test", lambda: ShiftTester(scene, n_shifts, 0))
    work = partial(_one_group, estimator, cell_size, tester)
    rows, fits = [], {}
    results = run_each(work, list(scenes.values()), n_jobs=n_jobs, label=f"Each {by}")
    for (group, own), (row, fitted) in zip(scenes.items(), results, strict=True):
        rows.append(row)
        if fitted is not None:
            fits[group] = SceneFit(own, own.default_sample(estimator), fitted)
    table = pd.DataFrame(rows, counts.index[enough])
    table = table.reindex(columns=[*_COLUMNS, *(name for name in table if name not in _COLUMNS)])
    tested = table["pvalue"].dropna()
    table["reason"] = table["reason"].astype(object)
    table["qvalue"] = pd.Series(false_discovery_control(tested), tested.index)
    return Community(table, fits, counts[~enough].rename("n_events"))


def _one_group(
    estimator: Any, cell_size: float, tester: ShiftTester | None, scene: SpatialScene
) -> tuple[dict[str, Any], Any]:
    """A row of the table, and the fitted estimator: a whole fit would be costly to send back."""
    # Any estimator may be passed in, and so any error may come out.
    attempt, row = Attempts(Exception), dict[str, Any](n_events=scene.n_events)
    if fit := attempt("fit", lambda: scene.fit(estimator)):
        row |= {
            f"{name} {column}": value for (name, column), value in fit.loadings.unstack().items()
        }
    scores = attempt(
        "held-out score", lambda: evaluate(scene, {"": estimator}, cell_size=cell_size, n_jobs=1)
    )
    if scores is not None:
        row |= scores.iloc[0][["auc", "auc_sd", "gain"]].to_dict()
    xy = scene.events.expanded_xy
    if test := attempt(
        "shift test", lambda: (tester or ShiftTester(scene, FEWEST_SHIFTS, 0)).test(xy)
    ):
        row["pvalue"] = test.pvalue
    return row | {"reason": "; ".join(attempt.reasons) or None}, fit and fit.estimator
