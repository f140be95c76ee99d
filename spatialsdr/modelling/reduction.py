"""A fitted estimator with the encoding of its layers, and what its predictors are made of."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display import Displayed
from .._types import Array
from ..reduction.algebra.rows import row_blocks
from ..reduction.pipelines import closest_linear, final_step, linear_basis, predictors_of
from .cleaning import Cleaning
from .design import Design

_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Reduction:
    """From a design's columns to predictors. The matrices are columns x predictors."""

    cleaning: Cleaning
    estimator: Any
    basis: Array | None
    loadings: Array
    linear_share: Array
    correlations: Array

    @classmethod
    def of(cls, cleaning: Cleaning, estimator: Any, window: pd.DataFrame) -> "Reduction":
        basis = linear_basis(estimator, window)
        X, predictors = window.to_numpy(), predictors_of(estimator, window)
        if not predictors.shape[1]:
            raise ValueError("The estimator found no direction in which events and dummies differ.")
        by_layer, deviations = correlations(cleaning.design, X, predictors)
        if basis is None:
            loadings, share = closest_linear(X, predictors)
        else:
            loadings, share = basis * deviations[:, None], np.ones(basis.shape[1])
            basis = cleaning.basis_before(basis)
        return cls(cleaning, estimator, basis, loadings, share, by_layer)

    @property
    def design(self) -> Design:
        return self.cleaning.design

    def __call__(self, X: pd.DataFrame, within: Array | None = None) -> Array:
        # Cleaning copies its rows several times.
        starts = range(0, max(len(X), 1), _ROWS_AT_ONCE)
        parts = (self.cleaning(X.iloc[at : at + _ROWS_AT_ONCE], within) for at in starts)
        results = [predictors_of(self.estimator, part) for part in parts]
        return results[0] if len(results) == 1 else np.concatenate(results)


def correlations(design: Design, X: Array, predictors: Array) -> tuple[Array, Array]:
    """The (layers, predictors) correlations over rows of columns, and the columns' deviations."""
    spread = predictors.std(axis=0)
    standard = (predictors - predictors.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    means = X.mean(axis=0)
    squares, products = np.zeros(len(means)), np.zeros((len(means), standard.shape[1]))
    # A census has millions of rows, and a centred copy of all would cost more than the fit.
    for block in row_blocks(*X.shape):
        centred = X[block] - means
        squares += np.einsum("ij,ij->j", centred, centred)
        products += centred.T @ standard[block]
    deviations = np.sqrt(squares / len(X))
    varies = deviations > 1e-12 * np.abs(means)
    of_columns = products / len(X) / np.where(varies, deviations, np.inf)[:, None]
    rows = []
    for name, columns in design.slices.items():
        own = of_columns[columns]
        is_numeric = design.classes[name] is None
        rows.append(own[0] if is_numeric else np.sqrt((1 - means[columns]) @ own**2))
    return np.clip(rows, -1, 1), np.sqrt(squares / max(len(X) - 1, 1))


class Described(Displayed):
    """What a fit and a model both tell of their predictors."""

    reduction: Reduction

    @property
    def names(self) -> list[str]:
        """SP1, SP2, ...: the sufficient predictors, strongest first."""
        return [f"SP{number + 1}" for number in range(self.reduction.loadings.shape[1])]

    @property
    def is_linear(self) -> bool:
        """Whether each predictor is a weighted sum of the covariates."""
        return self.reduction.basis is not None

    @property
    def basis(self) -> pd.DataFrame:
        """The weights of a linear fit, covariates x predictors, in the covariates' units."""
        if self.reduction.basis is None:
            raise AttributeError("A nonlinear fit has no basis. See its loadings instead.")
        return self._by_covariate(self.reduction.basis)

    @property
    def loadings(self) -> pd.DataFrame:
        """The change in each predictor for one standard deviation of each covariate.

        For a nonlinear fit these belong to the closest linear predictors over the window, and
        `linear_share` says how close those are.
        """
        return self._by_covariate(self.reduction.loadings)

    @property
    def correlations(self) -> pd.DataFrame:
        """Layers x predictors: how closely the map of each follows the other over the window.

        For a categorical layer it is the correlation with its classes' means, which has no sign.
        """
        layers = pd.Index(list(self.reduction.design.classes), name="layer")
        return pd.DataFrame(self.reduction.correlations, layers, self.names, copy=True)

    @property
    def linear_share(self) -> pd.Series:
        """The share of each predictor's variance over the window that its loadings explain."""
        return pd.Series(self.reduction.linear_share, self.names, copy=True)

    @property
    def eigenvalues(self) -> Array:
        """The whole spectrum of the candidate matrix, largest first."""
        return np.array(final_step(self.reduction.estimator).eigenvalues_)

    def _by_covariate(self, matrix: Array) -> pd.DataFrame:
        columns = pd.Index(self.reduction.design.columns, name="covariate")
        return pd.DataFrame(matrix, columns, self.names, copy=True)

    def _heading(self) -> str:
        return f"{self.reduction.estimator!r} gives {', '.join(self.names)}"

    def _shown(self) -> pd.DataFrame:
        return self.loadings
