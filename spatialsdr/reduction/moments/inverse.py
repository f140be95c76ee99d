"""Guan and Wang's (2010) estimators, which compare the events' moments with the window's."""

from abc import abstractmethod

import numpy as np

from ..._types import Array
from ..algebra.whitening import Whitening
from ..linear import LinearReducer


class MomentReducer(LinearReducer):
    """Base of the estimators that need only the events, whitened by the window."""

    whitens_by_window = True

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    @abstractmethod
    def _event_matrix(self, events: Array) -> Array:
        """Return the candidate matrix of the whitened events."""

    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        return self._event_matrix(whitening.apply(X[is_event]))


class SIR(MomentReducer):
    """Sliced inverse regression: the direction in which the events' mean is shifted.

    The candidate matrix is m mᵀ, for the mean m of the events whitened by the dummies. It suits
    an intensity that rises or falls along one direction, and misses a symmetric response.

    Parameters
    ----------
    n_components : int, default=1
        Most predictors to return. SIR never finds more than one.

    Attributes
    ----------
    components_, mean_, eigenvalues_, n_components_
        As in `DR`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> SIR().fit(X, X[:, 0] > 2).components_.round().astype(int)
    array([[1, 0, 0]])
    """

    def __init__(self, n_components: int = 1) -> None:
        self.n_components = n_components

    def _event_matrix(self, events: Array) -> Array:
        mean = events.mean(axis=0)
        return np.outer(mean, mean)


class SAVE(MomentReducer):
    """Sliced average variance estimation: directions in which the events' spread differs.

    The candidate matrix is (I − cov z)², for the events z whitened by the dummies. It finds
    symmetric responses, such as a preference for middle elevations, and is weak on trends.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.

    Attributes
    ----------
    components_, mean_, eigenvalues_, n_components_
        As in `DR`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> abs(SAVE(1).fit(X, abs(X[:, 1]) < 0.2).components_).round().astype(int)
    array([[0, 1, 0]])
    """

    def _event_matrix(self, events: Array) -> Array:
        centred = events - events.mean(axis=0)
        excess = centred.T @ centred / max(len(events) - 1, 1) - np.eye(events.shape[1])
        return excess @ excess


class DR(MomentReducer):
    """Directional regression: directions in which the events' mean or spread differs.

    The candidate matrix is ((mean z zᵀ − I)² + 2 ‖m‖² m mᵀ) / 3, for the events z whitened by
    the dummies and their mean m.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, p)
        Directions in the covariates' units. Each predictor has unit variance over the dummies,
        and events score above dummies on average.
    mean_ : ndarray of shape (p,)
        Mean of the dummies, which ``transform`` subtracts.
    eigenvalues_ : ndarray of shape (p,)
        The candidate matrix's whole spectrum, largest first.
    n_components_ : int
        Number of predictors: at most the number of nonzero eigenvalues.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> y = (X[:, 0] > 1) & (abs(X[:, 1]) < 0.3)
    >>> abs(DR().fit(X, y).components_).round().astype(int)
    array([[1, 0, 0],
           [0, 1, 0]])
    """

    def _event_matrix(self, events: Array) -> Array:
        return directional_matrix(events)


def directional_matrix(events: Array) -> Array:
    """Return DR's candidate matrix for whitened events."""
    mean = events.mean(axis=0)
    excess = events.T @ events / len(events) - np.eye(events.shape[1])
    return (excess @ excess + 2 * (mean @ mean) * np.outer(mean, mean)) / 3
