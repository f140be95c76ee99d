"""The kernel weighted principal support vector machine."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._messages import listing, require_count, require_length
from ..._types import Array
from ..algebra.directions import event_signs, leading_directions
from ..algebra.rows import canonical_key, distinct_rows, draw_rows, map_rows
from ..algebra.whitening import standardization
from ..base import Reducer
from ..svm import solve_weighted_svms
from .kernel_features import (
    KernelExpansion,
    exact_components,
    median_distance,
    nystrom_components,
)
from .least_squares import WEIGHTS, fit_machine, telling_rows
from .ranks import HalfRanks
from .relevance import relevance_scales, separations, sparse_scales
from .rising_link import RisingLink
from .wpsvm import scaled_normals

# The exact kernel takes memory in n² and time in n³.
EXACT_ROW_LIMIT = 5000
NYSTROM_BASIS_SIZE = 40
BANDWIDTH_SAMPLE_SIZE = 400
# The default shrinkage acts as a prior worth this many events, down to a floor.
PRIOR_EVENTS = 25
LEAST_SHRINKAGE = 0.01
GAUSSIAN_OPTIONS = (
    "cost",
    "weights",
    "n_weights",
    "class_weight",
    "normalize",
    "n_basis",
    "shrinkage",
    "bandwidth",
)


class KernelWPSVM(Reducer):
    """Nonlinear sufficient predictors from a kernel; the estimator whose maps predict best.

    By default each covariate is put half way between its z-score and its rank, and a principal
    least-squares machine is fitted on the Laplace kernel exp(−Σ|difference| / σ). SP1 ranks
    places as the intensity does. With the Gaussian kernel exp(−distance² / (2σ²)), it is
    `WPSVM` on the kernel's leading principal components. Both work from landmarks
    (Nyström's method), so time and memory are at most linear in the number of rows.

    Parameters
    ----------
    n_components : int, default=2
        Most predictors to return.
    kernel : {"auto", "laplace", "gaussian"}, default="auto"
        "auto" is Laplace, unless an option that only the Gaussian kernel has is changed.
    relevance : bool, default=True
        Stretch the covariates whose trend or curvature stands out from the others', so that
        many idle covariates do not hide a few that matter.
    n_landmarks : int or None, default=256
        Most landmarks to draw from the distinct rows. None uses the exact Gaussian kernel
        matrix, which is refused above 5,000 rows.
    cost, weights, n_weights, class_weight, normalize
        Gaussian only. As in `WPSVM`, but by default the cost is 20 and the normals keep
        their lengths: with many features, the short normals of the extreme weights are noise.
    n_basis : int or None, default=None
        Gaussian only. Most features to keep. None means 40 with landmarks, and n / 4 with the
        exact kernel.
    shrinkage : float or None, default=None
        Gaussian only. Each feature is divided by √(its variance + ``shrinkage`` × the largest
        variance), which damps the weak, rough ones. 0 whitens them all. None means 25 divided
        by the number of events, and at least 0.01.
    bandwidth : float or None, default=None
        Gaussian only. σ, in scaled standard deviations. None takes the median distance between
        events and dummies: 400 of each with landmarks, and all of them with the exact kernel.
    random_state : int, Generator or None, default=0
        Seeds the draws. They do not depend on the order of rows or columns, or on units.

    Attributes
    ----------
    kernel_ : str
        "laplace" or "gaussian".
    eigenvalues_ : ndarray
        The candidate matrix's whole spectrum, largest first. With the Laplace kernel, the
        variance of the machines' fits that each predictor explains.
    n_components_ : int
        Number of predictors: at most the number of nonzero eigenvalues. Each has zero mean
        and unit variance over the rows used, and events score above dummies on average.
        The Laplace kernel uses up to 10,000 events, and 3,000 dummies or two for each event.
    n_basis_ : int
        Number of features used.
    bandwidth_ : float
        σ.
    relevance_ : ndarray of shape (p,)
        The factor on each standardised covariate; all 1 without ``relevance``.
    mean_ : ndarray of shape (p,)
        Mean of the training rows.
    link_ : callable or None
        Laplace only. From predictors to log odds, learned from leave-one-out values of SP1.
    weights_, normals_, intercepts_ : ndarray
        As in `WPSVM`, with the features in place of the covariates.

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
        kernel: str = "auto",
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
        self.kernel = kernel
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

    def fit(self, X: ArrayLike, y: ArrayLike, is_window: ArrayLike | None = None) -> Self:
        """Learn the sufficient predictors.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Covariates at events and dummies.
        y : array-like of shape (n,)
            Any two values, of which the larger marks the events.
        is_window : array-like of bool, shape (n,), optional
            Where the dummies are a target group, marks further dummies that sample the window
            evenly. The Laplace kernel gives them 15% of the dummies' weight.

        Returns
        -------
        self
        """
        return self._learn(X, y, is_window=is_window)

    def _fit(self, X: Array, is_event: Array, is_window: ArrayLike | None = None) -> None:
        self._check_kernel_options(len(X))
        self.kernel_ = chosen_kernel(self)
        self.mean_, self._inverse_scale, _ = standardization(X)
        self.relevance_ = np.ones(X.shape[1])
        self._ranks: HalfRanks | None = None
        self.link_: RisingLink | None = None
        if self.kernel_ == "laplace":
            self._fit_laplace(X, is_event, _window_mask(is_window, is_event))
        elif is_window is None:
            self._fit_gaussian(X, is_event)
        else:
            raise ValueError("is_window needs the Laplace kernel; got the Gaussian one.")

    def _fit_laplace(self, X: Array, is_event: Array, is_window: Array) -> None:
        generator, rows = np.random.default_rng(self.random_state), self._standardize(X)
        n_events, used = int(is_event.sum()), telling_rows(rows, is_event, is_window, generator)
        rows, is_event, is_window = rows[used], is_event[used], is_window[used]
        self._ranks = HalfRanks.of(rows, is_window if is_window.any() else ~is_event)
        rows = self._ranks(rows)
        compared = rows[~is_window], is_event[~is_window]
        if self.relevance:
            self.relevance_ = sparse_scales(*compared)
        machine = fit_machine(
            rows * self.relevance_,
            is_event,
            is_window,
            n_events=n_events,
            separation=separations(*compared).max(),
            n_landmarks=require_count("n_landmarks", self.n_landmarks),
            n_components=int(self.n_components),
            generator=generator,
        )
        self._predictors, self.link_ = machine.predictors, machine.link
        self.weights_, self.normals_ = WEIGHTS.copy(), machine.solutions[:-1].T
        self.intercepts_, self.eigenvalues_ = machine.solutions[-1], machine.eigenvalues
        self.bandwidth_ = machine.predictors.bandwidth
        self.n_basis_, self.n_components_ = machine.predictors.coefficients.shape

    def _fit_gaussian(self, X: Array, is_event: Array) -> None:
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
        if self._ranks is None:
            return (X - self.mean_) * (self._inverse_scale * self.relevance_)
        return self._ranks((X - self.mean_) * self._inverse_scale) * self.relevance_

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


def chosen_kernel(estimator: KernelWPSVM) -> str:
    """The kernel that the estimator's options ask for."""
    if estimator.kernel not in ("auto", "laplace", "gaussian"):
        raise ValueError(
            f"kernel must be 'auto', 'laplace' or 'gaussian'; got {estimator.kernel!r}."
        )
    plain = KernelWPSVM()
    changed = [
        name
        for name in GAUSSIAN_OPTIONS
        if not np.array_equal(getattr(estimator, name), getattr(plain, name))
    ]
    if estimator.n_landmarks is None:
        changed.append("n_landmarks=None")
    if changed and estimator.kernel == "laplace":
        raise ValueError(
            f"Only the Gaussian kernel takes {listing(changed)}; got kernel='laplace'."
        )
    return "gaussian" if changed or estimator.kernel == "gaussian" else "laplace"


def _window_mask(is_window: ArrayLike | None, is_event: Array) -> Array:
    mask = np.zeros_like(is_event) if is_window is None else np.asarray(is_window)
    if mask.dtype != bool or mask.shape != is_event.shape:
        raise ValueError(
            f"is_window must be True or False for each of {len(is_event):,} rows; "
            f"got {mask.dtype} of shape {mask.shape}."
        )
    if mask[is_event].any() or mask[~is_event].all():
        raise ValueError(
            f"is_window must mark no event and not every dummy; got {mask[is_event].sum():,} "
            f"events, and {mask[~is_event].sum():,} of {(~is_event).sum():,} dummies."
        )
    return mask
