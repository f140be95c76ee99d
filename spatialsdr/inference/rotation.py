"""Making the predictors of different fits comparable."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._types import Array
from ..reduction.algebra.whitening import fit_whitening
from ..reduction.index.fitting import orthonormal


def aligning(predictors: Array, reference: Array) -> Array:
    """The matrix that turns and scales predictors to resemble the reference's, at the same rows.

    Only the span of the predictors is estimated, so signs, order and rotation within it are
    free. A predictor that a refit lacks becomes zero.
    """
    if not predictors.shape[1]:
        return np.zeros((0, reference.shape[1]))
    own, target = fit_whitening(predictors), fit_whitening(reference)
    return (
        own.matrix @ orthonormal(own.apply(predictors).T @ target.apply(reference)) @ target.inverse
    )


def matching(predictors: Array, reference: Array) -> Array:
    """Like `aligning`, but it only reorders, flips and scales: no predictors are mixed."""
    own, target = predictors.std(axis=0), reference.std(axis=0)
    covariances = predictors.T @ (reference - reference.mean(axis=0)) / len(reference)
    rows, columns = linear_sum_assignment(np.abs(covariances) / np.outer(own, target), True)
    matrix = np.zeros_like(covariances)
    matrix[rows, columns] = np.copysign(target[columns] / own[rows], covariances[rows, columns])
    return matrix
