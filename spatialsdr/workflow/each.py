"""The same fit for every species, or other group, of a scene."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from .._messages import require_count, tell
from .._parallel import Attempts, run_each
from .._types import Array
from ..fit import held
from ..inference.community import COLUMNS, Community
from ..inference.evaluation import held_out_scores
from ..inference.lattice import require_shift_count
from ..inference.shift import N_SHIFTS, ShiftTester, shift_test
from ..inference.together import FEWEST_GROUPS, Together, condensing
from ..modelling.design import Design
from ..modelling.fit import Fit
from ..modelling.gradients import correlations
from ..modelling.survey import Setting, Survey, survey_of
from ..reduction.pipelines import require_estimator
from ..scene import SpatialScene
from ..spatial.sampling.events import Events


def fit_each(
    scene: Any,
    by: str,
    estimator: Any,
    *,
    min_events: int = 50,
    n_jobs: int | None = None,
    cell_size: float | None = None,
    given: str | Iterable[str] = (),
    n_shifts: int = N_SHIFTS,
    random_state: int = 0,
) -> Community:
    """Fit, score and test each group of points, such as each species.

    The groups share one sequence of dummies with their covariates, one chessboard and one set of
    shifts, and each gets the numbers that its own ``scene.subset`` would on that board, but for
    the test of ten or more groups together.
    A group that fails is listed with its reason, and stops nothing.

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
    cell_size, given, n_shifts
        As in `SpatialScene.folds` and `shift_test`. The fits use every layer.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> fit_each(sdr.datasets.load_gorillas(), "season", sdr.WPSVM()).table["n_events"].to_dict()
    {'dry': 275, 'rainy': 372}
    """
    scene = survey_of(scene)
    require_estimator(estimator)
    surveys = {group: scene.selected(rows) for group, rows in scene.groups(by).items()}
    counts = pd.Series([own.n_events for own in surveys.values()], list(surveys)).rename_axis(by)
    enough = (counts >= require_count("min_events", min_events, least=2)) & counts.index.notna()
    if not enough.any():
        raise ValueError(f"No {by!r} has min_events={min_events}; the largest has {counts.max()}.")
    if scene.setting.buffer is None:
        cell_size = scene.folds(cell_size).cell_size
    # Drawn once for the largest group; the others take the first of them.
    scene.background.sample(counts[enough].max(), "many", seed=random_state)
    scenes = {group: surveys[group] for group in counts.index[enough]}
    unfitted = [Fit.default(own, estimator, seed=random_state) for own in scenes.values()]
    require_shift_count(n_shifts)
    for note in scene.cleaning_notes:
        tell(note)
    setting_up, known = Attempts(), scene.design.layers_named(given)
    tester = setting_up(
        "shift test", lambda: ShiftTester(scene, n_shifts, random_state, given=known)
    )
    condenser = None if tester is None else condensing(tester)
    # Workers get the layers once, and of each group only what a fit needs.
    work = partial(
        _one_group,
        scene.setting,
        scene.design,
        estimator,
        random_state,
        cell_size,
        tester,
        condenser,
        setting_up.reasons,
    )
    tasks = [own.rows if scene.setting.one_per_cell else _bare(own.rows) for own in scenes.values()]
    results = run_each(work, tasks, n_jobs=n_jobs, label=f"Each {by}")

    fits, statistics = {}, {}
    for group, fit, (_, fitted, own) in zip(scenes, unfitted, results, strict=True):
        if fitted is not None:
            fit.fitted_elsewhere = fitted
            fits[group] = held(SpatialScene._of(fit.survey), fit)
        if own is not None:
            statistics[group] = own
    table = pd.DataFrame([row for row, *_ in results], counts.index[enough])
    table = table.reindex(columns=[*COLUMNS, *(name for name in table if name not in COLUMNS)])
    table["reason"], skipped = table["reason"].astype(object), counts[~enough].rename("n_events")
    if tester is None or condenser is None or not statistics:
        return Community(table, fits, skipped, np.nan, None, pd.DataFrame(), table[[]])
    together, tested = Together(list(statistics.values())), list(statistics)
    pvalue, borrowed = together.pvalues()
    pvalues = borrowed if len(tested) >= FEWEST_GROUPS else table["pvalue_alone"][tested]
    table.loc[tested, ["pvalue", "qvalue"]] = np.c_[pvalues, false_discovery_control(pvalues)]
    gradients, function = together.gradients(scene, tester, condenser)
    niches = [
        np.average(function(scene.design.encode(events.values)), 0, events.counts)
        for events in (own.events for own in scenes.values())
    ]
    niche_table = pd.DataFrame(niches, table.index, gradients.names)
    window = scene.design.encode(tester.lattice.values)
    by_layer, _ = correlations(scene.design, window, function(window))
    likeness = pd.DataFrame(by_layer, pd.Index(scene.design.classes, name="layer"), gradients.names)
    return Community(table, fits, skipped, pvalue, gradients, likeness, niche_table)


def _bare(rows: Events) -> Events:
    none = rows.take(np.arange(0), np.arange(0))
    return replace(none, xy=rows.xy, values=rows.values, counts=rows.counts)


def _one_group(
    setting: Setting,
    design: Design,
    estimator: Any,
    seed: int,
    cell_size: float | None,
    tester: ShiftTester | None,
    condenser: Array | None,
    reasons: list[str],
    rows: Events,
) -> tuple[dict[str, Any], Any, Array | None]:
    """A row of the table, the estimator and the statistics: a whole fit is costly to send back."""
    scene = Survey(rows, setting, design)
    fit = Fit.default(scene, estimator, seed=seed)
    # Any estimator may be passed in, and so any error may come out.
    attempt, row = Attempts(Exception), dict[str, Any](n_events=scene.n_events)
    if reduction := attempt("fit", lambda: fit.gradients):
        row |= {
            f"{name} {column}": value
            for (name, column), value in reduction.by_covariate(reduction.loadings)
            .unstack()
            .items()
        }
    board, condensed = scene.folds(cell_size), None
    scores = attempt("held-out score", lambda: held_out_scores({"": fit}, board, 1))
    if scores is not None:
        row |= scores.iloc[0][["auc", "auc_sd", "gain"]].to_dict()
    if tester and (shifted := attempt("shift test", lambda: tester.statistics(scene.events))):
        row["pvalue_alone"], condensed = tester.test(*shifted).pvalue, shifted[0] @ condenser
        if setting.buffer is not None:
            own = attempt(
                "shift test", lambda: shift_test(scene, given=tester.given, random_state=seed)
            )
            row["pvalue_alone"] = own.pvalue if own else np.nan
    return (
        row | {"reason": "; ".join([*attempt.reasons, *reasons]) or None},
        reduction and fit.learned.estimator,
        condensed,
    )
