"""The recommended choices, made in order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from .._display import Prose
from .._messages import require_count
from .._parallel import Attempts
from .._types import FilePath
from ..fit import Fitted, SceneFit, completed, held
from ..inference.bootstrap import Bootstrap, bootstrap
from ..inference.curves import LayerCurves, ResponseCurves, layer_curves, response_curves
from ..inference.diagnosis import Diagnosis, diagnose
from ..inference.dimension import Dimension, held_out_dimension
from ..inference.effects import Effects, effects
from ..inference.evaluation import held_out_scores, importance, steadiest
from ..inference.shift import ALPHA, ShiftTest, shift_test
from ..io.writers import write_bytes
from ..modelling.fit import Fit
from ..modelling.model import Core
from ..modelling.survey import survey_of
from ..reduction import DR, WPSVM, IndexModel, KernelWPSVM
from ..reduction.links.smooth import Link
from ..reduction.pipelines import final_step
from ..report.methods import methods_paragraph
from ..report.summary import Findings
from ..scene import SpatialScene
from ..screening import HOLP, NEL, Combined

# With more columns than the first, the second number of them is screened in before each fit.
_MOST_COLUMNS, _SCREENED = 60, 20
_MOST_CURVES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Fitted):
    """The result of `analyze`. A step that the scene did not allow is None.

    Its predictors are those of the `fit`. Whatever else it maps, scores or saves comes from
    `map_fit`.

    Attributes
    ----------
    fit : SceneFit
        The gradients, by the `method` chosen.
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
        return methods_paragraph(self)

    def summary(self) -> Prose:
        """The findings in plain words."""
        return self._reading.as_prose(self.notes)

    def to_html(
        self, path: FilePath, *, title: str = "Sufficient predictors", overwrite: bool = False
    ) -> Path:
        """Write one self-contained page: findings, figures, tables, settings, seed and versions."""
        from ..report.page import analysis_page

        page = analysis_page(self, self._reading, title)
        return write_bytes(page.encode(), path, overwrite=overwrite)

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
        return Findings(
            self.fit._fit,
            self.test,
            self.dimension,
            scores,
            self.curves,
            self.intervals,
            self.test_given,
            self.effects,
        )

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
    given: str | Iterable[str] = (),
    n_components: int | None = None,
    n_resamples: int = 50,
    cell_size: float | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Analysis:
    """Test for habitat, choose the dimension and the estimator, and put intervals on the fit.

    IndexModel, WPSVM, DR and KernelWPSVM are compared on a four-colour chessboard. A linear one is
    fitted, since its loadings can be read: IndexModel, unless another's held-out AUC is clearly
    better. Past 60 covariates each is preceded by a screen for trends and peaks that keeps 20.

    Parameters
    ----------
    scene : SpatialScene
    estimator : optional
        Fit this one as it is, whatever the comparison says.
    given : names
        Also test the other layers after allowing for these.
    n_components : int, optional
        By default what `select_dimension` finds, and at least 1.
    n_resamples : int
        For the intervals.
    cell_size : float, optional
        Of the chessboard.
    """
    survey = survey_of(scene)
    scene = scene if isinstance(scene, SpatialScene) else scene.scene
    require_count("n_resamples", n_resamples, least=10)
    attempt = Attempts()
    shared: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    board = survey.folds(cell_size) if cell_size else attempt("Folds", survey.folds)
    on_board: dict[str, Any] = shared | {"cell_size": board and board.cell_size}

    def unfitted(step: Any, screened: bool = len(survey.design.columns) > _MOST_COLUMNS) -> Fit:
        if screened:
            step = make_pipeline(Combined(_SCREENED, screens=[HOLP(), NEL()]), step)
        return Fit.default(survey, step, seed=random_state)

    index = unfitted(IndexModel(1))
    test = attempt("Shift test", lambda: shift_test(survey, random_state=random_state))
    test_given, known = None, survey.design.layers_named(given)
    if known:
        test_given = attempt(
            "Test after the given layers",
            lambda: shift_test(survey, given=known, random_state=random_state),
        )
    ratios = attempt("Effects", lambda: effects(survey))
    dimension = board and attempt(
        "Dimension", lambda: held_out_dimension(index, board, ALPHA if test else 1, n_jobs)
    )
    found = max(dimension.n_components, 1) if dimension else 1
    count = found if n_components is None else require_count("n_components", n_components)
    rivals = {
        "IndexModel": index.with_components(count),
        "WPSVM": unfitted(WPSVM(count)),
        "DR": unfitted(DR(count)),
        "KernelWPSVM": unfitted(KernelWPSVM(count, random_state=random_state)),
    }
    method, mapper = "IndexModel", "KernelWPSVM"
    if estimator is not None:
        mapper = method = type(final_step(estimator)).__name__
        rivals[method] = unfitted(estimator, screened=False)
    comparison = board and attempt("Comparison", lambda: held_out_scores(rivals, board, n_jobs))
    if board and estimator is None and comparison is not None:
        method = steadiest({name: rivals[name] for name in ("IndexModel", "WPSVM", "DR")}, board)
        mapper = steadiest({name: rivals[name] for name in ("KernelWPSVM", method)}, board)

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
    diagnosis = attempt("Diagnosis", lambda: diagnose(mapping, random_state=random_state))
    settings = {
        "estimator": " ".join(repr(fit.estimator).split()),
        "chosen": "by held-out AUC"
        if estimator is None and comparison is not None
        else "in advance",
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
        test,
        test_given,
        ratios,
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
