"""Linear estimators that are told where their rows lie."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._types import Array
from .linear import LinearReducer


class PlacedReducer(LinearReducer):
    """Base of the linear estimators whose `fit` takes coordinates."""

    def fit(self, X: ArrayLike, y: ArrayLike, coordinates: ArrayLike | None = None) -> Self:
        """Learn the sufficient predictors.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Covariates at events and dummies.
        y : array-like of shape (n,)
            Any two values, of which the larger marks the events.
        coordinates : array-like of shape (n, 2) or (n, 3)
            Where each row lies, in units in which distances are true.
            :meth:`SpatialScene.fit` supplies them.

        Returns
        -------
        self
        """
        self._coordinates = coordinates
        try:
            return super().fit(X, y)
        finally:
            del self._coordinates

    def _places(self, n_rows: int) -> Array | None:
        if self._coordinates is None:
            return None
        places = np.asarray(self._coordinates, dtype=float)
        if places.shape not in ((n_rows, 2), (n_rows, 3)):
            raise ValueError(
                f"coordinates must have shape ({n_rows}, 2) or ({n_rows}, 3); got {places.shape}."
            )
        if not np.isfinite(places).all():
            raise ValueError("coordinates must be finite; got NaN or infinity.")
        return places
