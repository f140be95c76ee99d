"""Several screens as one."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from .._types import Array
from .base import Screen
from .linear import HOLP, SIS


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
