"""The steps that all linear estimators share."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from .._types import Array
from .base import Reducer
from .spectrum import event_signs, leading_directions
from .whitening import Whitening, fit_whitening, project


class LinearReducer(Reducer):
    """Base of the estimators whose predictors are ``(X - mean_) @ components_.T``.

    A subclass supplies its candidate matrix and says, by ``whitens_by_window``, which rows
    define the whitening.
    """

    @abstractmethod
    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        """Return the symmetric matrix, in whitened coordinates, whose eigenvectors are wanted."""

    def _directions(
        self, candidate: Array, whitening: Whitening, whitened_rows: Callable[[], Array]
    ) -> tuple[Array, Array]:
        """Return the spectrum, and unit directions in whitened coordinates as columns."""
        return leading_directions(candidate, self.n_components, whitened_rows)

    def _fit(self, X: Array, is_event: Array) -> None:
        whitening = fit_whitening(X[~is_event] if self.whitens_by_window else X)
        candidate = self._candidate_matrix(X, is_event, whitening)
        spectrum, directions = self._directions(candidate, whitening, lambda: whitening.apply(X))
        basis = whitening.matrix @ directions
        basis *= event_signs(
            project(X[is_event], whitening.mean, basis), lambda: project(X, whitening.mean, basis)
        )
        self.mean_ = whitening.mean
        self.components_ = basis.T
        self.eigenvalues_ = np.pad(spectrum, (0, X.shape[1] - len(spectrum)))
        self.n_components_ = basis.shape[1]

    def _transform(self, X: Array) -> Array:
        return project(X, self.mean_, self.components_.T)
