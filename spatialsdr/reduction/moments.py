"""Guan and Wang's (2010) estimators: from the events' moments, and from their neighbours."""

from abc import abstractmethod

import numpy as np
from scipy.linalg import null_space

from .._messages import require_count
from .._types import Array
from .algebra.directions import ABSOLUTE_ZERO, leading_directions
from .algebra.whitening import Whitening
from .base import Needs
from .linear import LinearReducer, PlacedReducer

# On a lattice, rounding of the coordinates must not choose between equally near neighbours.
DISTANCE_TIE = 1e-7
# Smaller mean squared differences, as a share of the largest, are raised to this before inverting.
DIFFERENCE_FLOOR = 1e-6


class MomentReducer(LinearReducer):
    """Base of the estimators that need only the events, whitened by the window."""

    needs = Needs("census")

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


class NeighbourReducer(PlacedReducer):
    """Base of the estimators that also need to know where the events are."""

    needs = Needs("census", ("coordinates",))

    def _differences(self, events: Array, is_event: Array) -> Array:
        positions = self._positions(len(is_event))
        if positions is None:
            raise ValueError(
                f"{type(self).__name__} needs the coordinates of the rows; got None. "
                "Call fit(X, y, coordinates=...) or scene.fit, with x and y in any tables."
            )
        return neighbour_differences(events, positions[is_event])


class NNIR(NeighbourReducer):
    """Nearest-neighbour inverse regression: directions in which neighbouring events agree.

    The candidate matrix is the inverse of the mean of d dᵀ, where d is the difference between an
    event's covariates and its nearest neighbour's, whitened by the dummies.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.

    Attributes
    ----------
    components_, mean_, eigenvalues_, n_components_
        As in `DR`.

    Notes
    -----
    ``fit`` requires ``coordinates``. Events at one location are not each other's neighbours,
    and equally near neighbours count alike. Directions in which neighbours never differ, such
    as a class without events, come first. A layer that is merely smoother than the others also
    ranks high.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> X, positions = generator.normal(size=(5000, 3)), generator.random((5000, 2))
    >>> model = NNIR(1).fit(X, abs(X[:, 1]) < 0.2, coordinates=positions)
    >>> abs(model.components_).round().astype(int)
    array([[0, 1, 0]])
    """

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        return _floored_inverse(self._differences(whitening.apply(X[is_event]), is_event))


class TSE(NeighbourReducer):
    """Two-step estimation: `DR`'s directions, then `NNIR`'s in their complement.

    The second step projects NNIR's candidate matrix. ``fit`` requires ``coordinates``.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return, from both steps together.
    n_directional : int, default=1
        How many of them come from DR.

    Attributes
    ----------
    components_, mean_, n_components_
        As in `DR`.
    eigenvalues_ : ndarray of shape (p,)
        DR's leading eigenvalues, then the second step's, scaled to start at half the last of
        DR's. Ratios have meaning only within a step.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> X, positions = generator.normal(size=(5000, 3)), generator.random((5000, 2))
    >>> y = (X[:, 0] > 0.8) & (abs(X[:, 1]) < 0.3)
    >>> abs(TSE().fit(X, y, coordinates=positions).components_).round().astype(int)
    array([[1, 0, 0],
           [0, 1, 0]])
    """

    def __init__(self, n_components: int = 2, *, n_directional: int = 1) -> None:
        self.n_components = n_components
        self.n_directional = n_directional

    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        count = require_count("n_directional", self.n_directional, most=int(self.n_components))
        events = whitening.apply(X[is_event])
        differences = self._differences(events, is_event)
        spectrum, first = leading_directions(
            directional_matrix(events), count, lambda: whitening.apply(X)
        )
        values = spectrum[: first.shape[1]]
        rest = null_space(first.T) if values.size else np.eye(len(first))
        second = rest.T @ _floored_inverse(differences) @ rest
        if values.size and second.any():
            second *= 0.5 * values[-1] / np.linalg.norm(second, 2)
        return (first * values) @ first.T + rest @ second @ rest.T


def neighbour_differences(events: Array, positions: Array) -> Array:
    """Return the mean of d dᵀ, for the differences d from each event to its nearest neighbour.

    Events at one location take their mean covariates, and tied neighbours share the weight.
    """
    # Imported here because scipy.spatial is slow to load and most fits never need it.
    from scipy.spatial import KDTree

    sites, site_of, counts = np.unique(positions, axis=0, return_inverse=True, return_counts=True)
    if len(sites) < 2:
        return np.zeros((events.shape[1], events.shape[1]))
    means = np.zeros((len(sites), events.shape[1]))
    np.add.at(means, site_of.ravel(), events)
    means /= counts[:, None]
    tree = KDTree(sites)
    nearest = tree.query(sites, k=2)[0][:, 1]
    within = tree.query_ball_point(sites, nearest * (1 + DISTANCE_TIE))
    sizes = np.array([len(found) for found in within])
    # Each site also finds itself, which adds a difference of zero.
    origins = np.repeat(np.arange(len(sites)), sizes)
    differences = means[origins] - means[np.concatenate(within)]
    differences *= np.sqrt(counts / (sizes - 1))[origins, None]
    return differences.T @ differences / len(events)


def _floored_inverse(differences: Array) -> Array:
    values, vectors = np.linalg.eigh(differences)
    largest = values.max(initial=0)
    if largest <= ABSOLUTE_ZERO:
        return np.zeros_like(differences)
    return (vectors / np.maximum(values, DIFFERENCE_FLOOR * largest)) @ vectors.T
