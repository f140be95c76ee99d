"""What predicts. A model outlives its scene: it maps any layers or table, and can be saved."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ._display import Displayed
from ._messages import tell
from ._types import Array, FilePath
from .io.covariates import as_covariates
from .io.models import read_model, write_model
from .io.tables.values import table_values
from .io.vectors import read_window
from .io.writers import write_geotiff
from .modelling.gradients import Gradients
from .modelling.mapping import mapped_layers
from .modelling.model import OF_REFITS, OMISSION, Core
from .spatial.assembly import assemble_domain
from .spatial.domain import Domain
from .spatial.layers.covariates import Covariates
from .spatial.layers.missing import Nodata


class Predicting(Displayed):
    """The maps of a fit, an analysis or a model.

    Each is of the scene, or of other `covariates` such as a future climate, within any `window`.
    """

    @property
    @abstractmethod
    def _core(self) -> Core: ...

    @property
    @abstractmethod
    def _refitted_core(self) -> Core: ...

    @property
    @abstractmethod
    def _domain(self) -> Domain: ...

    def predictors(
        self, covariates: Any = None, *, window: Any = None, check_units: bool = True
    ) -> Covariates:
        """SP1, SP2, ... as layers."""
        return self._maps(["predictors"], covariates, window, check_units)

    def intensity(
        self, covariates: Any = None, *, window: Any = None, check_units: bool = True
    ) -> Covariates:
        """Expected events per unit area of the layers' CRS (per m² for lon/lat).

        Over the training scene it adds up to the number of events. With a sampling bias, it is
        what an even effort would have found. From tables it is relative to the background's mean.
        """
        return self._maps(["intensity"], covariates, window, check_units)

    def suitability(
        self, covariates: Any = None, *, window: Any = None, check_units: bool = True
    ) -> Covariates:
        """From 0 to 1, rising with the intensity; 0.63 at a typical event (MaxEnt's cloglog)."""
        return self._maps(["suitability"], covariates, window, check_units)

    def probability(
        self, layers: Any = None, *, window: Any = None, check_units: bool = True
    ) -> Covariates:
        """For a scene with an outcome, its chance at a row like those that were fitted."""
        return self._maps(["probability"], layers, window, check_units)

    def expected(
        self, layers: Any = None, *, window: Any = None, check_units: bool = True
    ) -> Covariates:
        """For a fit of a mark, its mean, in its own units."""
        return self._maps(["expected"], layers, window, check_units)

    def uncertainty(
        self,
        layers: Any = None,
        *,
        window: Any = None,
        omission: float | str = OMISSION,
        check_units: bool = True,
    ) -> Covariates:
        """A 95% band, ``lower`` and ``upper``, of the suitability, the probability or the mark.

        It comes from 30 refits to resampled blocks, and holds for one cell at a time.
        ``agreement`` is the share of them that put a cell above their own `threshold`.
        """
        return self._maps(["uncertainty"], layers, window, check_units, omission)

    def novelty(self, layers: Any = None, *, window: Any = None) -> Covariates:
        """How unlike the searched places each cell is, and in which layer most.

        ``similarity`` is Elith's MESS: 100 at the median of every layer, 0 at the end of a range,
        and below that the percentage of the range by which a cell is beyond it. ``limiting`` names
        the layer that decides. The searched places are the window, by any effort, or the target
        group, or the rows of an outcome or a mark.
        """
        return self._maps(["novelty"], layers, window, None)

    def extrapolation(self, covariates: Any = None, *, window: Any = None) -> Covariates:
        """A layer that counts, in each cell, the layers beyond their fitted range."""
        return self._maps(["extrapolation"], covariates, window, None)

    def threshold(self, omission: float | str = OMISSION) -> float:
        """The suitability, or probability, below which about this share of records lies.

        For the default kernel, which flatters the records that it has seen, it is of new ones.
        For an outcome, "tss" gives the one that is best for the true skill statistic.
        """
        return self._core.threshold(omission)

    def predict(
        self, table: pd.DataFrame, *, nodata: Nodata = None, check_units: bool = True
    ) -> pd.DataFrame:
        """SP1, ... and the maps' values, for each row of a table of the layers' values.

        Columns are matched by name, and classes by name or code. A row that lacks a value gets NaN.
        """
        if not isinstance(table, pd.DataFrame):
            raise TypeError(f"The table must be a DataFrame; got {type(table).__name__}.")
        core = self._core
        design, kinds = core.design, ["predictors", *core.maps]
        values, classes = table_values(table, list(design.classes), design.categorical, nodata)
        complete, names = np.isfinite(values).all(axis=0), core.names_of(kinds)
        results = np.full((len(table), len(names)), np.nan)
        if complete.any():
            X = design.recoded(classes).encode(values[:, complete])
            core.searched.check(design, X, None, check_units)
            results[complete] = core.outputs(kinds, X)
        return pd.DataFrame(results, table.index, names)

    def to_geotiff(
        self,
        path: FilePath,
        covariates: Any = None,
        *,
        window: Any = None,
        check_units: bool = True,
        overwrite: bool = False,
    ) -> Path:
        """Write a band for each predictor. With other layers, a last band flags extrapolation."""
        kinds = ["predictors", *["extrapolation"] * (covariates is not None)]
        layers = self._maps(kinds, covariates, window, check_units)
        return write_geotiff(layers, path, overwrite=overwrite)

    def save(self, path: FilePath, *, overwrite: bool = False) -> Path:
        """Write the model to one file of JSON and plain arrays, which `load_model` reads."""
        if any(
            getattr(it.predictors.kernel, "is_exact", False)
            for it in (self._core.surface, self._core.gradients)
        ):
            raise ValueError(
                "The exact kernel (n_landmarks=None) holds the layers' values at every event, and "
                "a file of it would give their sites away. Fit it with landmarks to save it."
            )
        if self._core.is_migrated:
            tell(
                "This model was first saved by spatialsdr 0.2.0, and any copy of it reveals its "
                "sites. Fit it again before it is shared."
            )
        return write_model(self._refitted_core, path, overwrite=overwrite)

    def _maps(
        self,
        kinds: Sequence[str],
        layers: Any,
        window: Any,
        check_units: bool | None,
        cuts: Array | float | str = OMISSION,
    ) -> Covariates:
        """With `check_units` None, nothing is said of how the layers stand to the fitted range."""
        core = self._refitted_core if OF_REFITS & {*kinds} else self._core
        names, design, options = core.names_of(kinds), core.design, dict[str, Any]()
        if core.surface.kind != "mark":
            options["cuts"] = cuts if isinstance(cuts, np.ndarray) else core.cuts(cuts)
        if layers is None and window is None:
            domain = self._domain
        else:
            layers = as_covariates(self._domain.covariates if layers is None else layers)
            # A scene's layers are cut to its own window, and this one may be wider.
            layers = (layers if window is None else layers.uncut).select(list(design.classes))
            outline = None if window is None else read_window(window)
            domain = assemble_domain(layers, outline, np.empty((0, 2)), None)
            design = design.recoded(domain.covariates.class_names)
            if check_units is not None:
                X = design.encode(domain.valid_cells(domain.overview)[1])
                core.searched.check(design, X, domain, check_units)
            options["density_factor"] = core.searched.density_factor(domain)
        classes = {"limiting": dict(enumerate(design.classes, 1))} if "novelty" in kinds else {}
        return mapped_layers(
            domain, design, partial(core.outputs, kinds, **options), names, classes
        )


class Described(Predicting):
    """What a fit and a model both tell of their predictors."""

    @property
    def _gradients(self) -> Gradients:
        return self._core.gradients

    @property
    def names(self) -> list[str]:
        """SP1, SP2, ...: the sufficient predictors, strongest first."""
        return self._gradients.names

    @property
    def is_linear(self) -> bool:
        """Whether each predictor is a weighted sum of the covariates."""
        return self._gradients.basis is not None

    @property
    def basis(self) -> pd.DataFrame:
        """The weights of a linear fit, covariates x predictors, in the covariates' units."""
        if self._gradients.basis is None:
            raise AttributeError("A nonlinear fit has no basis. See its loadings instead.")
        return self._gradients.by_covariate(self._gradients.basis)

    @property
    def loadings(self) -> pd.DataFrame:
        """The change in each predictor for one standard deviation of each covariate.

        For a nonlinear fit these belong to the closest linear predictors over the window, and
        `linear_share` says how close those are.
        """
        return self._gradients.by_covariate(self._gradients.loadings)

    @property
    def correlations(self) -> pd.DataFrame:
        """Layers x predictors: how closely the map of each follows the other over the window.

        For a categorical layer it is the correlation with its classes' means, which has no sign.
        """
        return self._gradients.by_layer

    @property
    def linear_share(self) -> pd.Series:
        """The share of each predictor's variance over the window that its loadings explain."""
        return pd.Series(self._gradients.linear_share, self.names, copy=True)

    @property
    def eigenvalues(self) -> Array:
        """The whole spectrum of the candidate matrix, largest first."""
        return self._gradients.eigenvalues.copy()

    def _shown(self) -> pd.DataFrame:
        return self.loadings


class Model(Described):
    """What a fit has learned; from ``fit.model``, ``analysis.model``, `load_model` or `fit_tables`.

    Layers are matched by name, and classes by name where both have names. `window` limits a map.
    A warning says if layers go beyond the fitted range, and `extrapolation` maps where. A layer
    that is plainly in other units is refused, unless ``check_units=False``.
    """

    def __init__(self, core: Core) -> None:
        self._held = core

    @property
    def notes(self) -> list[str]:
        """What was dropped, changed or assumed about the training data."""
        return list(self._core.notes)

    def unclamped(self) -> "Model":
        """A copy that takes layers beyond their fitted range as they are, and doubts no place."""
        return Model(replace(self._core, clamps=False))

    @property
    def _core(self) -> Core:
        return self._held

    _refitted_core = _core

    @property
    def _domain(self) -> Domain:
        raise ValueError("A Model holds no layers, so give the ones to map.")

    def _heading(self) -> str:
        return self._core.heading


def load_model(path: FilePath) -> Model:
    """Read a model that `save` wrote. No code in the file can run."""
    return Model(read_model(path))
