"""The rows of a table of effects: each numeric layer, and each class."""

from functools import cached_property

import numpy as np
import pandas as pd

from .._messages import listing
from .._types import Array
from ..modelling.survey import Survey
from ..reduction.algebra.whitening import standardization
from .shifts import BroadMaps, Shifts

MOST_COLUMNS = 100


class CovariateRows:
    """What the effects of all patterns on some layers have in common.

    `table` gives each row's ``layer``, and its ``deviation`` or the class that it is set
    ``against``. A layer of two values is two classes.
    """

    def __init__(self, survey: Survey, layers: list[str]) -> None:
        self.design, self.outliers = survey.design, survey.cleaning.outliers
        self.shifts = Shifts.of(survey)
        lattice, rows = self.shifts.lattice, []
        X = self.outliers(self.design.encode(lattice.places.values))
        for layer in layers:
            own = np.arange(X.shape[1])[self.design.slices[layer]]
            if self.design.classes[layer] is not None:
                found = [(self.design.columns[at], at, 1.0) for at in own if X[:, at].any()]
            elif len(values := np.unique(X[:, own])) == 2:
                found = [(f"{layer}={value:.10g}", own[0], value) for value in values]
            else:
                found = [(layer, own[0], np.nan)] * bool(standardization(X[:, own])[1][0])
            rows += [(layer, *row) for row in found if len(found) > 1 or np.isnan(row[2])]
        table = pd.DataFrame(rows, columns=["layer", "covariate", "column", "value"])
        self._columns, self._values = table["column"].to_numpy(int), table["value"].to_numpy(float)
        self.is_class = ~np.isnan(self._values)
        maps = self._raw(X)
        self.means, self.deviations = maps.mean(axis=1), maps.std(axis=1, ddof=1)
        #: The row that each class is set against: the commonest, and for that one the next.
        self.against = np.arange(len(table))
        is_fitted = np.ones(len(table), dtype=bool)
        for own in table[self.is_class].groupby("layer").groups.values():
            first, second = own[np.argsort(-self.means[own], kind="stable")[:2]]
            self.against[own], self.against[first], is_fitted[first] = first, second, False
        if is_fitted.sum() > MOST_COLUMNS:
            is_fitted &= ~survey.cleaning.pooling.is_rare[self._columns]
        if not 0 < is_fitted.sum() <= MOST_COLUMNS:
            raise ValueError(
                f"This takes 1 to {MOST_COLUMNS} covariates that vary in the window; "
                f"{listing(layers, 5)} give {is_fitted.sum()}. Name the layers to use."
            )
        self.fitted, self.maps = np.flatnonzero(is_fitted), self.standardised(lattice.places.values)
        names = table["covariate"].to_numpy()
        self.table = table.set_index("covariate")[["layer"]].assign(
            deviation=np.where(self.is_class, np.nan, self.deviations),
            against=np.where(self.is_class, names[self.against], ""),
        )

    def standardised(self, values: Array) -> Array:
        """The (rows, n) values, for (layers, n) ones."""
        raw = self._raw(self.outliers(self.design.encode(values)))
        return (raw - self.means[:, None]) / self.deviations[:, None]

    @cached_property
    def contrasts(self) -> Array:
        """From the slopes of the `fitted` rows to each row's log ratio; 0 where there is none."""
        own = np.diag(np.where(self.is_class, 1 / self.deviations, 1))
        both = (own - self.is_class[:, None] * own[self.against])[:, self.fitted]
        return np.asarray(both)

    @cached_property
    def broad(self) -> BroadMaps:
        return BroadMaps(self.shifts, self.maps)

    @cached_property
    def fine_covariance(self) -> Array:
        fine = self.shifts.lattice.detail(self.maps[self.fitted])
        return np.asarray(fine @ fine.T / fine.shape[1])

    def _raw(self, X: Array) -> Array:
        own = X.T[self._columns]
        own[self.is_class] = own[self.is_class] == self._values[self.is_class, None]
        return np.asarray(own)
