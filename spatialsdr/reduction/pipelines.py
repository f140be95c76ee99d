"""Treating a lone estimator and a Pipeline that ends in one alike."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone

from .._types import Array
from .algebra.whitening import redundant_columns


def _steps(estimator: Any) -> list[tuple[str, Any]]:
    """Each step with the prefix that routes an argument of `fit` to it."""
    if not hasattr(estimator, "steps"):
        return [("", estimator)]
    return [
        (f"{name}__{prefix}", step)
        for name, inner in estimator.steps
        if inner not in (None, "passthrough")
        for prefix, step in _steps(inner)
    ]


def final_step(estimator: Any) -> Any:
    return _steps(estimator)[-1][1]


def require_estimator(estimator: Any) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "transform"):
        raise TypeError(f"The estimator must be an instance such as WPSVM(); got {estimator!r}.")


def fit_copy(estimator: Any, X: pd.DataFrame, y: Array, **offers: Any) -> Any:
    """Fit a clone, passing each offered argument to the steps whose `fit` names it."""
    require_estimator(estimator)
    arguments = {
        prefix + name: value
        for prefix, step in _steps(estimator)
        for name, value in offers.items()
        if name in inspect.signature(step.fit).parameters
    }
    # With routing on, a Pipeline would refuse arguments that name their step.
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **arguments)


def with_components(estimator: Any, count: int) -> Any:
    return clone(estimator).set_params(**{_steps(estimator)[-1][0] + "n_components": count})


def predictors_of(estimator: Any, X: pd.DataFrame) -> Array:
    return np.asarray(estimator.transform(X))


def linear_basis(estimator: Any, X: pd.DataFrame) -> Array | None:
    """The (p, k) matrix of a fitted estimator that is linear in X; None if it is not."""
    if not hasattr(final_step(estimator), "components_"):
        return None
    if not hasattr(estimator, "steps"):
        return np.array(estimator.components_.T)
    # Earlier steps may scale or select, so ask the whole Pipeline about one column at a time.
    centre, spread = X.mean().to_numpy(), X.std().replace(0, 1).to_numpy()
    probes = np.vstack([centre, centre + np.diag(spread)])
    answers = predictors_of(estimator, pd.DataFrame(probes, columns=X.columns))
    changes = answers[1:] - answers[0]
    # Rounding must not give a loading to a column that a screen left out.
    basis = np.where(np.abs(changes) > 1e-12, changes, 0) / spread[:, None]
    rows = X.iloc[:: len(X) // 500 + 1]
    expected = answers[0] + (rows.to_numpy() - centre) @ basis
    return basis if np.allclose(predictors_of(estimator, rows), expected, atol=1e-6) else None


def closest_linear(X: Array, predictors: Array) -> tuple[Array, Array]:
    """Standardised least-squares weights of X for each predictor, and the variance they explain."""
    spread = np.where(redundant_columns(X)[0], np.inf, X.std(axis=0, ddof=1))
    standard, centred = (X - X.mean(axis=0)) / spread, predictors - predictors.mean(axis=0)
    weights = np.linalg.lstsq(standard, centred, rcond=1e-4)[0]
    return weights, (standard @ weights).var(axis=0) / centred.var(axis=0)
