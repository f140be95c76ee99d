"""The two kernels, and the Gaussian one's principal components, exact or from landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, eigh
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from ..._types import Array
from ..algebra.directions import RELATIVE_ZERO
from ..algebra.rows import draw_rows, map_rows, row_blocks

# Keeps the landmarks' kernel matrix invertible. Unlike a cut-off, it is continuous in the data.
LANDMARK_RIDGE = 1e-6
# Inverting that matrix magnifies rounding error, so weaker components are not to be trusted.
NYSTROM_ZERO = 1e-5
# A kernel has variance of order 1; this much is what rounding leaves of a constant one.
NO_VARIANCE = 1e-12


@dataclass(frozen=True)
class KernelExpansion:
    """Functions ``(kernel(rows, landmarks) - mean) @ coefficients`` of standardised rows."""

    landmarks: Array
    bandwidth: float
    mean: Array
    coefficients: Array
    laplace: bool = False

    def __call__(self, rows: Array) -> Array:
        """Evaluate the functions, a block of rows at a time."""
        offset = self.mean @ self.coefficients
        kernel = laplace_kernel if self.laplace else gaussian_kernel

        def evaluate(block: Array) -> Array:
            return kernel(block, self.landmarks, self.bandwidth) @ self.coefficients - offset

        return map_rows(evaluate, rows, width=len(self.landmarks))


def gaussian_kernel(rows: Array, landmarks: Array, bandwidth: float) -> Array:
    """Return exp(−distance² / (2 bandwidth²)) between each row and each landmark."""
    left, right = rows / bandwidth, landmarks / bandwidth
    # Two extra columns put the squared lengths into the one matrix product.
    left = np.column_stack([left, -0.5 * (left**2).sum(axis=1), np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), -0.5 * (right**2).sum(axis=1)])
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)


def laplace_kernel(rows: Array, landmarks: Array, bandwidth: float) -> Array:
    """Return exp(−city-block distance / bandwidth) between each row and each landmark."""
    exponent = _distances(rows, landmarks, "cityblock")
    exponent *= -1 / bandwidth
    return np.exp(exponent, out=exponent)


def laplace_bandwidth(dummies: Array) -> float:
    """Follow the spread of the distances, unless many covariates make them all alike."""
    distances = _distances(dummies, dummies, "cityblock")
    return float(max(distances.std() / 0.6, distances.mean() / 2.5)) or 1.0


def median_distance(
    rows: Array, is_event: Array, key: Array, *, size: int, generator: np.random.Generator
) -> float:
    """Return the median distance between at most ``size`` events and as many dummies."""
    events = draw_rows(np.flatnonzero(is_event), key, size, generator)
    dummies = draw_rows(np.flatnonzero(~is_event), key, size, generator)
    distances = _distances(rows[events], rows[dummies], "euclidean")
    if not distances.any():
        return 1.0
    # With a few categories and nothing else, most pairs can coincide.
    return float(np.median(distances) or np.median(distances[distances > 0]))


def nystrom_components(
    rows: Array, landmarks: Array, bandwidth: float, n_basis: int
) -> tuple[KernelExpansion, Array]:
    """Return the leading principal components in the landmarks' span, and their variances."""
    gram = gaussian_kernel(landmarks, landmarks, bandwidth)
    origin = gram.mean(axis=0)
    factor = cholesky(gram + LANDMARK_RIDGE * np.eye(len(gram)), lower=True)
    inverse, _ = dtrtri(factor, lower=True)
    total, products = np.zeros(len(gram)), np.zeros_like(gram)
    for block in row_blocks(len(rows), len(gram)):
        kernel = gaussian_kernel(rows[block], landmarks, bandwidth)
        kernel -= origin
        total += kernel.sum(axis=0)
        # Applying the inverse to the summed products would be quicker, but would magnify
        # their rounding error until the order of the rows showed in the maps.
        features = dtrmm(1.0, inverse, kernel.T, lower=True, overwrite_b=True)
        products += features @ features.T
    shift = total / len(rows)
    variances, vectors = eigh(
        products / len(rows) - np.outer(inverse @ shift, inverse @ shift), driver="evd"
    )
    kept = _leading(variances, n_basis, NYSTROM_ZERO)
    coefficients = inverse.T @ vectors[:, kept]
    return KernelExpansion(landmarks, bandwidth, origin + shift, coefficients), variances[kept]


def exact_components(rows: Array, bandwidth: float, n_basis: int) -> tuple[KernelExpansion, Array]:
    """Return the leading principal components of the whole kernel matrix, and their variances."""
    gram = gaussian_kernel(rows, rows, bandwidth)
    mean = gram.mean(axis=0)
    gram -= mean
    gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = eigh(gram, overwrite_a=True, driver="evd")
    variances = values / len(rows)
    kept = _leading(variances, n_basis, RELATIVE_ZERO)
    coefficients = vectors[:, kept] / np.sqrt(values[kept])
    # They sum to zero in theory; what rounding leaves would be magnified in weak components.
    coefficients -= coefficients.mean(axis=0)
    return KernelExpansion(rows, bandwidth, mean, coefficients), variances[kept]


def _distances(left: Array, right: Array, metric: str) -> Array:
    # Imported here because scipy.spatial is slow to load and most fits never need it.
    from scipy.spatial.distance import cdist

    return cdist(left, right, metric)


def _leading(ascending: Array, count: int, relative_zero: float) -> Array:
    floor = max(relative_zero * ascending[-1], NO_VARIANCE)
    return np.flatnonzero(ascending > floor)[::-1][: int(count)]
