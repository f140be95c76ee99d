"""The functions from which a smooth link of a few standardised predictors is built."""

from functools import cache
from itertools import combinations_with_replacement
from math import factorial, prod

import numpy as np

from ..._types import Array

# Prior standard deviations, in log odds, and the width of the bumps in standard deviations.
LINEAR, QUADRATIC, BUMPS, WIDTH = 1.0, 0.2, 0.4, 1.3
_INTERCEPT = 30.0
_MOST_BUMPS = 36


class LinkBasis:
    """Linear and quadratic terms and radial bumps, scaled for standard normal coefficients.

    The bumps are the Taylor series of a Gaussian kernel: zᵃ / √a! · exp(−‖z‖² / 2), with z in
    units of `WIDTH`. Unlike bumps on a grid, they favour no rotation of the predictors.
    `bend` scales all but the linear terms.
    """

    def __init__(self, dimension: int, bend: float = 1.0) -> None:
        terms: list[tuple[int, ...]] = []
        for degree in range(9):
            more = list(combinations_with_replacement(range(dimension), degree))
            if degree > 2 and len(terms) + len(more) > _MOST_BUMPS:
                break
            terms += more
        place = {term: index for index, term in enumerate(terms)}
        self._recipe = [(place[term[:-1]], term[-1]) for term in terms[1:]]
        degrees = np.array([len(term) for term in terms])
        norms = np.array(
            [prod(factorial(term.count(j)) for j in set(term)) ** -0.5 for term in terms]
        )
        self._n_plain = int((degrees <= 2).sum())
        plain = np.array([_INTERCEPT, LINEAR * WIDTH, bend * QUADRATIC * 2**0.5 * WIDTH**2])
        self._scales = np.r_[
            (plain[degrees.clip(max=2)] * norms)[: self._n_plain], bend * BUMPS * norms
        ]
        self._derivative = np.zeros((dimension, len(terms), len(terms)))
        for index, term in enumerate(terms):
            for axis in set(term):
                at = term.index(axis)
                self._derivative[axis, place[term[:at] + term[at + 1 :]], index] = term.count(axis)
        self.size = len(self._scales)

    def __call__(self, z: Array) -> Array:
        """The (size, n) features of (dimension, n) predictors."""
        features = np.empty((self.size, z.shape[1]))
        powers, z = features[self._n_plain :], z / WIDTH
        powers[0] = 1
        for index, (lower, axis) in enumerate(self._recipe, 1):
            np.multiply(powers[lower], z[axis], out=powers[index])
        features[: self._n_plain] = powers[: self._n_plain]
        powers *= np.exp(-0.5 * (z**2).sum(axis=0))
        features *= self._scales[:, None]
        return features

    def flat(self, share: float) -> Array:
        """The coefficients of a level link, for this share of events among the rows."""
        return self.level(np.log(share / (1 - share)))

    def level(self, value: float) -> Array:
        return np.r_[value / _INTERCEPT, np.zeros(self.size - 1)]

    def gradient(self, z: Array, features: Array, coefficients: Array) -> Array:
        """The (dimension, n) slopes of a link, given the features at z."""
        split, weights = self._n_plain, coefficients * self._scales
        plain = self._derivative[:, :split, :split] @ weights[:split]
        slopes = np.hstack([plain, self._derivative @ weights[split:]]) / self._scales @ features
        return (slopes - z / WIDTH * (coefficients[split:] @ features[split:])) / WIDTH


link_basis = cache(LinkBasis)
