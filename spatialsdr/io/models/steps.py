"""A Pipeline as plain numbers, which mean the same under any release of scikit-learn."""

from copy import copy
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn import feature_selection
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from ..._types import Array

_SELECTORS = (
    feature_selection.GenericUnivariateSelect,
    feature_selection.SelectFdr,
    feature_selection.SelectFpr,
    feature_selection.SelectFwe,
    feature_selection.SelectKBest,
    feature_selection.SelectPercentile,
    feature_selection.VarianceThreshold,
)


class SavedStep(TransformerMixin, BaseEstimator):
    """What a fitted scaler or selector, of the class named `origin`, does to its columns."""

    columns_: Array
    centre_: Array | float
    scale_: Array | float
    limits_: tuple[float, float]

    def __init__(self, origin: str = "") -> None:
        self.origin = origin

    @classmethod
    def of(
        cls,
        step: Any,
        centre: Array | float = 0.0,
        scale: Array | float = 1.0,
        limits: tuple[float, float] = (-np.inf, np.inf),
    ) -> "SavedStep":
        saved = cls(type(step).__name__)
        selects = type(step) in _SELECTORS
        saved.columns_ = step.get_support() if selects else np.ones(step.n_features_in_, bool)
        saved.centre_, saved.scale_ = centre, scale
        saved.limits_ = limits if getattr(step, "clip", False) else (-np.inf, np.inf)
        return saved

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> NoReturn:
        raise TypeError(f"A saved {self.origin} cannot be fitted again; make a new Pipeline.")

    def transform(self, X: ArrayLike) -> Array:
        kept = np.asarray(X, dtype=float)[:, self.columns_]
        return np.clip((kept - self.centre_) / self.scale_, *self.limits_)


def plain_steps(pipeline: Pipeline) -> list[Any]:
    """The steps that do something, in one row, passing arrays from each to the next."""
    steps = [copy(_stand_in(step)) for step in _flattened(pipeline)]
    for step in steps[1:]:
        vars(step).pop("feature_names_in_", None)
    return steps


def _flattened(step: Any) -> list[Any]:
    if type(step) is Pipeline:
        return [leaf for _, inner in step.steps for leaf in _flattened(inner)]
    return [] if step in (None, "passthrough") else [step]


def _stand_in(step: Any) -> Any:
    # A subclass may transform in its own way, so only the classes themselves are known.
    kind = type(step)
    if kind is StandardScaler:
        centre = step.mean_ if step.with_mean else 0.0
        return SavedStep.of(step, centre, step.scale_ if step.with_std else 1.0)
    if kind is RobustScaler:
        centre = step.center_ if step.with_centering else 0.0
        return SavedStep.of(step, centre, step.scale_ if step.with_scaling else 1.0)
    if kind is MinMaxScaler:
        return SavedStep.of(step, -step.min_ / step.scale_, 1 / step.scale_, step.feature_range)
    if kind is MaxAbsScaler:
        return SavedStep.of(step, 0.0, step.scale_, (-1.0, 1.0))
    return SavedStep.of(step) if kind in _SELECTORS else step
