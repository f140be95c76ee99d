"""The hinge-loss machine on the leading principal components of a Gaussian kernel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import cholesky, eigh
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from ..._sizes import COSTLY_ROWS
from ..._types import Array
from ..algebra.directions import RELATIVE_ZERO, event_signs, leading_directions
from ..algebra.rows import canonical_key, draw_rows, row_blocks
from ..predictors import Columns, Kernel, Predictors, distances
from ..svm import SVMPath, solve_weighted_svms
from .landmarks import place_landmarks
from .relevance import relevance_scales
from .wpsvm import scaled_normals

NYSTROM_BASIS_SIZE, BANDWIDTH_SAMPLE_SIZE = 40, 400
# The default shrinkage acts as a prior worth this many events, down to a floor.
PRIOR_EVENTS, LEAST_SHRINKAGE = 25, 0.01
# Keeps the landmarks' kernel matrix invertible. Unlike a cut-off, it is continuous in the data.
LANDMARK_RIDGE = 1e-6
# Inverting that matrix magnifies rounding error, so weaker components are not to be trusted.
NYSTROM_ZERO = 1e-5
# A kernel has variance of order 1; this much is what rounding leaves of a constant one.
NO_VARIANCE = 1e-12


@dataclass(frozen=True)
class GaussianMachine:
    """Standardised predictors, the candidate matrix's spectrum, and the SVMs behind it."""

    predictors: Predictors
    eigenvalues: Array
    path: SVMPath
    bandwidth: float
    relevance: Array

    @classmethod
    def fit(
        cls,
        X: Array,
        columns: Columns,
        is_event: Array,
        *,
        relevance: bool,
        n_landmarks: int | None,
        n_components: int,
        generator: np.random.Generator,
        n_basis: int | None = None,
        shrinkage: float | None = None,
        bandwidth: float | None = None,
        normalize: bool = False,
        **svm_options: Any,
    ) -> "GaussianMachine":
        """`columns` standardises X."""
        scales = relevance_scales(columns(X), is_event) if relevance else np.ones(X.shape[1])
        rows = columns(X) * scales
        key = canonical_key(rows, is_event)
        size = len(rows) if n_landmarks is None else BANDWIDTH_SAMPLE_SIZE
        bandwidth = bandwidth or _median_distance(rows, is_event, key, size, generator)
        rows /= bandwidth
        if n_landmarks is None:
            kernel = Kernel(rows, gaussian=True, is_exact=True)
            mean, axes, variances = _exact_components(kernel, n_basis or max(len(rows) // 4, 1))
        else:
            dummies = draw_rows(np.flatnonzero(~is_event), key, COSTLY_ROWS, generator)
            landmarks = place_landmarks(rows[dummies], key[dummies], int(n_landmarks), generator)
            kernel = Kernel(landmarks, gaussian=True)
            mean, axes, variances = _nystrom_components(kernel, rows, n_basis or NYSTROM_BASIS_SIZE)
        if shrinkage is None:
            shrinkage = max(PRIOR_EVENTS / is_event.sum(), LEAST_SHRINKAGE)
        axes = axes / np.sqrt(variances + shrinkage * variances.max(initial=0))
        columns = replace(columns, scale=columns.scale * scales / bandwidth)
        basis = Predictors(columns, axes, mean @ axes, kernel=kernel)

        features = basis(X)
        defaults: dict[str, Any] = {
            "cost": 20.0,
            "weights": "auto",
            "n_weights": 20,
            "class_weight": "balanced",
        }
        path = solve_weighted_svms(features, is_event, **defaults | svm_options)
        normals = scaled_normals(path.normals, unit_in=path.normals if normalize else None)
        spectrum, mixes = leading_directions(normals.T @ normals, n_components, lambda: features)
        scores = features @ mixes
        deviations = np.sqrt((scores**2).sum(axis=0) / (len(X) - 1))
        scores /= deviations
        mixes = mixes / deviations * event_signs(scores[is_event], lambda: scores)
        predictors = replace(basis, weights=axes @ mixes, offset=basis.offset @ mixes)
        return cls(predictors, spectrum, path, bandwidth, scales)


def _median_distance(
    rows: Array, is_event: Array, key: Array, size: int, generator: np.random.Generator
) -> float:
    """Between at most `size` events and as many dummies."""
    events = draw_rows(np.flatnonzero(is_event), key, size, generator)
    dummies = draw_rows(np.flatnonzero(~is_event), key, size, generator)
    apart = distances(rows[events], rows[dummies], "euclidean")
    if not apart.any():
        return 1.0
    # With a few categories and nothing else, most pairs can coincide.
    return float(np.median(apart) or np.median(apart[apart > 0]))


def _nystrom_components(kernel: Kernel, rows: Array, count: int) -> tuple[Array, Array, Array]:
    """The kernel's mean, the leading principal axes in the landmarks' span, and their variances."""
    gram = kernel(kernel.landmarks)
    origin = gram.mean(axis=0)
    factor = cholesky(gram + LANDMARK_RIDGE * np.eye(len(gram)), lower=True)
    inverse, _ = dtrtri(factor, lower=True)
    total, products = np.zeros(len(gram)), np.zeros_like(gram)
    for block in row_blocks(len(rows), len(gram)):
        values = kernel(rows[block])
        values -= origin
        total += values.sum(axis=0)
        # Applying the inverse to the summed products would be quicker, but would magnify
        # their rounding error until the order of the rows showed in the maps.
        features = dtrmm(1.0, inverse, values.T, lower=True, overwrite_b=True)
        products += features @ features.T
    shift = total / len(rows)
    variances, vectors = eigh(
        products / len(rows) - np.outer(inverse @ shift, inverse @ shift), driver="evd"
    )
    kept = _leading(variances, count, NYSTROM_ZERO)
    return origin + shift, inverse.T @ vectors[:, kept], variances[kept]


def _exact_components(kernel: Kernel, count: int) -> tuple[Array, Array, Array]:
    """The same, where every row is a landmark."""
    gram = kernel(kernel.landmarks)
    mean = gram.mean(axis=0)
    gram -= mean
    gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = eigh(gram, overwrite_a=True, driver="evd")
    kept = _leading(values / len(mean), count, RELATIVE_ZERO)
    axes = vectors[:, kept] / np.sqrt(values[kept])
    # They sum to zero in theory; what rounding leaves would be magnified in weak components.
    return mean, axes - axes.mean(axis=0), values[kept] / len(mean)


def _leading(ascending: Array, count: int, relative_zero: float) -> Array:
    floor = max(relative_zero * ascending[-1], NO_VARIANCE)
    return np.flatnonzero(ascending > floor)[::-1][: int(count)]
