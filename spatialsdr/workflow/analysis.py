"""The recommended choices, made in order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from .._display import Prose
from .._messages import require_count
from .._parallel import Attempts
from ..fit import Fitted, SceneFit, completed, held
from ..inference.bootstrap import Bootstrap, bootstrap
from ..inference.curves import LayerCurves, ResponseCurves, layer_curves, response_curves
from ..inference.diagnosis import Diagnosis, diagnose
from ..inference.dimension import Dimension
from ..inference.effects import Effects
from ..inference.evaluation import held_out_scores, importance, steadiest
from ..inference.shift_test import ShiftTest
from ..modelling.fit import Fit
from ..modelling.model import Core
from ..modelling.survey import survey_of
from ..reduction import DR, PSVM, WPSVM, IndexModel, KernelWPSVM
from ..reduction.links.smooth import Link
from ..reduction.pipelines import final_step
from ..report import Reported
from ..report.checks import MOST_COLUMNS, SCREENED, Evidence
from ..report.findings import Findings
from ..report.methods import analysis_methods
from ..scene import SpatialScene
from ..screening import HOLP, NEL, Combined

_MOST_CURVES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Reported, Fitted):
    """The result of `analyze`. A step that the scene did not allow is None.

    Its predictors are those of the `fit`. Whatever else it maps, scores or saves comes from
    `map_fit`.

    Attributes
    ----------
    fit : SceneFit
        The gradients, by the estimator named in `method`.
    method : str
    map_fit : SceneFit
        KernelWPSVM's, unless an estimator was given or the `fit` predicts clearly better.
    share : float
        How much of the variance of the map's log intensity the gradients carry.
    test, test_given : ShiftTest
        Of all layers; and of the others, after any that were `given`.
    effects : Effects
    dimension : Dimension
    comparison : DataFrame
        From `evaluate`.
    intervals : Bootstrap
        For a linear fit.
    curves : ResponseCurves
    layer_curves : LayerCurves
        For at most 12 layers: the most important.
    diagnosis : Diagnosis
    importance : DataFrame
    notes : list of str
        Why any step was left out.
    settings : dict
    """

    fit: SceneFit
    method: str
    map_fit: SceneFit
    share: float
    test: ShiftTest | None
    test_given: ShiftTest | None
    effects: Effects | None
    dimension: Dimension | None
    comparison: pd.DataFrame | None
    intervals: Bootstrap | None
    curves: ResponseCurves | None
    layer_curves: LayerCurves | None
    diagnosis: Diagnosis | None
    importance: pd.DataFrame | None
    notes: list[str]
    settings: dict[str, Any]

    _page = "analysis_page"

    def __post_init__(self) -> None:
        vars(self).update(
            _scene=self.fit.scene, _fit=self.map_fit._fit, _gradient_fit=self.fit._fit
        )

    @property
    def findings(self) -> dict[str, str]:
        """Each question of the summary, with its answer."""
        return self._reading.answers()

    @property
    def methods(self) -> Prose:
        """A paragraph for a paper, with the settings that were used and the citations."""
        return analysis_methods(self)

    @cached_property
    def _core(self) -> Core:
        return replace(self._fit.core, gradients=self.fit._gradients)

    @cached_property
    def _refitted_core(self) -> Core:
        return replace(self._fit.refitted_core, gradients=self.fit._gradients)

    @property
    def _reading(self) -> Findings:
        mapper = self._core.surface.method
        scores = None if self.comparison is None else self.comparison.loc[mapper]
        checks = self.test, self.test_given, self.effects, self.dimension, scores, self.curves
        return Findings(self.fit._fit, *checks, None if self.map_fit is self.fit else self.share)

    def _heading(self) -> str:
        return self._core.heading

    def _shown(self) -> pd.DataFrame | None:
        return self.comparison

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.summary()._repr_html_()


def analyze(
    scene: Any,
    estimator: Any = None,
    *,
    mark: str | None = None,
    given: str | Iterable[str] | None = (),
    n_components: int | None = None,
    n_resamples: int = 50,
    cell_size: float | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Analysis:
    """Test for habitat, measure each layer's effect, find the gradients, and map, with intervals.

    The gradients are IndexModel's, and the maps KernelWPSVM's unless IndexModel's held-out AUC is
    clearly better. WPSVM and DR are scored beside them on a four-colour chessboard. Past 60
    covariates each is preceded by a screen for trends and peaks that keeps 20.

    Parameters
    ----------
    scene : SpatialScene
    estimator : optional
        Fit this one as it is, whatever the comparison says.
    mark : str, optional
        A column of numbers to explain, with PSVM, in place of where the events are.
    given : names
        Also test the other layers after allowing for these layers. Columns of the points are
        allowed for in every test and effect, as in `shift_test`, but not in the maps.
    n_components : int, optional
        By default what `select_dimension` finds, and at least 1.
    n_resamples : int
        For the intervals.
    cell_size : float, optional
        Of the chessboard.
    random_state : int
        For the dummies, landmarks and resamples. The tests and the effects need none.
    """
    survey = survey_of(scene).of_mark(mark)
    scene = scene if isinstance(scene, SpatialScene) else scene.scene
    require_count("n_resamples", n_resamples, least=10)
    attempt, is_mark = Attempts(), survey.mark is not None
    shared: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    board = survey.held_out(cell_size) if cell_size else attempt("Folds", survey.held_out)
    on_board: dict[str, Any] = shared | {"cell_size": cell_size}

    def unfitted(step: Any, screened: bool = len(survey.design.columns) > MOST_COLUMNS) -> Fit:
        if screened and not is_mark:
            step = make_pipeline(Combined(SCREENED, screens=[HOLP(), NEL()]), step)
        return Fit.default(survey, step, seed=random_state)

    own = Evidence.of(survey, given, attempt)
    first = unfitted(PSVM(1) if is_mark else IndexModel(1))
    dimension = own.dimension(first, board, attempt, n_jobs)
    found = max(dimension.n_components, 1) if dimension else 1
    count = found if n_components is None else require_count("n_components", n_components)
    rivals = {type(final_step(first.recipe.estimator)).__name__: first.with_components(count)}
    if not is_mark:
        others = WPSVM(count), DR(count), KernelWPSVM(count, random_state=random_state)
        rivals |= {type(other).__name__: unfitted(other) for other in others}
    method, mapper = next(iter(rivals)), list(rivals)[-1]
    if estimator is not None:
        mapper = method = type(final_step(estimator)).__name__
        rivals[method] = unfitted(estimator, screened=False)
    comparison = board and attempt("Comparison", lambda: held_out_scores(rivals, board, n_jobs))
    if board and estimator is None and comparison is not None:
        mapper = steadiest({name: rivals[name] for name in (mapper, method)}, board)

    fit = completed(scene, rivals[method])
    mapping = fit if mapper == method else held(scene, rivals[mapper])
    intervals = None
    if fit.is_linear:
        intervals = attempt("Intervals", lambda: bootstrap(fit, n_resamples=n_resamples, **shared))
    curves = board and attempt("Response curves", lambda: response_curves(fit, **on_board))
    weights = board and attempt("Importance", lambda: importance(mapping, n_repeats=2, **on_board))
    telling = mapping.correlations["SP1"].abs() if weights is None else weights.iloc[:, 0]
    closest = telling.nlargest(_MOST_CURVES).index
    by_layer = attempt("Layer curves", lambda: layer_curves(mapping, closest, **shared))
    diagnosis = None
    if not is_mark:
        diagnosis = attempt("Diagnosis", lambda: diagnose(mapping, random_state=random_state))
    settings = {
        "estimator": " ".join(repr(fit.estimator).split()),
        "intensity from": mapper,
        "dummies": int(fit.sample.is_dummy.sum()),
        "chessboard square": board and board.cell_size,
        "resamples": n_resamples,
        "block size": curves and curves.block_size,
        "seed": random_state,
    }
    return Analysis(
        fit,
        method,
        mapping,
        _carried_share(rivals[method], rivals[mapper]),
        own.test,
        own.test_given,
        own.effects,
        dimension,
        comparison,
        intervals,
        curves,
        by_layer,
        diagnosis,
        weights,
        attempt.reasons,
        settings,
    )


def _carried_share(gradients: Fit, mapping: Fit) -> float:
    """How closely a smooth function of the gradients follows the map's log intensity."""
    if gradients is mapping:
        return 1.0
    X = mapping.survey.encode(mapping.survey.typical.values)
    along, mapped = gradients.learned.predictors(X), mapping.learned(X)
    return float(1 - (mapped - Link.of_marks(along, mapped)(along)).var() / (mapped.var() or 1))
