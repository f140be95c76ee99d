"""What every estimator shares: its contract with scikit-learn, and its labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._messages import require_count, tell
from .._types import Array
from .predictors import Predictors

# Single precision is widened a block at a time, which spares a copy of a large raster.
FLOATS = [np.float64, np.float32]


@dataclass(frozen=True)
class Needs:
    """What an estimator asks of whoever makes its sample."""

    #: The "usual" count, "many", or a "census" of the window, by which it alone is then whitened.
    dummies: str = "usual"
    #: The further arguments of its `fit`.
    takes: tuple[str, ...] = ()
    #: Whether it explains a measurement of the events, and so has no use for dummies.
    mark: bool = False


class Reducer(TransformerMixin, BaseEstimator, ABC):
    """Base of the transformers that learn predictors from events and dummies."""

    n_components: int
    n_components_: int
    predictors_: Predictors

    @property
    def needs(self) -> Needs:
        return Needs()

    @abstractmethod
    def _fit(self, X: Array, is_event: Array) -> None:
        """Learn from validated rows, and set ``predictors_`` and ``n_components_``."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the sufficient predictors.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Covariates at events and dummies.
        y : array-like of shape (n,)
            Any two values, of which the larger marks the events.

        Returns
        -------
        self
        """
        return self._learn(X, y)

    def _learn(self, X: ArrayLike, y: ArrayLike, **extras: Any) -> Self:
        require_count("n_components", self.n_components)
        rows, labels = validate_data(self, X, y, dtype=FLOATS, ensure_min_samples=2)
        self._fit(rows, _event_mask(labels), **extras)
        if self.n_components_ == 0:
            tell(
                f"{type(self).__name__} found no direction in which events differ from dummies, "
                "so transform returns no columns."
            )
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Compute the sufficient predictors.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Covariates at any locations.

        Returns
        -------
        ndarray of shape (n, n_components_)
        """
        check_is_fitted(self, "n_components_")
        return self.predictors_(validate_data(self, X, dtype=FLOATS, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the predictors SP1, SP2, ...; ``input_features`` is only checked."""
        check_is_fitted(self, "n_components_")
        # This is the public route to scikit-learn's check of the input names.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self.predictors_.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _event_mask(labels: Array) -> Array:
    classes = np.unique(labels)
    if len(classes) != 2:
        found = "1 class" if len(classes) == 1 else f"{len(classes)} classes"
        more = " ..." if len(classes) > 5 else ""
        raise ValueError(
            "y must hold exactly two values, the larger for events and the smaller for dummies; "
            f"got {found}: {classes[:5].tolist()}{more}"
        )
    return labels == classes[1]
