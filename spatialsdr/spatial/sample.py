"""Labelled covariates: the one thing that crosses from geometry to statistics."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pyproj import CRS

from .._display import Displayed
from .._types import Array
from .covariates import Covariates
from .crs import positions
from .design import Design
from .thinning import kernel_intensity, survivors


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Displayed):
    """Events and dummies with their covariates; made by :meth:`SpatialScene.sample`.

    Attributes
    ----------
    X : DataFrame
        A column for each numeric layer, and a 0/1 column ``layer=class`` for each class.
    y : array
        1 for an event and 0 for a dummy. Events come first.
    coordinates : (n, 2) array
        In the scene's CRS.
    removed : (m, 2) array
        The coordinates of the dummies that thinning took out.
    """

    X: pd.DataFrame
    y: Array
    coordinates: Array
    crs: CRS | None = None
    removed: Array = field(default_factory=lambda: np.empty((0, 2)))

    thinning: bool | Covariates = False

    def __post_init__(self) -> None:
        for array in (self.y, self.coordinates, self.removed):
            array.flags.writeable = False

    @classmethod
    def of(
        cls,
        events: tuple[Array, Array],
        dummies: tuple[Array, Array],
        design: Design,
        crs: CRS | None,
    ) -> "Sample":
        """From the coordinates and (layers, n) values of the events and of the dummies."""
        y = np.repeat([1, 0], [len(events[0]), len(dummies[0])])
        X = design.encode(np.hstack([events[1], dummies[1]], dtype=float))
        return cls(X, y, np.vstack([events[0], dummies[0]]), crs)

    @property
    def positions(self) -> Array:
        """Coordinates in which distances are true: 3-D metres for lon/lat."""
        return positions(self.coordinates, self.crs)

    def take(self, rows: Array) -> "Sample":
        """The sample's rows at these positions."""
        X = self.X.iloc[rows].reset_index(drop=True)
        return replace(self, X=X, y=self.y[rows], coordinates=self.coordinates[rows])

    def in_place_order(self) -> "Sample":
        """The rows sorted by place, so that a seeded shuffle ignores the order of the input."""
        return self.take(np.lexsort([*self.coordinates.T, -self.y]))

    def thinned(
        self, thin: bool | Covariates, *, bandwidth: float | None = None, random_state: int = 0
    ) -> "Sample":
        """The sample with fewer dummies where its own events, or a given layer, are intense."""
        if thin is False:
            return self
        is_dummy = self.y == 0
        if thin is True:
            places = self.positions
            intensity = kernel_intensity(places[~is_dummy], places[is_dummy], bandwidth)
        elif isinstance(thin, Covariates) and len(thin) == 1:
            intensity = thin.values_at(self.coordinates[is_dummy], self.crs)[0]
        else:
            raise ValueError(f"thin must be True, False or one layer of intensity; got {thin!r}.")
        kept = ~is_dummy
        kept[is_dummy] = survivors(intensity, random_state)
        return replace(
            self.take(np.flatnonzero(kept)), removed=self.coordinates[~kept], thinning=thin
        )

    def __len__(self) -> int:
        return len(self.y)

    def _heading(self) -> str:
        events = int(self.y.sum())
        return f"{events:,} events, {len(self) - events:,} dummies, {self.X.shape[1]} columns"

    def _shown(self) -> pd.DataFrame:
        return self.X.groupby(np.where(self.y, "mean at events", "mean at dummies")).mean().T
