"""What every estimator shares: its contract with scikit-learn, and its labels."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._messages import require_count, tell
from .._types import Array

# Single precision is widened a block at a time, which spares a copy of a large raster.
FLOATS = [np.float64, np.float32]


class Reducer(TransformerMixin, BaseEstimator, ABC):
    """Base of the transformers that learn predictors from events and dummies."""

    #: Whether the dummies alone define the whitening, and so should cover the window densely.
    whitens_by_window: ClassVar[bool] = False

    n_components: int
    n_components_: int

    @abstractmethod
    def _fit(self, X: Array, is_event: Array) -> None:
        """Learn from validated rows, and set ``n_components_``."""

    @abstractmethod
    def _transform(self, X: Array) -> Array:
        """Return the predictors of validated rows."""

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
        rows = _plain_floats(X)
        names = getattr(self, "feature_names_in_", None)
        if rows is None or names is None or list(names) != list(getattr(X, "columns", ())):
            rows = validate_data(self, X, dtype=FLOATS, reset=False)
        return self._transform(rows)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the predictors SP1, SP2, ...; ``input_features`` is only checked."""
        check_is_fitted(self, "n_components_")
        # This is the public route to scikit-learn's check of the input names.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"SP{i + 1}" for i in range(self.n_components_)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _plain_floats(X: Any) -> Array | None:
    """The values of a table of finite floats. A map's blocks are such, and need no slower check."""
    rows = X.to_numpy() if hasattr(X, "iloc") else None
    if rows is None or rows.ndim != 2 or rows.dtype not in FLOATS or not rows.size:
        return None
    return rows if np.isfinite(rows).all() else None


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
