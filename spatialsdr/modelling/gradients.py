"""The readable half of a model: its predictors, and what they are made of."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .._sizes import FEW_ROWS
from .._types import Array
from ..reduction.algebra.rows import row_blocks
from ..reduction.algebra.whitening import redundant_columns
from ..reduction.pipelines import final_step
from ..reduction.predictors import Predictors
from .cleaning import Cleaning
from .design import Design
from .recipe import Learned


@dataclass(frozen=True, eq=False)
class Gradients:
    """The matrices have a column for each predictor. Only linear predictors have a `basis`."""

    design: Design
    method: str
    predictors: Predictors
    basis: Array | None
    loadings: Array
    linear_share: Array
    correlations: Array
    eigenvalues: Array

    @classmethod
    def of(cls, learned: Learned, cleaning: Cleaning, window: Array) -> Self:
        """`window` holds cleaned rows that stand for it."""
        predictors, step = learned.predictors, final_step(learned.estimator)
        if not predictors.is_linear and len(window) > FEW_ROWS:
            window = window[:: len(window) // FEW_ROWS + 1]
        values = predictors(window)
        by_layer, deviations = correlations(cleaning.design, window, values)
        if predictors.is_linear:
            basis = cleaning.basis_before(predictors.weights)
            loadings, share = predictors.weights * deviations[:, None], np.ones(predictors.count)
        else:
            basis, (loadings, share) = None, _closest_linear(window, values)
        spectrum = np.array(getattr(step, "eigenvalues_", np.ones(predictors.count)))
        described = basis, loadings, share, by_layer, spectrum
        return cls(cleaning.design, type(step).__name__, predictors, *described)

    @property
    def names(self) -> list[str]:
        return self.predictors.names

    @property
    def by_layer(self) -> pd.DataFrame:
        layers = pd.Index(list(self.design.classes), name="layer")
        return pd.DataFrame(self.correlations, layers, self.names, copy=True)

    def by_covariate(self, matrix: Array) -> pd.DataFrame:
        columns = pd.Index(self.design.columns, name="covariate")
        return pd.DataFrame(matrix, columns, self.names, copy=True)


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


def _closest_linear(X: Array, predictors: Array) -> tuple[Array, Array]:
    """Standardised least-squares weights of X for each predictor, and the variance they explain."""
    spread = np.where(redundant_columns(X)[0], np.inf, X.std(axis=0, ddof=1))
    standard, centred = (X - X.mean(axis=0)) / spread, predictors - predictors.mean(axis=0)
    weights = np.linalg.lstsq(standard.T @ standard, standard.T @ centred, rcond=1e-8)[0]
    return weights, (standard @ weights).var(axis=0) / centred.var(axis=0).clip(1e-300)
