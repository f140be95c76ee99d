"""Treating a lone estimator and a Pipeline that ends in one alike."""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone

from .._types import Array
from .base import Needs, Reducer
from .predictors import Columns, Predictors


def steps_of(estimator: Any) -> list[tuple[str, Any]]:
    """Each step with the prefix that routes an argument of `fit` to it."""
    if not hasattr(estimator, "steps"):
        return [("", estimator)]
    return [
        (f"{name}__{prefix}", step)
        for name, inner in estimator.steps
        if inner not in (None, "passthrough")
        for prefix, step in steps_of(inner)
    ]


def final_step(estimator: Any) -> Any:
    return steps_of(estimator)[-1][1]


def needs_of(estimator: Any) -> Needs:
    step = final_step(estimator)
    return step.needs if isinstance(step, Reducer) else Needs()


def selects(estimator: Any) -> bool:
    """Whether an earlier step chooses among the columns."""
    return any(hasattr(step, "get_support") for _, step in steps_of(estimator)[:-1])


def require_estimator(estimator: Any) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "transform"):
        raise TypeError(f"The estimator must be an instance such as WPSVM(); got {estimator!r}.")


def fit_copy(estimator: Any, X: pd.DataFrame, y: Array, **offers: Any) -> Any:
    """Fit a clone, and pass the last step those of the `offers` that it takes."""
    prefix, takes = steps_of(estimator)[-1][0], needs_of(estimator).takes
    arguments = {prefix + name: offers[name] for name in takes if offers.get(name) is not None}
    # With routing on, a Pipeline would refuse arguments that name their step.
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **arguments)


def with_components(estimator: Any, count: int) -> Any:
    return clone(estimator).set_params(**{steps_of(estimator)[-1][0] + "n_components": count})


def last_inputs(fitted: Any, X: pd.DataFrame) -> Array:
    """What the last step of a fitted estimator is given for these rows."""
    return _through([step for _, step in steps_of(fitted)[:-1]], X.columns, X.to_numpy())


def predictors_of(fitted: Any, X: pd.DataFrame, last: Predictors | None = None) -> Predictors:
    """What an estimator that was fitted to X computes; or would, with another `last` step."""
    steps = [step for _, step in steps_of(fitted)]
    if last is None and type(steps[-1]).__module__.startswith(f"{__package__}."):
        last = steps[-1].predictors_
    if last is None:
        count = _through(steps, X.columns, X.to_numpy()[:2]).shape[1]
        last = Predictors.linear(np.zeros(count), np.eye(count))
    elif not (steps := steps[:-1]):
        return last
    elif all(plain := [_as_columns(step) for step in steps]):
        return last.after(reduce(Columns.then, filter(None, plain)), X.shape[1])
    whole = replace(last, foreign=partial(_through, steps, X.columns))
    return _if_linear(whole, X.to_numpy()) or whole


def _through(steps: list[Any], names: pd.Index, X: Array) -> Array:
    rows: Any = pd.DataFrame(X, columns=names, copy=False)
    for step in steps:
        rows = step.transform(rows)
    return np.asarray(rows)


def _as_columns(step: Any) -> Columns | None:
    """A fitted selector or scaler as numbers. A scaler's subclass may transform in its own way."""
    if hasattr(step, "get_support"):
        return Columns.of(step.get_support())
    if not type(step).__module__.startswith("sklearn.preprocessing."):
        return None
    every, ends = np.ones(step.n_features_in_, bool), (-np.inf, np.inf)
    match type(step).__name__:
        case "StandardScaler":
            centre, spread = step.mean_ if step.with_mean else 0, step.scale_
        case "RobustScaler":
            centre, spread = step.center_ if step.with_centering else 0, step.scale_
        case "MinMaxScaler":
            centre, spread, ends = -step.min_ / step.scale_, 1 / step.scale_, step.feature_range
        case "MaxAbsScaler":
            centre, spread, ends = 0, step.scale_, (-1, 1)
        case _:
            return None
    ends = ends if getattr(step, "clip", False) else (-np.inf, np.inf)
    return Columns.of(every, centre, 1 if spread is None else 1 / spread, ends)


def _if_linear(predictors: Predictors, X: Array) -> Predictors | None:
    """Ask about one column at a time, and check the answers on the rows and well beyond them."""
    centre, spread = X.mean(axis=0), np.where(X.std(axis=0), X.std(axis=0), 1)
    rows = X[:: len(X) // 500 + 1]
    rows = np.vstack([rows, centre + 10 * (rows - centre)])
    try:
        with np.errstate(all="ignore"):
            level, *moved = predictors(np.vstack([centre, centre + np.diag(spread)]))
            answers = predictors(rows)
    except ValueError:
        # A step such as a logarithm, which has no value out there.
        return None
    linear = replace(Predictors.linear(centre, (moved - level) / spread[:, None]), offset=-level)
    return linear if np.allclose(linear(rows), answers, atol=1e-6) else None
