"""Labelled covariates: the one thing that crosses from geometry to statistics."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pyproj import CRS

from .._display import Displayed
from .._types import Array
from ..spatial.geometry.crs import positions
from ..spatial.layers.covariates import Covariates
from ..spatial.sampling.thinning import kernel_intensity, survivors

# A row's role. Rows of the window help some estimators beside a target group, and are never scored.
EVENT, DUMMY, WINDOW = 1, 0, -1


@dataclass(frozen=True)
class Sampling:
    """How dummies are drawn and thinned. Without a count, the estimator's `appetite` decides."""

    n_dummies: int | None = None
    method: str = "halton"
    thin: bool | Covariates = False
    bandwidth: float | None = None
    corners: bool = False
    seed: int = 0
    appetite: str = "usual"

    def kept(self, sample: "Sample") -> Array:
        """The rows that stay: fewer dummies where the events, or a given layer, are intense."""
        if self.thin is False:
            return np.arange(len(sample))
        is_dummy = sample.is_dummy
        if self.thin is True:
            at = sample.positions
            intensity = kernel_intensity(at[sample.is_event], at[is_dummy], self.bandwidth)
        elif isinstance(self.thin, Covariates) and len(self.thin) == 1:
            intensity = self.thin.values_at(sample.coordinates[is_dummy], sample.crs)[0]
        else:
            raise ValueError(
                f"thin must be True, False or one layer of intensity; got {self.thin!r}."
            )
        kept = ~is_dummy
        kept[is_dummy] = survivors(intensity, self.seed)
        return np.flatnonzero(kept)


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Displayed):
    """Events and dummies with their covariates; made by `SpatialScene.sample`.

    Attributes
    ----------
    X : DataFrame
        A column for each numeric layer, and a 0/1 column ``layer=class`` for each class.
        Rare classes, stray cells and rounding are already dealt with, as ``scene.notes`` says.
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
    sampling: Sampling = field(default_factory=Sampling)
    roles: Array = field(default_factory=lambda: np.empty(0, dtype=int))

    def __post_init__(self) -> None:
        if len(self.roles) != len(self.y):
            object.__setattr__(self, "roles", np.where(self.y, EVENT, DUMMY))
        for array in (self.y, self.coordinates, self.removed, self.roles):
            array.flags.writeable = False

    @property
    def positions(self) -> Array:
        """Coordinates in which distances are true: 3-D metres for lon/lat."""
        return positions(self.coordinates, self.crs)

    @property
    def true_positions(self) -> Array | None:
        return self.positions if np.isfinite(self.coordinates).all() else None

    @property
    def compared(self) -> "Sample":
        # The events and dummies alone. They come first, so each keeps its position.
        return self.take(np.flatnonzero(~self.is_window)) if self.is_window.any() else self

    @property
    def is_event(self) -> Array:
        return self.roles == EVENT

    @property
    def is_dummy(self) -> Array:
        return self.roles == DUMMY

    @property
    def is_window(self) -> Array:
        return self.roles == WINDOW

    def take(self, rows: Array) -> "Sample":
        """The sample's rows at these positions."""
        X = self.X.iloc[rows].reset_index(drop=True)
        return replace(
            self, X=X, y=self.y[rows], coordinates=self.coordinates[rows], roles=self.roles[rows]
        )

    def thinned(self) -> "Sample":
        if self.sampling.thin is False:
            return self
        kept = self.sampling.kept(self)
        removed = np.delete(self.coordinates, kept, axis=0)
        return replace(self.take(kept), removed=removed)

    def __len__(self) -> int:
        return len(self.y)

    def _heading(self) -> str:
        events = int(self.is_event.sum())
        return f"{events:,} events, {len(self) - events:,} dummies, {self.X.shape[1]} columns"

    def _shown(self) -> pd.DataFrame:
        return self.X.groupby(np.where(self.is_event, "mean at events", "mean at dummies")).mean().T
