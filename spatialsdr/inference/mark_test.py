"""Whether layers match a mark better than they match other patterns that are just as patchy.

Held-out scores cannot tell: a patch wider than the squares lies on both colours.
"""

import numpy as np
from scipy.linalg import orth
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from .._types import Array
from ..modelling.sample import Sample
from ..reduction.algebra.whitening import standardization
from ..reduction.index.logistic import summing_matrix
from ..spatial.geometry.crs import positions
from ..spatial.sampling.thinning import spread_sample

_MOST_SITES, _DRAWS = 400, 1999


def mark_pvalue(marks: Sample) -> float:
    """Moran spectral randomisation: give each spatial wave of the marks' ranks a random sign."""
    xy, crs = marks.coordinates, marks.crs
    distinct = np.unique(xy, axis=0)
    sites = positions(distinct[spread_sample(distinct, _MOST_SITES)], crs)
    if len(sites) < 2:
        return 1.0
    nearest = KDTree(sites).query(positions(xy, crs))[1]
    sums, roots = summing_matrix(nearest), np.sqrt(np.bincount(nearest))
    waves = _waves(sites, roots)

    def amplitudes(columns: Array) -> Array:
        return waves.T @ (sums @ (columns - columns.mean(axis=0)) / roots[:, None])

    X = marks.X.to_numpy()
    mean, inverse_scale, _ = standardization(X)
    X = (X - mean) * inverse_scale
    signs = np.random.default_rng(0).choice([-1, 1], (len(sites), 1 + _DRAWS))
    signs[:, 0] = 1
    patterns = amplitudes(rankdata(marks.y)[:, None]) * signs
    pvalues = []
    # Trends are tested alone too, so that the squares do not drown them.
    for terms in (X, np.hstack([X, X**2])):
        explained = ((orth(amplitudes(terms), rcond=1e-6).T @ patterns) ** 2).sum(axis=0)
        pvalues.append((explained >= explained[0] * (1 - 1e-9)).mean())
    return float(min(2 * min(pvalues), 1))


def _waves(sites: Array, roots: Array) -> Array:
    """Orthonormal patterns from broad to fine, for sites weighted by their events."""
    distances = cdist(sites, sites)
    likeness = np.exp(-distances / distances.mean())
    centring = np.diag(roots) - np.outer(roots, roots**2) / (roots @ roots)
    return np.linalg.eigh(centring @ likeness @ centring.T)[1]
