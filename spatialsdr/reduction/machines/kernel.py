"""The kernel weighted principal support vector machine."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..._messages import require_count, require_length
from ..._types import Array
from ..algebra.rows import canonical_key, distinct_rows, draw_rows, map_rows
from ..algebra.spectrum import event_signs, leading_directions
from ..algebra.whitening import standardization
from ..base import Reducer
from .kernel_features import (
    KernelExpansion,
    exact_components,
    median_distance,
    nystrom_components,
)
from .relevance import relevance_scales
from .svm import solve_weighted_svms
from .wpsvm import scaled_normals

# The exact kernel takes memory in n² and time in n³.
EXACT_ROW_LIMIT = 5000
NYSTROM_BASIS_SIZE = 40
BANDWIDTH_SAMPLE_SIZE = 400
# The default shrinkage acts as a prior worth this many events, down to a floor.
PRIOR_EVENTS = 25
LEAST_SHRINKAGE = 0.01


class KernelWPSVM(Reducer):
    """Nonlinear sufficient predictors: :class:`WPSVM` on features of a Gaussian kernel.

    The covariates are standardised and scaled by their relevance, and the features are the
    leading principal components of the kernel exp(−distance² / (2σ²)). By default these come
    from landmarks (Nyström's method), so time and memory are linear in the number of rows.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.
    cost, weights, n_weights, class_weight, normalize
        As in :class:`WPSVM`, but by default the cost is 20 and the normals keep their lengths:
        with many features, the short normals of the extreme weights are mostly noise.
    relevance : bool, default=True
        Stretch the covariates whose trend or curvature stands out from the others', so that
        many idle covariates do not hide a few that matter.
    n_landmarks : int or None, default=256
        Most landmarks to draw from the distinct rows. None uses the exact kernel matrix,
        which is refused above 5,000 rows.
    n_basis : int or None, default=None
        Most features to keep. None means 40 with landmarks, and n / 4 with the exact kernel.
    shrinkage : float or None, default=None
        Each feature is divided by √(its variance + ``shrinkage`` × the largest variance),
        which damps the weak, rough ones. 0 whitens them all. None means 25 divided by the
        number of events, and at least 0.01.
    bandwidth : float or None, default=None
        σ, in scaled standard deviations. None takes the median distance between events and
        dummies: 400 of each with landmarks, and all of them with the exact kernel.
    random_state : int, Generator or None, default=0
        Seeds the draws. They do not depend on the order of rows or columns, or on units.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_basis_,)
        The candidate matrix's whole spectrum, largest first.
    n_components_ : int
        Number of predictors: at most the number of nonzero eigenvalues. Each has zero mean
        and unit variance over the training rows, and events score above dummies on average.
    n_basis_ : int
        Number of features used.
    bandwidth_ : float
        σ.
    relevance_ : ndarray of shape (p,)
        The factor on each standardised covariate; all 1 without ``relevance``.
    mean_ : ndarray of shape (p,)
        Mean of the training rows.
    weights_, normals_, intercepts_ : ndarray
        As in :class:`WPSVM`, with the features in place of the covariates.

    Notes
    -----
    The published recipe is ``KernelWPSVM(n_landmarks=None, relevance=False, shrinkage=0,
    cost=1, weights="uniform", class_weight=None)``. Its n / 4 undamped features fit
    noise: they separate even a completely random pattern from its training dummies.

    Examples
    --------
    Events on a disc, which no linear predictor can describe:

    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> model = KernelWPSVM(n_components=1).fit(X, np.hypot(*X.T) < 0.7)
    >>> np.sign(model.transform([[0, 0], [2, 0], [-2, 0]])).ravel()
    array([ 1., -1., -1.])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        cost: float = 20.0,
        weights: str | ArrayLike = "auto",
        n_weights: int = 20,
        class_weight: str | None = "balanced",
        normalize: bool = False,
        relevance: bool = True,
        n_landmarks: int | None = 256,
        n_basis: int | None = None,
        shrinkage: float | None = None,
        bandwidth: float | None = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.n_components = n_components
        self.cost = cost
        self.weights = weights
        self.n_weights = n_weights
        self.class_weight = class_weight
        self.normalize = normalize
        self.relevance = relevance
        self.n_landmarks = n_landmarks
        self.n_basis = n_basis
        self.shrinkage = shrinkage
        self.bandwidth = bandwidth
        self.random_state = random_state

    def _fit(self, X: Array, is_event: Array) -> None:
        self._check_kernel_options(len(X))
        self.mean_, self._inverse_scale, _ = standardization(X)
        self.relevance_ = np.ones(X.shape[1])
        if self.relevance:
            self.relevance_ = relevance_scales(self._standardize(X), is_event)
        basis, variances = self._principal_components(self._standardize(X), is_event)
        shrinkage = self.shrinkage
        if shrinkage is None:
            shrinkage = max(PRIOR_EVENTS / is_event.sum(), LEAST_SHRINKAGE)
        damping = 1 / np.sqrt(variances + shrinkage * variances.max(initial=0))
        basis = replace(basis, coefficients=basis.coefficients * damping)
        features = self._evaluate(basis, X)
        path = solve_weighted_svms(
            features,
            is_event,
            cost=self.cost,
            weights=self.weights,
            n_weights=self.n_weights,
            class_weight=self.class_weight,
        )
        normals = scaled_normals(path.normals, unit_in=path.normals if self.normalize else None)
        candidate = normals.T @ normals
        spectrum, directions = leading_directions(candidate, self.n_components, lambda: features)
        scores = features @ directions
        deviations = np.sqrt((scores**2).sum(axis=0) / (len(X) - 1))
        scores /= deviations
        directions = directions / deviations * event_signs(scores[is_event], lambda: scores)

        self._predictors = replace(basis, coefficients=basis.coefficients @ directions)
        self.weights_, self.normals_, self.intercepts_ = path.weights, path.normals, path.intercepts
        self.bandwidth_ = basis.bandwidth
        self.eigenvalues_ = spectrum
        self.n_basis_, self.n_components_ = directions.shape

    def _transform(self, X: Array) -> Array:
        return self._evaluate(self._predictors, X)

    def _standardize(self, X: Array) -> Array:
        return (X - self.mean_) * (self._inverse_scale * self.relevance_)

    def _evaluate(self, functions: KernelExpansion, X: Array) -> Array:
        return map_rows(lambda rows: functions(self._standardize(rows)), X, width=X.shape[1])

    def _principal_components(self, rows: Array, is_event: Array) -> tuple[KernelExpansion, Array]:
        generator = np.random.default_rng(self.random_state)
        key = canonical_key(rows, is_event)
        size = len(rows) if self.n_landmarks is None else BANDWIDTH_SAMPLE_SIZE
        bandwidth = self.bandwidth or median_distance(
            rows, is_event, key, size=size, generator=generator
        )
        if self.n_landmarks is None:
            return exact_components(rows, bandwidth, self.n_basis or max(len(rows) // 4, 1))
        distinct, _ = distinct_rows(rows)
        landmarks = rows[draw_rows(distinct, key, int(self.n_landmarks), generator)]
        return nystrom_components(rows, landmarks, bandwidth, self.n_basis or NYSTROM_BASIS_SIZE)

    def _check_kernel_options(self, n_rows: int) -> None:
        if self.shrinkage not in (None, 0):
            require_length("shrinkage, unless 0,", self.shrinkage)
        if self.bandwidth is not None:
            require_length("bandwidth", self.bandwidth)
        if self.n_basis is not None:
            require_count("n_basis", self.n_basis)
        if self.n_landmarks is not None:
            require_count("n_landmarks", self.n_landmarks)
        elif n_rows > EXACT_ROW_LIMIT:
            raise ValueError(
                f"The exact kernel (n_landmarks=None) takes at most {EXACT_ROW_LIMIT:,} rows; "
                f"got {n_rows:,}. Use n_landmarks=256, whose cost is linear in the rows."
            )
