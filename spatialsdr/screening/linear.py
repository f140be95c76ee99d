"""Screens by linear coefficients, marginal and joint, and several screens as one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, get_blas_funcs, pinvh
from sklearn.base import clone

from .._messages import require_length
from .._types import Array
from .base import Screen, column_blocks, require_finite

_LARGEST_GRAM = 30_000


class SIS(Screen):
    """Sure independence screening (Fan and Lv 2008): each column's absolute correlation with y.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default ⌊n / ln n⌋.

    Attributes
    ----------
    scores_ : ndarray of shape (p,)
    ranking_ : ndarray of shape (p,)
        1 for the best column.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 200))
    >>> SIS(1).fit(X, X[:, 7]).get_support(indices=True).tolist()
    [7]
    """

    def _score(self, X: Array, y: Array) -> Array:
        return np.abs(_products(X, y)) / len(y)


class HOLP(Screen):
    """Joint screening (Wang and Leng 2016; Datta 2019): the size of each ridge coefficient.

    With Z the standardised columns, β = Zᵀ(ZZᵀ + λI)⁻¹y. Unlike a marginal screen, it finds a
    column whose effect is masked by correlated ones. With λ = 0 any correlation between rows
    cancels, so family data need no variance estimate. X is read in blocks of columns.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default ⌊n / ln n⌋.
    ridge : float or "auto"
        λ. "auto" is 0 where p ≥ n, and n otherwise.

    Attributes
    ----------
    scores_, ranking_
        As in `SIS`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 200))
    >>> HOLP(2).fit(X, X[:, 3] - X[:, 7]).get_support(indices=True).tolist()
    [3, 7]
    """

    def __init__(
        self, n_features_to_select: int | None = None, *, ridge: float | str = "auto"
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.ridge = ridge

    def _score(self, X: Array, y: Array) -> Array:
        n_rows, n_columns = X.shape
        if min(X.shape) > _LARGEST_GRAM:
            raise ValueError(
                f"HOLP needs at most {_LARGEST_GRAM:,} rows or columns; got {X.shape}. Use SIS."
            )
        if self.ridge == "auto":
            ridge = 0.0 if n_columns >= n_rows else float(n_rows)
        else:
            ridge = (
                0.0 if self.ridge == 0 else require_length("ridge, unless 0 or 'auto',", self.ridge)
            )
        return np.abs(_wide(X, y, ridge) if n_columns >= n_rows else _tall(X, y, ridge))


def _standard_blocks(X: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Each block's centred columns, their means, and 1 / their deviations (0 if constant)."""
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    # Blocks that stay in the cache, but are wide enough for BLAS.
    for columns, block in column_blocks(X, int(np.clip(256 * len(X), 2**17, 2**20)), check=False):
        centred: Array = block.astype(dtype)
        with np.errstate(invalid="ignore"):
            mean = np.ones(len(X)) @ centred / len(X)
        # A gap shows in the mean, which saves a pass over the block.
        if not np.isfinite(mean).all():
            require_finite(block, columns.start)
        centred -= mean.astype(dtype)
        deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X))
        varies = deviation > np.finfo(dtype).eps * np.abs(mean) * (
            2 if dtype is np.float32 else len(X)
        )
        yield centred, mean, np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)


def _products(X: Array, y: Array) -> Array:
    """Zᵀy, for a centred y."""
    return np.concatenate([y @ centred * inverse for centred, _, inverse in _standard_blocks(X)])


def _wide(X: Array, y: Array, ridge: float) -> Array:
    gram, inverses = np.zeros((len(X), len(X)), order="F"), []
    for centred, _, inverse in _standard_blocks(X):
        centred *= inverse
        inverses.append(inverse)
        syrk = get_blas_funcs("syrk", (centred,))
        # Either layout goes to BLAS uncopied. Single precision is summed in double.
        matrix, trans = (centred, 0) if centred.flags.f_contiguous else (centred.T, 1)
        if centred.dtype == gram.dtype:
            syrk(1.0, matrix, beta=1.0, c=gram, trans=trans, overwrite_c=True)
        else:
            gram += syrk(1.0, matrix, trans=trans)
    # Centring leaves ZZᵀ singular along the vector of ones, to which y is orthogonal.
    dual = _solve(gram + np.trace(gram) / len(X) ** 2, y, ridge, inverses[0].dtype)
    dual -= dual.mean()
    # As the weights sum to zero, the columns need no centring here.
    return np.concatenate(
        [dual @ block for _, block in column_blocks(X, check=False)]
    ) * np.concatenate(inverses)


def _tall(X: Array, y: Array, ridge: float) -> Array:
    moments = [(mean, inverse, y @ centred) for centred, mean, inverse in _standard_blocks(X)]
    mean, inverse, products = map(np.concatenate, zip(*moments, strict=True))
    gram, step = np.zeros((X.shape[1],) * 2), max(2**20 // X.shape[1], 256)
    for start in range(0, len(X), step):
        rows = X[start : start + step] - mean
        gram += rows.T @ rows
    return _solve(gram * np.outer(inverse, inverse), products * inverse, ridge, inverse.dtype) * (
        inverse > 0
    )


def _solve(upper: Array, target: Array, ridge: float, precision: np.dtype) -> Array:
    """Solve a symmetric system given by its upper triangle; least norm where rows repeat."""
    upper[np.diag_indices_from(upper)] += ridge
    negligible = max(10 * float(np.finfo(precision).eps), 1e-11)
    with suppress(LinAlgError):
        factor = cho_factor(upper, check_finite=False)
        if np.diag(factor[0]).min() ** 2 > negligible * np.diag(upper).max():
            return cho_solve(factor, target, check_finite=False)
    return pinvh(upper, lower=False, rtol=negligible) @ target


class Combined(Screen):
    """Orders columns by the best rank that any of several screens gives them.

    The default, HOLP and SIS, covers for the coefficient of HOLP that can pass through zero among
    strongly correlated columns. For map layers, ``screens=[HOLP(), NEL()]`` also finds peaks.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default ⌊n / ln n⌋.
    screens : sequence of one-pass screens, optional

    Attributes
    ----------
    scores_ : ndarray of shape (p,)
        One over the best rank; the mean rank breaks ties.
    ranking_ : ndarray of shape (p,)

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 200))
    >>> Combined(2).fit(X, X[:, 3] - X[:, 7]).get_support(indices=True).tolist()
    [3, 7]
    """

    def __init__(
        self, n_features_to_select: int | None = None, *, screens: Sequence[Screen] | None = None
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.screens = screens

    def _score(self, X: Array, y: Array) -> Array:
        screens = (HOLP(), SIS()) if self.screens is None else self.screens
        if not screens or not all(isinstance(screen, Screen) for screen in screens):
            raise ValueError(
                f"screens must be one-pass screens such as HOLP(); got {self.screens!r}."
            )
        fitted = [clone(screen).fit(X, y) for screen in screens]
        ranks = np.array([screen.ranking_ for screen in fitted])
        varies = np.any([screen.scores_ > 0 for screen in fitted], axis=0)
        return varies / (ranks.min(axis=0) + (ranks.mean(axis=0) - 1) / X.shape[1])
