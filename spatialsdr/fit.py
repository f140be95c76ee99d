"""An estimator fitted to a scene: its loadings and its maps."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd

from ._display import Displayed, Prose
from ._layer_checks import name_doubtful_layers
from ._types import Array, FilePath
from .io.covariates import as_covariates
from .io.vectors import read_window
from .io.writers import write_geopackage, write_geotiff
from .reduction.link import Link
from .reduction.pipelines import closest_linear, final_step, fit_copy, linear_basis, predictors_of
from .spatial.assembly import assemble_domain
from .spatial.covariates import Covariates
from .spatial.export import sample_table, scene_tables
from .spatial.extrapolation import TrainingRange
from .spatial.mapping import RowFunction, mapped_layers
from .spatial.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .scene import SpatialScene


def fit_scene(scene: "SpatialScene", estimator: Any, sample: Sample) -> "SceneFit":
    if not isinstance(sample, Sample) or list(sample.X.columns) != scene.design.columns:
        raise ValueError(f"sample must come from this scene's sample(); got {sample!r:.80}.")
    if sample.y.sum() < 2:
        raise ValueError(f"A fit needs at least 2 events; got {sample.y.sum()}.")
    name_doubtful_layers(sample, scene.design.numeric)
    fit = SceneFit(
        scene, sample, fit_copy(estimator, sample.X, sample.y, coordinates=sample.positions)
    )
    if not fit.names:
        raise ValueError("The estimator found no direction in which events and dummies differ.")
    return fit


class SceneFit(Displayed):
    """The result of :meth:`SpatialScene.fit`.

    Attributes
    ----------
    scene : SpatialScene
    sample : Sample
        The rows that the estimator saw.
    estimator
        The fitted copy.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> fit = sdr.datasets.load_bei().fit(sdr.SIR())
    >>> fit.loadings.round(1)["SP1"].to_dict()
    {'elevation': 0.5, 'slope': 1.1}
    """

    def __init__(self, scene: "SpatialScene", sample: Sample, estimator: Any) -> None:
        self.scene, self.sample, self.estimator = scene, sample, estimator

    @cached_property
    def names(self) -> list[str]:
        """SP1, SP2, ...: the sufficient predictors, strongest first."""
        count = getattr(final_step(self.estimator), "n_components_", None)
        if count is None:
            count = self._transform(self.sample.X.iloc[:2]).shape[1]
        return [f"SP{number}" for number in range(1, count + 1)]

    @property
    def is_linear(self) -> bool:
        """Whether each predictor is a weighted sum of the covariates."""
        return self._basis is not None

    @property
    def basis(self) -> pd.DataFrame:
        """The weights of a linear fit, covariates x predictors, in the covariates' units."""
        if self._basis is None:
            raise AttributeError("A nonlinear fit has no basis. See its loadings instead.")
        return self._by_covariate(self._basis)

    @property
    def loadings(self) -> pd.DataFrame:
        """The change in each predictor for one standard deviation of each covariate.

        For a nonlinear fit these belong to the closest linear predictors over the window, and
        :attr:`linear_share` says how close those are.
        """
        if self._basis is None:
            return self._by_covariate(self._closest_linear[0])
        return self.basis.mul(self.deviations, axis=0)

    @cached_property
    def deviations(self) -> pd.Series:
        """Each covariate's standard deviation over the dummies."""
        return self.sample.X[self.sample.y == 0].std()

    @property
    def linear_share(self) -> pd.Series:
        """The share of each predictor's variance over the window that its loadings explain."""
        return pd.Series(1.0 if self.is_linear else self._closest_linear[1], index=self.names)

    @property
    def eigenvalues(self) -> Array:
        """The whole spectrum of the candidate matrix, largest first."""
        return np.array(final_step(self.estimator).eigenvalues_)

    @cached_property
    def scores(self) -> Array:
        """The predictors at each row of the sample."""
        return self._transform(self.sample.X)

    @cached_property
    def even_sample(self) -> Sample:
        """The fit's sample, or the scene's default one if that is thinned or needlessly large."""
        is_large = (self.sample.y == 0).sum() > max(20_000, 4 * self.scene.n_events)
        return self.scene.sample() if is_large or len(self.sample.removed) else self.sample

    def predictors(self, covariates: Any = None, *, window: Any = None) -> Covariates:
        """The predictors as layers, over the scene or over other layers such as a future climate.

        Other layers are matched by name, and a warning says if they go beyond the scene's range;
        :meth:`extrapolation` maps where. `window` limits the other layers.
        """
        return self._map(self._transform, self.names, covariates, window, warn=True)

    def intensity(self, covariates: Any = None, *, window: Any = None) -> Covariates:
        """Expected events per unit area (per m² for lon/lat), from a smooth link of the predictors.

        Over the scene it adds up to the number of events. With a sampling bias, it is what an
        even effort would have found. The arguments are those of :meth:`predictors`.
        """
        domain = self.scene.domain
        valid, values = domain.valid_cells(domain.overview)
        areas = domain.ground_area(domain.overview.centres()[valid])
        odds = np.exp(self._link(self._transform(self.scene.design.encode(values))))
        scale = self.scene.n_events / (domain.area * np.average(odds, weights=areas))
        return self._map(
            lambda X: scale * np.exp(self._link(self._transform(X))),
            ["intensity"],
            covariates,
            window,
            warn=True,
        )

    def extrapolation(self, covariates: Any, *, window: Any = None) -> Covariates:
        """A layer that counts, in each cell, the layers beyond their range in the scene."""
        return self._map(self._range.count_beyond, ["extrapolation"], covariates, window)

    def plot(self) -> "Figure":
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
        from .analysis.summary import summarize

        return summarize(self)

    def to_geotiff(
        self, path: FilePath, covariates: Any = None, *, window: Any = None, overwrite: bool = False
    ) -> Path:
        """Write a band for each predictor. With other layers, a last band flags extrapolation."""
        if covariates is None:
            layers = self.predictors(window=window)
        else:
            layers = self._map(
                lambda X: np.column_stack([self._transform(X), self._range.count_beyond(X)]),
                [*self.names, "extrapolation"],
                covariates,
                window,
                warn=True,
            )
        return write_geotiff(layers, path, overwrite=overwrite)

    def to_geodataframe(self, *, cell_size: float | None = None) -> gpd.GeoDataFrame:
        """The sample's rows: ``event`` (1 or 0), chessboard ``fold``, predictors and covariates."""
        return sample_table(
            self.sample, self._by_predictor(self.scores), self.scene.folds(cell_size)
        )

    def to_geopackage(
        self, path: FilePath, *, cell_size: float | None = None, overwrite: bool = False
    ) -> Path:
        """Write the layers ``points``, ``dummies``, ``folds``, ``window`` and any ``dropped``.

        Points keep their own columns, and gain their input ``row``, fold and predictors.
        """
        scene, board = self.scene, self.scene.folds(cell_size)
        scores = self._by_predictor(self._transform(scene.design.encode(scene.events.values)))
        tables = scene_tables(scene.events, scores, board, scene.domain)
        rows = sample_table(self.sample, self._by_predictor(self.scores), board)
        tables["dummies"] = rows.query("event == 0")
        return write_geopackage(tables, path, overwrite=overwrite)

    def _transform(self, X: pd.DataFrame) -> Array:
        return predictors_of(self.estimator, X)

    def _by_predictor(self, scores: Array) -> pd.DataFrame:
        return pd.DataFrame(scores, columns=self.names, copy=True)

    def _by_covariate(self, matrix: Array) -> pd.DataFrame:
        return pd.DataFrame(
            matrix, pd.Index(self.sample.X.columns, name="covariate"), self.names, copy=True
        )

    @cached_property
    def _basis(self) -> Array | None:
        return linear_basis(self.estimator, self.sample.X)

    @cached_property
    def _closest_linear(self) -> tuple[Array, Array]:
        is_dummy = self.sample.y == 0
        return closest_linear(self.sample.X.to_numpy()[is_dummy], self.scores[is_dummy])

    @cached_property
    def _link(self) -> Link:
        sample = self.even_sample
        return Link.fit(self._transform(sample.X), sample.y, sample.positions)

    @cached_property
    def _range(self) -> TrainingRange:
        return TrainingRange.of(self.scene.domain, self.scene.design, self.sample.X)

    def _map(
        self,
        function: RowFunction,
        names: list[str],
        covariates: Any,
        window: Any,
        warn: bool = False,
    ) -> Covariates:
        domain, design = self.scene.domain, self.scene.design
        if covariates is not None or window is not None:
            layers = domain.covariates if covariates is None else as_covariates(covariates)
            outline = None if window is None else read_window(window)
            domain = assemble_domain(
                layers.select(list(design.classes)), outline, np.empty((0, 2)), None
            )
            design = design.recoded(domain.covariates)
            if warn:
                self._range.warn_if_beyond(domain, design)
        return mapped_layers(domain, design, function, names)

    def _heading(self) -> str:
        return f"{self.estimator!r} gives {', '.join(self.names)}"

    def _shown(self) -> pd.DataFrame:
        return self.loadings
