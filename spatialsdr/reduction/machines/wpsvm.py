"""The linear weighted principal support vector machine."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..._messages import require_length
from ..._types import Array
from ..algebra.whitening import Whitening
from ..linear import LinearReducer
from ..svm import solve_weighted_svms
from .relevance import noise_share, shrink_normals


class WPSVM(LinearReducer):
    """Weighted principal support vector machine (Shin et al. 2017; Datta 2019).

    For each weight π, with y = 1 at events and −1 at dummies, it minimises

        βᵀΣβ + (λ/n) Σᵢ cᵢ [1 − yᵢ(α + βᵀ(xᵢ − x̄))]₊

    exactly, where Σ is the sample covariance and cᵢ is 1 − π for events and π for dummies.
    The directions are the leading eigenvectors of the sum of β βᵀ over the weights, after
    each β is scaled and shrunk.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.
    cost : float, default=200
        λ, the price of the hinge loss.
    weights : "auto", "uniform" or array-like, default="auto"
        The values of π. "auto" spaces them equally inside the range where β is not zero,
        and "uniform" inside (0, 1).
    n_weights : int, default=20
        Number of weights, unless ``weights`` lists them.
    class_weight : "balanced" or None, default="balanced"
        "balanced" multiplies cᵢ by n / (2 × the size of the row's class).
    normalize : bool, default=True
        Scale each β to unit length in the sum, so that all weights count alike.
    shrinkage : float, default=2
        Strength of a ridge on the standardised loadings of each β in the sum, heavier on
        covariates that seem not to matter. It is multiplied by the share of the separation of
        events from dummies that chance would give, so it fades as events accumulate. With 0,
        the predictors are the same for any invertible mixture of the covariates.
    whiten : bool, default=True
        Take lengths and eigenvectors in whitened coordinates. If False they are taken in the
        covariates' own, and the result depends on the units.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, p)
        Directions in the covariates' units. Each predictor has unit variance over the
        training rows, and events score above dummies on average.
    mean_ : ndarray of shape (p,)
        Mean x̄ of the training rows, which ``transform`` subtracts.
    eigenvalues_ : ndarray of shape (p,)
        The candidate matrix's whole spectrum, largest first.
    n_components_ : int
        Number of predictors: at most the number of nonzero eigenvalues.
    weights_ : ndarray of shape (H,)
        The values of π.
    normals_ : ndarray of shape (H, p)
        β for each weight, neither scaled nor shrunk, in the covariates' units. Zero solutions
        are exact zeros.
    intercepts_ : ndarray of shape (H,)
        α for each weight, for centred covariates: the decision values are
        ``(X - mean_) @ normals_.T + intercepts_``.

    Notes
    -----
    The published recipe is ``WPSVM(cost=1, weights="uniform", class_weight=None,
    normalize=False, shrinkage=0, whiten=False)``. Most of its weights give β = 0 when dummies
    outnumber events, and its errors are inflated where the covariates vary little, which is why
    the defaults differ.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> model = WPSVM(n_components=1).fit(X, X[:, 0] - X[:, 2] > 1)
    >>> (10 * model.components_).round().astype(int)
    array([[ 7,  0, -7]])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        cost: float = 200.0,
        weights: str | ArrayLike = "auto",
        n_weights: int = 20,
        class_weight: str | None = "balanced",
        normalize: bool = True,
        shrinkage: float = 2.0,
        whiten: bool = True,
    ) -> None:
        self.n_components = n_components
        self.cost = cost
        self.weights = weights
        self.n_weights = n_weights
        self.class_weight = class_weight
        self.normalize = normalize
        self.shrinkage = shrinkage
        self.whiten = whiten

    def _candidate_matrix(self, X: Array, is_event: Array, whitening: Whitening) -> Array:
        if self.shrinkage != 0:
            require_length("shrinkage, unless 0,", self.shrinkage)
        whitened = whitening.apply(X)
        path = solve_weighted_svms(
            whitened,
            is_event,
            cost=self.cost,
            weights=self.weights,
            n_weights=self.n_weights,
            class_weight=self.class_weight,
        )
        self.weights_ = path.weights
        self.normals_ = path.normals @ whitening.matrix.T
        self.intercepts_ = path.intercepts
        measured = path.normals if self.whiten else self.normals_
        normals = scaled_normals(path.normals, unit_in=measured if self.normalize else None)
        if self.shrinkage and normals.any():
            strength = self.shrinkage * noise_share(whitened, is_event)
            normals = shrink_normals(normals, whitening, strength)
        return normals.T @ normals

    def _directions(
        self, candidate: Array, whitening: Whitening, whitened_rows: Callable[[], Array]
    ) -> tuple[Array, Array]:
        if self.whiten:
            return super()._directions(candidate, whitening, whitened_rows)
        # The rank is judged while whitened: in raw units a real eigenvalue can be any size.
        values, vectors = np.linalg.eigh(candidate)
        spectrum, _ = super()._directions(candidate, whitening, whitened_rows)
        kept = spectrum[::-1] > 0
        root = whitening.matrix @ (vectors[:, kept] * np.sqrt(values[kept]))
        raw, singular_values, _ = np.linalg.svd(root, full_matrices=False)
        directions = whitening.inverse @ raw[:, : int(self.n_components)]
        return singular_values**2, directions / np.linalg.norm(directions, axis=0)


def printed_wpsvm(n_components: int = 2) -> WPSVM:
    """Linear WPSVM as Datta (2019) prints it: λ = 1, 20 even weights, and no other refinement."""
    return WPSVM(
        n_components,
        cost=1,
        weights="uniform",
        class_weight=None,
        normalize=False,
        shrinkage=0,
        whiten=False,
    )


def scaled_normals(normals: Array, *, unit_in: Array | None) -> Array:
    """Divide each row of ``normals`` by the length of its ``unit_in`` row, if that is given."""
    if unit_in is None:
        return normals
    lengths = np.linalg.norm(unit_in, axis=1)
    return normals[lengths > 0] / lengths[lengths > 0, None]
