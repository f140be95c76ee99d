"""An estimator fitted to a scene: its loadings, its maps and its files."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import geopandas as gpd
import pandas as pd

from ._display import Prose
from ._messages import tell
from ._types import FilePath
from .io.gis_tables import sample_table, scene_tables
from .io.writers import write_geopackage, write_geotiff
from .model import Model
from .modelling.fit import Fit
from .spatial.layers.covariates import Covariates


class SceneFit(Fit):
    """The result of `SpatialScene.fit`.

    Its maps are of the scene, or of other `covariates` such as a future climate, as in
    `Model`.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> fit = sdr.datasets.load_bei().fit(sdr.SIR())
    >>> fit.loadings.round(1)["SP1"].to_dict()
    {'elevation': 0.5, 'slope': 1.1}
    """

    def completed(self) -> Self:
        # Fits now, so that warnings and errors come from the call that asked for it.
        _ = self.sample
        for note in filter(None, [self.survey.caution, *self.survey.cleaning.notes]):
            tell(note)
        _ = self.reduction
        return self

    @property
    def scene(self) -> Any:
        """The `SpatialScene` that was fitted."""
        return self.survey

    @cached_property
    def model(self) -> Model:
        """What the fit has learned, without the scene."""
        return Model(**vars(super().model))

    def predictors(self, covariates: Any = None, *, window: Any = None) -> Covariates:
        """The predictors as layers."""
        if covariates is None and window is None:
            return super().predictors()
        return self.model.predictors(self._layers(covariates, window), window=window)

    def intensity(self, covariates: Any = None, *, window: Any = None) -> Covariates:
        """Expected events per unit area; see `Model.intensity`."""
        return self.model.intensity(self._layers(covariates, window), window=window)

    def suitability(self, covariates: Any = None, *, window: Any = None) -> Covariates:
        """From 0 to 1, rising with the intensity; see `Model.suitability`."""
        return self.model.suitability(self._layers(covariates, window), window=window)

    def extrapolation(self, covariates: Any, *, window: Any = None) -> Covariates:
        """A layer that counts, in each cell, the layers beyond their range in the scene."""
        return self.model.extrapolation(covariates, window=window)

    def threshold(self, omission: float = 0.1) -> float:
        """The suitability below which this share of the events lies."""
        return self.model.threshold(omission)

    def score(
        self,
        points: Any,
        absences: Any = None,
        *,
        omission: float = 0.1,
        count: str | None = "auto",
        all_rows: bool = False,
    ) -> pd.Series:
        """Score the model on independent records within the scene's window.

        Parameters
        ----------
        points, absences : whatever `read_points` takes
            Where the species was found and, optionally, where it was sought in vain. A warning
            counts the rows that cannot be used, by reason.
        omission : float
            Sets the `threshold`.
        count, all_rows
            For `points`, as in `SpatialScene`.

        Returns
        -------
        Series
            ``auc`` against the absences, or else an even sample of the window; ``boyce`` against
            that sample; ``omission``, the share of the ``records`` below the ``threshold``; and
            ``specificity``, the share of any ``absences`` below it.
        """
        from .inference.independent import score_records

        return score_records(
            self, points, absences, omission=omission, count=count, all_rows=all_rows
        )

    def plot(self) -> Any:
        """Draw a map of each predictor, with the events on top."""
        from . import plot

        return plot.predictor_maps(self)

    def explore(self, *, tiles: str | None = "OpenStreetMap") -> Any:
        """An interactive folium map of the predictors and events; needs the explore extra.

        The browser fetches Leaflet, and the base map of the area unless `tiles` is None.
        """
        from .plot.interactive import explore

        return explore(self, tiles)

    def summary(self) -> Prose:
        """Does habitat matter, how many gradients, made of what, and how well do they predict?

        This runs the shift test and held-out refits, so it takes a few seconds.
        """
        from .inference.summary import summarize

        return summarize(self)

    def save(self, path: FilePath, *, overwrite: bool = False) -> Path:
        """Write the `model` to one file, which `load_model` reads."""
        return self.model.save(path, overwrite=overwrite)

    def to_geotiff(
        self, path: FilePath, covariates: Any = None, *, window: Any = None, overwrite: bool = False
    ) -> Path:
        """Write a band for each predictor. With other layers, a last band flags extrapolation."""
        if covariates is None:
            return write_geotiff(self.predictors(window=window), path, overwrite=overwrite)
        return self.model.to_geotiff(path, covariates, window=window, overwrite=overwrite)

    def to_geodataframe(self, *, cell_size: float | None = None) -> gpd.GeoDataFrame:
        """The sample's rows: ``event`` (1 or 0), chessboard ``fold``, predictors and covariates."""
        predictors = pd.DataFrame(self.scores, columns=self.names, copy=True)
        return sample_table(self.sample, predictors, self.survey.folds(cell_size))

    def to_geopackage(
        self, path: FilePath, *, cell_size: float | None = None, overwrite: bool = False
    ) -> Path:
        """Write the layers ``points``, ``dummies``, ``folds``, ``window`` and any ``dropped``.

        Points keep their own columns, and gain their input ``row``, fold and predictors.
        """
        survey = self.survey
        at_events = self.reduction(survey.design.encode(survey.events.values))
        predictors = pd.DataFrame(at_events, columns=self.names)
        tables = scene_tables(survey.events, predictors, survey.folds(cell_size), survey.domain)
        tables["dummies"] = self.to_geodataframe(cell_size=cell_size).query("event == 0")
        return write_geopackage(tables, path, overwrite=overwrite)

    def _layers(self, covariates: Any, window: Any) -> Any:
        if covariates is not None:
            return covariates
        return self.survey.domain if window is None else self.survey.covariates
