"""The steps that all linear estimators share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._types import Array
from .algebra.directions import event_signs, leading_directions
from .algebra.whitening import Whitening, fit_whitening, project
from .base import Reducer
from .predictors import Predictors


class LinearReducer(Reducer):
    """Base of the estimators whose predictors are ``(X - mean_) @ components_.T``.

    A subclass supplies its candidate matrix.
    """

    @abstractmethod
    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        """Return the symmetric matrix, in whitened coordinates, whose eigenvectors are wanted."""

    def _directions(
        self, candidate: Array, whitening: Whitening, whitened_rows: Callable[[], Array]
    ) -> tuple[Array, Array]:
        """Return the spectrum, and unit directions in whitened coordinates as columns."""
        return leading_directions(candidate, self.n_components, whitened_rows)

    def _high_rows(self, is_event: Array) -> Array:
        """Return the rows at which each predictor should be above its mean."""
        return is_event

    def _fit(self, X: Array, is_event: Array) -> None:
        whitening = fit_whitening(X[~is_event] if self.needs.dummies == "census" else X)
        candidate = self._candidate_matrix(X, is_event, whitening)
        spectrum, directions = self._directions(candidate, whitening, lambda: whitening.apply(X))
        basis = whitening.matrix @ directions
        basis *= event_signs(
            project(X[self._high_rows(is_event)], whitening.mean, basis),
            lambda: project(X, whitening.mean, basis),
        )
        self.mean_ = whitening.mean
        self.components_ = basis.T
        self.eigenvalues_ = np.pad(spectrum, (0, X.shape[1] - len(spectrum)))
        self.n_components_ = basis.shape[1]
        self.predictors_ = Predictors.linear(self.mean_, basis)


class PlacedReducer(LinearReducer):
    """Base of the linear estimators whose `fit` takes coordinates."""

    # With scikit-learn's metadata routing on, a Pipeline hands them over without being asked.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"coordinates": True}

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
            `SpatialScene.fit` supplies them.

        Returns
        -------
        self
        """
        self._coordinates = coordinates
        try:
            return super().fit(X, y)
        finally:
            del self._coordinates

    def _positions(self, n_rows: int) -> Array | None:
        if self._coordinates is None:
            return None
        positions = np.asarray(self._coordinates, dtype=float)
        if positions.shape not in ((n_rows, 2), (n_rows, 3)):
            raise ValueError(
                f"coordinates must have shape ({n_rows}, 2) or ({n_rows}, 3); "
                f"got {positions.shape}."
            )
        if not np.isfinite(positions).all():
            raise ValueError("coordinates must be finite; got NaN or infinity.")
        return positions
