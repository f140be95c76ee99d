"""The same fit and tests for every species, or other group, of a scene."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._messages import require_count, tell
from .._parallel import Attempts, run_each
from .._types import Array
from ..fit import held
from ..inference.baseline import Given
from ..inference.covariate_rows import CovariateRows
from ..inference.effects import effects_on
from ..inference.evaluation import held_out_scores
from ..inference.observed import Observed
from ..inference.shift_test import ALPHA, ShiftTester, shift_test
from ..inference.shifts import N_SHIFTS, BroadMaps, require_shift_count
from ..inference.together import FEWEST_GROUPS, Condenser, Together, qvalues
from ..modelling.design import Design
from ..modelling.fit import Fit
from ..modelling.gradients import correlations
from ..modelling.mapping import RowFunction, mapped_layers
from ..modelling.survey import Setting, Survey, survey_of
from ..reduction import PSVM, SIR
from ..reduction.pipelines import final_step
from ..scene import SpatialScene
from ..spatial.sampling.events import Events
from .community import Community

_SCORES = {False: ["auc", "auc_sd", "gain"], True: ["correlation", "correlation_sd", "explained"]}
_LEVEL = 1 - ALPHA


def fit_each(
    scene: Any,
    by: str,
    estimator: Any = None,
    *,
    mark: str | None = None,
    min_events: int = 50,
    n_jobs: int | None = None,
    cell_size: float | None = None,
    given: str | Iterable[str] | None = (),
    n_shifts: int = N_SHIFTS,
    random_state: int = 0,
) -> Community:
    """Test, measure and fit each group of points, such as each species.

    The groups share one sequence of dummies with their covariates, one chessboard and one set of
    shifts, and each gets the numbers that its own ``scene.subset`` would on that board, but for
    the test of ten or more groups together.
    A group that fails is listed with its reason, and stops nothing.

    Parameters
    ----------
    scene : SpatialScene
    by : str
        A column of the points.
    estimator : estimator or Pipeline, optional
        For each group's loadings and maps: by default SIR, which is quickest, or for a mark PSVM.
        The tests, the effects and the gradients do not depend on it.
    mark : str, optional
        A column of numbers to explain, as in `SpatialScene.fit`.
    min_events : int
        Smaller groups are skipped. With an outcome, a group needs so many rows of each kind.
    n_jobs : int, optional
        Processes; -1 takes every core. The numbers do not depend on it.
    cell_size, given, n_shifts
        As in `SpatialScene.folds` and `shift_test`. The fits and the effects use every layer.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> fit_each(sdr.datasets.load_gorillas(), "season").table["n_events"].to_dict()
    {'dry': 275, 'rainy': 372}
    """
    survey = survey_of(scene).of_mark(mark)
    if estimator is None:
        estimator = SIR() if survey.mark is None else PSVM()
    surveys, small = survey.grouped(by, require_count("min_events", min_events, least=2))
    if not surveys:
        largest = max(small.values())
        raise ValueError(f"No {by!r} has min_events={min_events}; the largest has {largest}.")
    fits = [Fit.default(own, estimator, seed=random_state) for own in surveys.values()]
    known, attempt = Given.of(survey, given), Attempts()
    known = replace(known, columns=tuple(name for name in known.columns if name != by))
    if survey.setting.buffer is None:
        cell_size = survey.folds(cell_size).cell_size
    # Drawn once for the largest group; the others take the first of them.
    survey.background.sample(
        max(own.n_events for own in surveys.values()), "many", seed=random_state
    )
    for note in [*survey.own_notes * (mark is not None), *survey.cleaning_notes]:
        tell(note)
    shifts = require_shift_count(n_shifts), random_state
    tester = attempt("shift test", lambda: ShiftTester(survey, *shifts, given=known))
    condenser, rows = None, None
    if tester is not None:
        condenser = Condenser.of(tester)
        rows = attempt("effects", lambda: CovariateRows(survey, list(survey.design.classes)))
    shared = survey.setting, survey.design, estimator, random_state, cell_size
    work = _Work(*shared, known, tester, condenser, rows)
    results = run_each(
        work, [work.task(own) for own in surveys.values()], n_jobs=n_jobs, label=f"Each {by}"
    )

    index = pd.Index(list(surveys), name=by)
    first = ["n_events", *_SCORES[survey.mark is not None], "pvalue_alone", "pvalue", "qvalue"]
    table = pd.DataFrame([own.row for own in results], index)
    table = table.reindex(columns=[*first, *(name for name in table if name not in first)])
    reasons = ["; ".join([*own.reasons, *attempt.reasons]) or None for own in results]
    table.insert(len(first), "reason", pd.Series(reasons, index, object))
    for fit, own in zip(fits, results, strict=True):
        fit.fitted_elsewhere = own.estimator
    settings = {
        "method": type(final_step(estimator)).__name__,
        "estimator": " ".join(repr(estimator).split()),
        "chessboard square": cell_size,
        "fewest events": min_events,
        "given": known.names,
        "shifts": tester and len(tester.shifts.signs) - 1,
        "seed": random_state,
    }
    community = Community(
        table,
        {
            group: held(SpatialScene._of(fit.survey), fit)
            for group, fit in zip(index, fits, strict=True)
            if fit.fitted_elsewhere is not None
        },
        pd.Series(small, dtype=int, name="n_events").rename_axis(by),
        _effects_table({g: own.effects for g, own in zip(index, results, strict=True)}, by),
        settings,
        attempt.reasons,
        survey,
    )
    tested = {
        g: own.statistics
        for g, own in zip(index, results, strict=True)
        if own.statistics is not None
    }
    return _with_joint_tests(community, tested, surveys, work) if tested else community


@dataclass
class _Result:
    """A whole fit is costly to send back, so only its `estimator` is."""

    row: dict[str, Any]
    reasons: list[str]
    estimator: Any = None
    statistics: Array | None = None
    effects: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Work:
    """Workers get this once, and of each group only its `task`."""

    setting: Setting
    design: Design
    estimator: Any
    seed: int
    cell_size: float | None
    given: Given
    tester: ShiftTester | None
    condenser: Condenser | None
    rows: CovariateRows | None

    def task(self, survey: Survey) -> Events:
        kept, none = survey.kept, survey.kept.take(np.arange(0), np.arange(0))
        columns = [*filter(None, [survey.response]), *self.given.columns]
        points = pd.DataFrame(kept.points[columns])
        return replace(kept, points=points, dropped=none.dropped, given=np.full(len(points), None))

    def __call__(self, kept: Events) -> _Result:
        survey = Survey(kept, replace(self.setting, one_per_cell=False), self.design)
        fit, tester, rows = (
            Fit.default(survey, self.estimator, seed=self.seed),
            self.tester,
            self.rows,
        )
        # Any estimator may be passed in, and so any error may come out.
        attempt = Attempts(Exception)
        result = _Result({"n_events": survey.n_events}, attempt.reasons)
        if own := attempt("fit", lambda: fit.gradients):
            loadings, result.estimator = (
                own.by_covariate(own.loadings).unstack(),
                fit.learned.estimator,
            )
            result.row |= {f"{name} {column}": it for (name, column), it in loadings.items()}
        scores = attempt(
            "held-out score", lambda: held_out_scores({"": fit}, survey.held_out(self.cell_size), 1)
        )
        if scores is not None:
            result.row |= scores.iloc[0][_SCORES[survey.mark is not None]].to_dict()
        if (
            tester
            and self.condenser
            and (evidence := attempt("shift test", lambda: tester.evidence(survey)))
        ):
            result.row["pvalue_alone"] = tester.pvalue(evidence)
            result.statistics = self.condenser(evidence.both)
            if self.setting.buffer is not None:
                test = attempt(
                    "shift test", lambda: shift_test(survey, given=self.given.names or None)
                )
                result.row["pvalue_alone"] = test.pvalue if test else np.nan
        if rows and (
            found := attempt(
                "effects", lambda: effects_on(rows, survey, self.given.columns, _LEVEL)
            )
        ):
            result.effects = found[0].table
        return result


def _effects_table(tables: dict[Any, pd.DataFrame | None], by: str) -> pd.DataFrame:
    if not (found := {group: own for group, own in tables.items() if own is not None}):
        return pd.DataFrame()
    table = pd.concat(found, names=[by])
    for scale in ("overall_", ""):
        pvalues = table[f"{scale}pvalue"]
        rates = pvalues.to_numpy(copy=True)
        rates[pvalues.notna()] = qvalues(pvalues.dropna().to_numpy())
        table.insert(table.columns.get_loc(f"{scale}pvalue") + 1, f"{scale}qvalue", rates)
    return table


def _with_joint_tests(
    community: Community, tested: dict[Any, Array], surveys: dict[Any, Survey], work: _Work
) -> Community:
    table, survey, groups, tester = community.table, community._survey, list(tested), work.tester
    assert tester and work.condenser
    together = Together(list(tested.values()), table["n_events"][groups].to_numpy())
    pvalue, pvalues = together.pvalues()
    if len(groups) < FEWEST_GROUPS:
        pvalues = table["pvalue_alone"][groups].fillna(1).to_numpy()
    table.loc[groups, ["pvalue", "qvalue"]] = np.c_[pvalues, qvalues(pvalues, together.weights)]
    function, strengths, chances = together.gradients(tester, work.condenser)
    if not (names := [f"gradient {number + 1}" for number in range(len(strengths))]):
        return replace(community, pvalue=pvalue)
    design, window = survey.design, survey.design.encode(tester.lattice.places.values)
    maps = BroadMaps(tester.shifts, (values := function(window)).T)
    places = np.array([_niche(surveys[group], function, maps, work) for group in groups])
    niches, lower, upper = (
        pd.DataFrame(own, groups, names).reindex(table.index) for own in places.swapaxes(0, 1)
    )
    return replace(
        community,
        pvalue=pvalue,
        gradients=mapped_layers(survey.domain, design, function, names),
        gradient_pvalues=pd.Series(chances, names),
        correlations=pd.DataFrame(
            correlations(design, window, values)[0], pd.Index(design.classes, name="layer"), names
        ),
        niches=niches,
        niche_lower=lower,
        niche_upper=upper,
        _strengths=strengths,
    )


def _niche(survey: Survey, function: RowFunction, maps: BroadMaps, work: _Work) -> Array:
    """A group's place on each gradient, and its limits. For a response, that is its slope."""
    observed = Observed.of(survey, maps.shifts.lattice, work.given.columns).merged()
    plain, events = observed.plain(), survey.events
    sums = maps.sums(observed.by_cell(plain.residuals)) / plain.weights.sum()
    reach = ndtri(1 - ALPHA / 2) * np.sqrt((sums[1:] ** 2).mean(axis=0))
    place = sums[0]
    if survey.response is None and survey.is_even:
        place = np.average(function(survey.design.encode(events.values)), 0, events.counts)
    return np.array([place, place - reach, place + reach])
