"""An estimator fitted to a scene: its loadings, its maps and its files."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from ._display import Prose
from ._messages import tell
from ._types import Array, FilePath
from .io.gis_tables import sample_table, scene_tables
from .io.writers import write_geopackage
from .model import Described, Model, Predicting
from .modelling.fit import Fit
from .modelling.gradients import Gradients
from .modelling.model import OMISSION, Core
from .modelling.sample import Sample
from .modelling.survey import Survey
from .spatial.domain import Domain


class Fitted(Predicting):
    """What a fit and an analysis share: a scene, and a fit to it that maps."""

    _scene: Any
    _fit: Fit

    @property
    def scene(self) -> Any:
        """The `SpatialScene` that was fitted."""
        return self._scene

    @cached_property
    def model(self) -> Model:
        """What has been learned, without the scene."""
        return Model(self._refitted_core)

    def score(
        self,
        points: Any,
        absences: Any = None,
        *,
        omission: float | str = OMISSION,
        count: str | None = "auto",
        all_rows: bool = False,
    ) -> pd.Series:
        """Score the model on independent records within the scene's window.

        Parameters
        ----------
        points, absences : whatever `read_points` takes
            Where the species was found and, optionally, where it was sought in vain. A warning
            counts the rows that cannot be used, by reason. For a scene from tables, they are
            tables of the layers' values too. For an outcome, one table with its column will do.
        omission : float or "tss"
            Sets the `threshold`. Without an outcome, "tss" takes the one that is best for these
            records and absences, which flatters ``tss`` a little.
        count, all_rows
            For `points`, as in `SpatialScene`.

        Returns
        -------
        Series
            ``auc`` against the absences, or else an even sample of the window; ``boyce`` against
            that sample; ``omission``, the share of the ``records`` below the ``threshold``; and
            ``specificity``, the share of any ``absences`` below it, with ``tss``, the true skill
            statistic. An outcome also gets ``brier``, the mean squared error of its probability.
        """
        from .inference.independent import score_records

        return score_records(
            self._fit, points, absences, omission=omission, count=count, all_rows=all_rows
        )

    @property
    def _survey(self) -> Survey:
        return self._fit.survey

    @property
    def _core(self) -> Core:
        return self._fit.core

    @property
    def _refitted_core(self) -> Core:
        return self._fit.refitted_core

    @property
    def _domain(self) -> Domain:
        return self._survey.domain


class SceneFit(Fitted, Described):
    """The result of `SpatialScene.fit`.

    Its maps are of the scene, or of other `covariates` such as a future climate, as in `Model`.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> fit = sdr.datasets.load_bei().fit(sdr.SIR())
    >>> fit.loadings.round(1)["SP1"].to_dict()
    {'elevation': 0.5, 'slope': 1.1}
    """

    def __init__(self, scene: Any, fit: Fit) -> None:
        self._scene, self._fit, self._gradient_fit = scene, fit, fit

    @property
    def estimator(self) -> Any:
        """The fitted copy."""
        return self._fit.learned.estimator

    @property
    def sample(self) -> Sample:
        """The events and dummies that the estimator saw."""
        return self._fit.sample

    @property
    def scores(self) -> Array:
        """The predictors at each row of the sample."""
        return self._fit.scores

    def plot(self) -> Any:
        """Draw a map of each predictor, with the events on top."""
        from . import plot

        return plot.predictor_maps(self)

    def explore(self, *, tiles: str | None = "OpenStreetMap") -> Any:
        """An interactive folium map of the predictors and events; needs the explore extra.

        The browser fetches Leaflet, and the base map of the area unless `tiles` is None.
        """
        from .plot.interactive import explore

        return explore(self._fit, tiles)

    def summary(self, *, given: str | Iterable[str] | None = ()) -> Prose:
        """Does habitat matter, which layers, how many gradients, and how well do they predict?

        This runs the shift test, with anything `given`, the effects and held-out refits.
        """
        from .report.checks import summarize

        return summarize(self._fit, given)

    def to_geodataframe(self, *, cell_size: float | None = None) -> gpd.GeoDataFrame:
        """The sample's rows: ``event`` (1 or 0), chessboard ``fold``, predictors and covariates."""
        predictors = pd.DataFrame(self.scores, columns=self.names, copy=True)
        return sample_table(self.sample, predictors, self._scene.folds(cell_size))

    def to_geopackage(
        self, path: FilePath, *, cell_size: float | None = None, overwrite: bool = False
    ) -> Path:
        """Write the layers ``points``, ``dummies``, ``folds``, ``window`` and any ``dropped``.

        Points keep their own columns, and gain their input ``row``, fold and predictors.
        """
        events, board = self._survey.kept, self._scene.folds(cell_size)
        at_events = self._gradients.predictors(self._survey.encode(events.values))
        predictors = pd.DataFrame(at_events, columns=self.names)
        tables = scene_tables(events, predictors, board, self._domain)
        if len(dummies := self.to_geodataframe(cell_size=cell_size).query("event == 0")):
            tables["dummies"] = dummies
        return write_geopackage(tables, path, overwrite=overwrite)

    @property
    def _gradients(self) -> Gradients:
        return self._fit.gradients

    def _maps(self, kinds: Any, layers: Any, window: Any, *options: Any) -> Any:
        if kinds == ["predictors"] and layers is None and window is None:
            return self._fit.predictor_maps()
        return super()._maps(kinds, layers, window, *options)

    def _heading(self) -> str:
        return f"{self.estimator!r} gives {', '.join(self.names)}"


class MarkFit(SceneFit):
    """The result of ``scene.fit(PSVM(), mark=...)``.

    It compares events with one another, so it has no dummies. It maps the `expected` mark.
    """

    @property
    def mark(self) -> str:
        """The name of the column that is explained."""
        return str(self._survey.mark)

    @property
    def marks(self) -> Array:
        """Its value at each row of the sample."""
        return self.sample.y

    @property
    def notes(self) -> list[str]:
        """What was dropped, changed or assumed about the data."""
        return self._survey.notes

    @property
    def pvalue(self) -> float:
        """For the hypothesis that the mark, however patchy, ignores the layers."""
        from .inference.shift_test import shift_test

        return shift_test(self).pvalue

    def evaluate(self, *, cell_size: float | None = None, n_colors: int = 4) -> pd.Series:
        """Score refits on the squares of `SpatialScene.folds` that they have not seen.

        ``correlation`` is the rank correlation of predicted and measured marks, and ``explained``
        the share of their variance. Broad patches raise both by chance; see `pvalue`.
        """
        from .inference.evaluation import held_out_scores

        board = self._survey.held_out(cell_size, n_colors)
        return held_out_scores({"": self._fit}, board).iloc[0][["correlation", "explained"]]

    def plot(self) -> Any:
        """Draw the map of each predictor and, beside it, the marks along it."""
        from .plot.marks import mark_panels

        return mark_panels(self._survey, self.predictors(), self.scores, self.marks, self.mark)

    def _heading(self) -> str:
        return f"{super()._heading()} for {self.mark!r}"


def held(scene: Any, fit: Fit) -> SceneFit:
    """The fit as users hold it."""
    return (SceneFit if fit.survey.mark is None else MarkFit)(scene, fit)


def completed(scene: Any, fit: Fit) -> SceneFit:
    """Fit now, so that warnings and errors come from the call that asked for it."""
    survey = fit.survey
    own = [] if survey.mark is None else survey.own_notes
    for note in filter(None, [survey.caution, *own, *survey.cleaning_notes]):
        tell(note)
    _ = fit.gradients
    return held(scene, fit)
