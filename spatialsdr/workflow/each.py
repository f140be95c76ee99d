"""The same fit for every species, or other group, of a scene."""

from functools import partial
from typing import Any

import pandas as pd
from scipy.stats import false_discovery_control

from .._messages import require_count, tell
from .._parallel import run_each
from ..fit import SceneFit
from ..inference.attempts import Attempts
from ..inference.community import COLUMNS, Community
from ..inference.evaluation import held_out_scores
from ..inference.lattice import FEWEST_SHIFTS, require_shift_count
from ..inference.shift import ShiftTester
from ..modelling.recipe import Recipe
from ..reduction.pipelines import require_estimator
from ..scene import SpatialScene


def fit_each(
    scene: SpatialScene,
    by: str,
    estimator: Any,
    *,
    min_events: int = 50,
    n_jobs: int | None = None,
    cell_size: float | None = None,
    n_shifts: int = 999,
    random_state: int = 0,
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
    # Drawn once for the largest group; the others take the first of them.
    most = scene.background.generous_count(counts[enough].max())
    scene.background.draw(0, most, "halton", random_state)
    scenes = {group: scene.with_events(groups[group]) for group in counts.index[enough]}
    recipes = (Recipe.default(estimator, own, seed=random_state) for own in scenes.values())
    unfitted = list(map(SceneFit, scenes.values(), recipes))
    require_shift_count(n_shifts)
    for note in scene.cleaning.notes:
        tell(note)
    # Where the scene allows no test, each group finds that out and gives the reason.
    tester = Attempts()("shift test", lambda: ShiftTester(scene, n_shifts, random_state))
    work = partial(_one_group, cell_size, tester)
    rows, fits = [], dict[Any, Any]()
    results = run_each(work, unfitted, n_jobs=n_jobs, label=f"Each {by}")
    for group, fit, (row, reduction) in zip(scenes, unfitted, results, strict=True):
        rows.append(row)
        if reduction is not None:
            fit.reduction, fit.estimator = reduction, reduction.estimator
            fits[group] = fit
    table = pd.DataFrame(rows, counts.index[enough])
    table = table.reindex(columns=[*COLUMNS, *(name for name in table if name not in COLUMNS)])
    tested = table["pvalue"].dropna()
    table["reason"] = table["reason"].astype(object)
    table["qvalue"] = pd.Series(false_discovery_control(tested), tested.index)
    return Community(table, fits, counts[~enough].rename("n_events"))


def _one_group(
    cell_size: float, tester: ShiftTester | None, unfitted: SceneFit
) -> tuple[dict[str, Any], Any]:
    """A row of the table, and the reduction: a whole fit would be costly to send back or keep."""
    scene, fit = unfitted.survey, SceneFit(unfitted.survey, unfitted.recipe)
    # Any estimator may be passed in, and so any error may come out.
    attempt, row = Attempts(Exception), dict[str, Any](n_events=scene.n_events)
    if reduction := attempt("fit", lambda: fit.reduction):
        row |= {
            f"{name} {column}": value for (name, column), value in fit.loadings.unstack().items()
        }
    scores = attempt(
        "held-out score", lambda: held_out_scores({"": fit}, scene.folds(cell_size), 1)
    )
    if scores is not None:
        row |= scores.iloc[0][["auc", "auc_sd", "gain"]].to_dict()
    xy = scene.events.expanded_xy
    if test := attempt(
        "shift test", lambda: (tester or ShiftTester(scene, FEWEST_SHIFTS, 0)).test(xy)
    ):
        row["pvalue"] = test.pvalue
    return row | {"reason": "; ".join(attempt.reasons) or None}, reduction
