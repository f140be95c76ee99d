"""A model that outlives its scene: it maps any layers or table, and is saved as one file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ._types import FilePath
from .io.covariates import as_covariates
from .io.models import read_model, write_model
from .io.vectors import read_window
from .io.writers import write_geotiff
from .modelling.mapping import RowFunction, mapped_layers
from .modelling.model import TableModel
from .modelling.table_fit import model_of_tables
from .reduction import KernelWPSVM
from .spatial.assembly import assemble_domain
from .spatial.domain import Domain
from .spatial.layers.covariates import Covariates


class Model(TableModel):
    """What a fit has learned; from ``fit.model``, `load_model` or `fit_tables`.

    Layers are matched by name, and classes by name where both have names. `window` limits a map.
    A warning says if layers go beyond the fitted range, and `extrapolation` maps where.

    Attributes
    ----------
    notes : list of str
        What was dropped, changed or assumed about the training data.
    """

    def predictors(self, covariates: Any, *, window: Any = None) -> Covariates:
        """The predictors as layers."""
        return self._map(self.predictors_at, self.names, covariates, window)

    def intensity(self, covariates: Any, *, window: Any = None) -> Covariates:
        """Expected events per unit area (per m² for lon/lat), from a smooth link of the predictors.

        Over the training scene it adds up to the number of events. With a sampling bias, it is
        what an even effort would have found. From tables it is relative to the background's mean.
        """
        return self._map(lambda X: np.exp(self.log_intensity(X)), ["intensity"], covariates, window)

    def suitability(self, covariates: Any, *, window: Any = None) -> Covariates:
        """From 0 to 1, rising with the intensity; 0.63 at a typical event (MaxEnt's cloglog)."""
        return self._map(
            lambda X: self.as_suitability(self.log_intensity(X)),
            ["suitability"],
            covariates,
            window,
        )

    def extrapolation(self, covariates: Any, *, window: Any = None) -> Covariates:
        """A layer that counts, in each cell, the layers beyond their fitted range."""
        return self._map(self.range.count_beyond, ["extrapolation"], covariates, window, warn=False)

    def to_geotiff(
        self, path: FilePath, covariates: Any, *, window: Any = None, overwrite: bool = False
    ) -> Path:
        """Write a band for each predictor, and a last band that flags extrapolation."""
        layers = self._map(
            lambda X: np.column_stack([self.predictors_at(X), self.range.count_beyond(X)]),
            [*self.names, "extrapolation"],
            covariates,
            window,
        )
        return write_geotiff(layers, path, overwrite=overwrite)

    def save(self, path: FilePath, *, overwrite: bool = False) -> Path:
        """Write one file of JSON and plain arrays, which `load_model` reads."""
        return write_model(self, path, overwrite=overwrite)

    def _map(
        self, function: RowFunction, names: list[str], source: Any, window: Any, warn: bool = True
    ) -> Covariates:
        design = self.reduction.design
        # A fit passes its own domain, which is already cut and cannot go beyond itself.
        if isinstance(source, Domain):
            return mapped_layers(source, design, function, names)
        layers = as_covariates(source)
        # A scene's layers are cut to its own window, and this one may be wider.
        layers = (layers if window is None else layers.uncut).select(list(design.classes))
        outline = None if window is None else read_window(window)
        domain = assemble_domain(layers, outline, np.empty((0, 2)), None)
        design = design.recoded(domain.covariates.class_names)
        if warn:
            self.range.warn_if_beyond(design.encode(domain.valid_cells(domain.overview)[1]))
        return mapped_layers(domain, design, function, names)


def load_model(path: FilePath) -> Model:
    """Read a model that ``fit.save`` or ``model.save`` wrote. No code in the file can run."""
    return Model(**vars(read_model(path)))


def fit_tables(
    events: pd.DataFrame,
    background: pd.DataFrame,
    estimator: Any = None,
    *,
    categorical: str | Iterable[str] = (),
    target_group: pd.DataFrame | None = None,
    random_state: int = 0,
) -> Model:
    """Fit to tables that already hold the layers' values: MaxEnt's "samples with data".

    Parameters
    ----------
    events, background : DataFrame
        A row for each record, and for each point of an even sample of the study area. Columns
        ``x`` and ``y`` are coordinates, and the other columns of `background` are the layers.
        Rows that lack a value are dropped, with a warning.
    estimator : estimator or Pipeline, optional
        By default `KernelWPSVM`, which predicts best.
    categorical : names
        Layers of class codes. Those that hold text need no mention.
    target_group : DataFrame, optional
        Records gathered in the same way as the events, to serve as the dummies. The default
        estimator also learns a little from `background`.

    Examples
    --------
    >>> background = pd.DataFrame({"rain": np.linspace(500, 2500, 400)})
    >>> model = fit_tables(background[background["rain"] > 2000], background)
    >>> (model.predict(pd.DataFrame({"rain": [800, 2300]}))["suitability"] > 0.5).tolist()
    [False, True]
    """
    estimator = KernelWPSVM(random_state=random_state) if estimator is None else estimator
    names = [categorical] if isinstance(categorical, str) else list(categorical)
    model = model_of_tables(events, background, target_group, estimator, names, random_state)
    return Model(**vars(model))
