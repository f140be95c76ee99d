"""The recommended choices, made in order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from .._display import Displayed, Prose
from .._messages import require_count
from .._types import FilePath
from ..fit import SceneFit
from ..inference.attempts import Attempts
from ..inference.bootstrap import Bootstrap, bootstrap
from ..inference.diagnosis import Diagnosis, diagnose
from ..inference.dimension import Dimension, held_out_dimension
from ..inference.evaluation import held_out_scores, steadiest
from ..inference.importance import importance
from ..inference.layer_curves import LayerCurves, layer_curves
from ..inference.rates import Effects, effects
from ..inference.response import ResponseCurves, response_curves
from ..inference.shift import ShiftTest, shift_test
from ..inference.summary import ALPHA, Findings
from ..inference.terms import layer_names
from ..io.writers import write_bytes
from ..model import Model
from ..modelling.recipe import Recipe
from ..modelling.survey import require_scene
from ..reduction import DR, WPSVM, IndexModel, KernelWPSVM
from ..reduction.pipelines import final_step
from ..scene import SpatialScene
from ..screening import HOLP, NEL, Combined
from ..spatial.layers.covariates import Covariates
from .methods import methods_paragraph

# With more columns than the first, the second number of them is screened in before each fit.
_MOST_COLUMNS, _SCREENED = 60, 20
_MOST_CURVES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Displayed):
    """The result of `analyze`. A step that the scene did not allow is None.

    Attributes
    ----------
    fit : SceneFit
        Of the `method` chosen.
    method : str
    model : Model
        The fit's predictors, with the intensity and suitability of `map_fit`.
    map_fit : SceneFit
        KernelWPSVM's, unless an estimator was given or the `fit` predicts clearly better.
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
        Of the `fit`, for at most 12 layers: those that its predictors follow most closely.
    diagnosis : Diagnosis
        Of `map_fit`.
    importance : DataFrame
        Of the layers in the kernel fit, where that was chosen or predicts clearly better.
    notes : list of str
        Why any step was left out.
    settings : dict
    """

    fit: SceneFit
    method: str
    map_fit: SceneFit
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

    @cached_property
    def model(self) -> Model:
        if self.map_fit is self.fit:
            return self.fit.model
        own = self.map_fit.model
        return replace(own, reduction=self.fit.reduction, source=own.reduction)

    @property
    def reading(self) -> Findings:
        scores = None if self.comparison is None else self.comparison.loc[self.method]
        return Findings(
            self.fit,
            self.test,
            self.dimension,
            scores,
            self.curves,
            self.intervals,
            self.test_given,
            self.effects,
        )

    @property
    def findings(self) -> dict[str, str]:
        return self.reading.answers()

    @property
    def methods(self) -> Prose:
        """A paragraph for a paper, with the settings that were used and the citations."""
        return methods_paragraph(self)

    def summary(self) -> Prose:
        """The findings in plain words."""
        return self.reading.as_prose(self.notes)

    def intensity(self) -> Covariates:
        """The scene's expected events per unit area, from the `model`."""
        return self.model.intensity(self.fit.scene.domain)

    def suitability(self) -> Covariates:
        """The scene's suitability from 0 to 1, from the `model`."""
        return self.model.suitability(self.fit.scene.domain)

    def to_html(
        self, path: FilePath, *, title: str = "Sufficient predictors", overwrite: bool = False
    ) -> Path:
        """Write one self-contained page: findings, figures, tables, settings, seed and versions."""
        from .page import analysis_page

        page = analysis_page(self, self.reading, title)
        return write_bytes(page.encode(), path, overwrite=overwrite)

    def _heading(self) -> str:
        return f"{self.method} gives {', '.join(self.fit.names)}"

    def _shown(self) -> pd.DataFrame | None:
        return self.comparison

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.summary()._repr_html_()


def analyze(
    scene: SpatialScene,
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
        For the intervals and the response curves.
    cell_size : float, optional
        Of the chessboard.
    """
    require_scene(scene)
    require_count("n_resamples", n_resamples, least=10)
    attempt = Attempts()
    shared: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    board = scene.folds(cell_size, n_colors=4)
    on_board: dict[str, Any] = shared | {"cell_size": board.cell_size}

    def unfitted(
        step: Any, *, screened: bool = len(scene.design.columns) > _MOST_COLUMNS
    ) -> SceneFit:
        whole = (
            make_pipeline(Combined(_SCREENED, screens=[HOLP(), NEL()]), step) if screened else step
        )
        return SceneFit(scene, Recipe.default(whole, scene, seed=random_state))

    index = unfitted(IndexModel(1))
    test = attempt("Shift test", lambda: shift_test(scene, random_state=random_state))
    test_given, known = None, layer_names(scene.design, given)
    if known:
        test_given = attempt(
            "Test after the given layers",
            lambda: shift_test(scene, given=known, random_state=random_state),
        )
    ratios = attempt("Effects", lambda: effects(scene))
    dimension = attempt(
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
    method = "WPSVM"
    if estimator is not None:
        rivals[method := type(final_step(estimator)).__name__] = unfitted(estimator, screened=False)
    comparison = attempt("Comparison", lambda: held_out_scores(rivals, board, n_jobs))
    mapper = method
    if estimator is None and comparison is not None:
        method = steadiest({name: rivals[name] for name in ("IndexModel", "WPSVM", "DR")}, board)
        mapper = steadiest({name: rivals[name] for name in ("KernelWPSVM", method)}, board)
    fit = rivals[method].completed()
    resampling = shared | {"n_resamples": n_resamples}
    intervals = (
        attempt("Intervals", lambda: bootstrap(fit, **resampling)) if fit.is_linear else None
    )
    curves = attempt("Response curves", lambda: response_curves(fit, **resampling | on_board))
    closest = fit.correlations.abs().max(axis=1).nlargest(_MOST_CURVES).index
    by_layer = attempt("Layer curves", lambda: layer_curves(fit, closest, **shared))
    diagnosis = attempt("Diagnosis", lambda: diagnose(rivals[mapper], random_state=random_state))
    lead = 0 if comparison is None else comparison["auc"]["KernelWPSVM"] - comparison["auc"][method]
    weights = None
    if lead > 0.01 or not fit.is_linear:
        kernel = rivals["KernelWPSVM"] if fit.is_linear else fit
        weights = attempt("Importance", lambda: importance(kernel, **on_board))
    settings = {
        "estimator": " ".join(repr(fit.estimator).split()),
        "chosen": "by held-out AUC"
        if estimator is None and comparison is not None
        else "in advance",
        "intensity from": mapper,
        "dummies": int((fit.sample.y == 0).sum()),
        "chessboard square": board.cell_size,
        "resamples": n_resamples,
        "block size": curves and curves.block_size,
        "seed": random_state,
    }
    return Analysis(
        fit,
        method,
        rivals[mapper],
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
