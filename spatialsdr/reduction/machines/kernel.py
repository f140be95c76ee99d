"""The kernel weighted principal support vector machine."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._messages import listing, require_count, require_length
from ..._types import Array
from ..algebra.whitening import standardization
from ..base import Needs, Reducer
from ..links.rising import RisingLink
from ..predictors import Columns, Predictors
from .gaussian import GaussianMachine
from .laplace import WEIGHTS, LaplaceMachine

# The exact kernel takes memory in n² and time in n³.
EXACT_ROW_LIMIT = 5000
_GAUSSIAN_OPTIONS = "cost weights n_weights class_weight normalize n_basis shrinkage bandwidth"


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
    kernel : {"laplace", "gaussian"}, default="laplace"
        An option that only the Gaussian kernel has is an error with the other.
    relevance : bool, default=True
        Stretch the covariates whose trend or curvature stands out from the others', so that
        many idle covariates do not hide a few that matter.
    n_landmarks : int or None, default=256
        Most landmarks. Each is the mean of five like dummies, and never an event. None uses
        the exact Gaussian kernel matrix, which takes at most 5,000 rows and cannot be saved.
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
        The Laplace kernel uses up to 10,000 events, and 2,000 dummies or two for each event,
        most of them where events are.
    n_basis_ : int
        Number of features used.
    bandwidth_ : float
        σ.
    relevance_ : ndarray of shape (p,)
        The factor on each standardised covariate; all 1 without ``relevance``.
    mean_ : ndarray of shape (p,)
        Mean of the training rows.
    link_ : callable or None
        Laplace only. From predictors to log intensity, learned from leave-one-out values of SP1.
    weights_, normals_, intercepts_ : ndarray
        As in `WPSVM`, with the features in place of the covariates.

    Notes
    -----
    The published recipe is `printed_kernel_wpsvm`. Its n / 4 undamped features fit noise: they
    separate even a completely random pattern from its training dummies.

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
        kernel: str = "laplace",
        cost: float | None = None,
        weights: str | ArrayLike | None = None,
        n_weights: int | None = None,
        class_weight: str | None = "auto",
        normalize: bool | None = None,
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

    @property
    def needs(self) -> Needs:
        return Needs(takes=("is_window",) * (self.kernel == "laplace"))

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

    def reweighted(
        self, X: Array, y: Array, copies: Array, *, is_window: Array, **_: Any
    ) -> list[Predictors] | None:
        """SP1 if each row were there (resamples, n) times; None if only a refit can tell."""
        if isinstance(self._machine, GaussianMachine):
            return None
        first = self.predictors_.first(1)
        steps = self._machine.reweighted(X, y == 1, is_window, copies)
        return [replace(first, weights=step[:-1, None], offset=-step[-1:]) for step in steps]

    def _fit(self, X: Array, is_event: Array, is_window: ArrayLike | None = None) -> None:
        options = self._checked_options(len(X), is_window)
        self.mean_, inverse_scale, _ = standardization(X)
        data = X, Columns.of(np.ones(X.shape[1], bool), self.mean_, inverse_scale), is_event
        machine: LaplaceMachine | GaussianMachine
        if self.kernel == "laplace":
            machine = LaplaceMachine.fit(*data, _window_mask(is_window, is_event), **options)
            self.weights_, self.normals_ = WEIGHTS.copy(), machine.solutions[:-1].T
            self.intercepts_, self.unseen_ = machine.solutions[-1], machine.unseen[0]
            self.link_ = RisingLink.fit(*machine.unseen) if machine.predictors.count else None
        else:
            machine = GaussianMachine.fit(*data, **options)
            self.weights_, self.normals_ = machine.path.weights, machine.path.normals
            self.intercepts_, self.link_ = machine.path.intercepts, None
        self._machine, self.kernel_, self.predictors_ = machine, self.kernel, machine.predictors
        self.eigenvalues_, self.n_components_ = machine.eigenvalues, machine.predictors.count
        self.bandwidth_, self.relevance_ = machine.bandwidth, machine.relevance
        self.n_basis_ = self.normals_.shape[1]

    def _checked_options(self, n_rows: int, is_window: ArrayLike | None) -> dict[str, Any]:
        """The options of the kernel's machine."""
        if self.kernel not in ("laplace", "gaussian"):
            raise ValueError(f"kernel must be 'laplace' or 'gaussian'; got {self.kernel!r}.")
        own = {name: getattr(self, name) for name in _GAUSSIAN_OPTIONS.split()}
        # None is a choice of class_weight.
        own = {name: it for name, it in own.items() if it is not None or name == "class_weight"}
        if self.class_weight == "auto":
            del own["class_weight"]
        foreign = [*own, *["n_landmarks=None"] * (self.n_landmarks is None)]
        if self.kernel == "laplace" and foreign:
            raise ValueError(
                f"Only the Gaussian kernel takes {listing(foreign)}; got kernel='laplace'. "
                "Pass kernel='gaussian' too."
            )
        if self.kernel == "gaussian" and is_window is not None:
            raise ValueError("is_window needs the Laplace kernel; got the Gaussian one.")
        if self.shrinkage not in (None, 0):
            require_length("shrinkage, unless 0,", self.shrinkage)
        if self.bandwidth is not None:
            require_length("bandwidth", self.bandwidth)
        if self.n_basis is not None:
            require_count("n_basis", self.n_basis)
        if self.n_landmarks is None and n_rows > EXACT_ROW_LIMIT:
            raise ValueError(
                f"The exact kernel (n_landmarks=None) takes at most {EXACT_ROW_LIMIT:,} rows; "
                f"got {n_rows:,}. Use n_landmarks=256, whose cost is linear in the rows."
            )
        count = self.n_landmarks
        return own | {
            "relevance": self.relevance,
            "n_landmarks": None if count is None else require_count("n_landmarks", count),
            "n_components": int(self.n_components),
            "generator": np.random.default_rng(self.random_state),
        }


def printed_kernel_wpsvm(n_components: int = 2) -> KernelWPSVM:
    """Kernel WPSVM as Datta (2019) prints it: n / 4 eigenfunctions of the exact kernel matrix."""
    return KernelWPSVM(
        n_components,
        kernel="gaussian",
        n_landmarks=None,
        relevance=False,
        shrinkage=0,
        cost=1,
        weights="uniform",
        class_weight=None,
    )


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
