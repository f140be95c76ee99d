"""The principal support vector machine, for a continuous response."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ..._messages import listing, require_count, require_length
from ..._types import Array
from ..algebra.whitening import Whitening
from ..base import FLOATS, Needs
from ..linear import LinearReducer
from ..svm import solve_weighted_svms

_COST, _GENTLE_COST, _FEW_VALUES = 100.0, 2.0, 12


class PSVM(LinearReducer):
    """Principal support vector machine: the gradients that explain a measurement.

    For each cutoff c, with ỹ = 1 where the response is at least c and −1 elsewhere, it minimises

        βᵀΣβ + (λ/n) Σᵢ wᵢ [1 − ỹᵢ(α + βᵀ(xᵢ − x̄))]₊

    exactly. The directions are the leading eigenvectors of the sum of β βᵀ over the cutoffs, in
    whitened coordinates. Only the order of the responses matters, so taking logs changes nothing.
    In a scene, use ``scene.fit(PSVM(), mark="dbh")``.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.
    cost : float or None, default=None
        λ, the price of the hinge loss. None is 100, or 2 beside a covariate of few values, such as
        a class. At a high cost the margins would rest on its values, and hide all other covariates.
    n_cutoffs : int, default=9
        The cutoffs are this many equally spaced quantiles, or fewer where those tie.
    class_weight : "balanced" or None, default="balanced"
        "balanced" makes wᵢ = n / (2 × the rows on the same side of the cutoff). None makes it 1,
        as in Datta (2019, equation 2.6); a weak response then gives β = 0 away from the median.

    Attributes
    ----------
    components_, mean_, eigenvalues_, n_components_
        As in `WPSVM`. Each predictor is higher, on average, where the response is.
    cutoffs_ : ndarray of shape (H,)
        The values of c.
    normals_ : ndarray of shape (H, p)
        β for each cutoff, in the covariates' units.
    intercepts_ : ndarray of shape (H,)
        α for each cutoff, for centred covariates.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> model = PSVM(n_components=1).fit(X, np.exp(X[:, 0] - X[:, 2]))
    >>> (10 * model.components_).round().astype(int)
    array([[ 7,  0, -7]])
    """

    needs = Needs(mark=True)

    def __init__(
        self,
        n_components: int = 2,
        *,
        cost: float | None = None,
        n_cutoffs: int = 9,
        class_weight: str | None = "balanced",
    ) -> None:
        self.n_components = n_components
        self.cost = cost
        self.n_cutoffs = n_cutoffs
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the predictors of the numbers `y`, from covariates `X` of shape (n, p)."""
        require_count("n_components", self.n_components)
        rows, y = validate_data(self, X, y, dtype=FLOATS, ensure_min_samples=2, y_numeric=True)
        if (response := np.asarray(y)).dtype.kind not in "biuf":
            raise ValueError(f"y must hold numbers; got {listing(response[:3])}.")
        self._fit(rows, response.astype(float))
        return self

    def _candidate_matrix(self, X: Array, response: Array, whitening: Whitening) -> Array:
        whitened = whitening.apply(X)
        self.cutoffs_ = _cutoffs(response, require_count("n_cutoffs", self.n_cutoffs))
        # The weight one half treats both sides alike, and halves the cost.
        counts = (len(np.unique(column)) for column in X[:: len(X) // 2000 + 1].T)
        usual = _GENTLE_COST if any(1 < count <= _FEW_VALUES for count in counts) else _COST
        cost = 2 * require_length("cost", usual if self.cost is None else self.cost)
        paths = [
            solve_weighted_svms(
                whitened, response >= c, cost=cost, weights=[0.5], class_weight=self.class_weight
            )
            for c in self.cutoffs_
        ]
        normals = np.vstack([path.normals for path in paths])
        self.normals_ = normals @ whitening.matrix.T
        self.intercepts_ = np.concatenate([path.intercepts for path in paths])
        return normals.T @ normals

    def _high_rows(self, response: Array) -> Array:
        return response >= _cutoffs(response, 1)[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = None
        return tags


def _cutoffs(response: Array, count: int) -> Array:
    """Distinct quantiles, each with some rows below it."""
    above_least = response[response > response.min()]
    if not above_least.size:
        raise ValueError(f"The response must vary; got {response[0]:g} in every row.")
    quantiles = np.quantile(response, np.arange(1, count + 1) / (count + 1), method="higher")
    return np.unique(quantiles.clip(min=above_least.min()))
