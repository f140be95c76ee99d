"""Scenarios S1 to S3 of Datta (2019): many correlated variables, measured on families of five."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from .._messages import listing, require_count
from .._types import Array
from .fields import Seed

_FAMILY = 5


@dataclass(frozen=True, eq=False)
class FamilyData:
    """`X`, `y`, the indices of the `active` columns, and a `kinship` of 0.5 between siblings."""

    X: Array
    y: Array
    active: Array
    kinship: Array


def family_data(
    scenario: str, *, n: int = 200, p: int = 2000, rho: float = 0.3, random_state: Seed = 0
) -> FamilyData:
    """Draw y = Xβ + a family effect + standard normal noise.

    In "S1" and "S2" all columns have correlation `rho`; in "S3" columns i and j have
    `rho` to the power \\|i − j\\|. The family covariance was not published. Here a family's effect
    is A u, for a 5 x 5 matrix A and a vector u of standard normals, which reproduces the printed
    table; `kinship` is then only a working model.

    Examples
    --------
    >>> family_data("S2").active.size
    15
    """
    effects = {"S1": [5, 5, 5, 5, -20 * rho], "S2": [1] * 14 + [-1.6], "S3": [2, 2, 2, 2, -3.65]}
    if scenario not in effects:
        raise ValueError(f"The scenarios are {listing(effects)}; got {scenario!r}.")
    if require_count("n", n, least=_FAMILY, most=20_000) % _FAMILY or not 0 <= rho < 1:
        raise ValueError(f"n must be a multiple of 5 and rho from 0 to below 1; got {n} and {rho}.")
    generator, beta = np.random.default_rng(random_state), np.array(effects[scenario])
    X = generator.standard_normal((n, require_count("p", p, least=len(beta))))
    if scenario == "S3":
        X[:, 1:] *= np.sqrt(1 - rho**2)
        X = lfilter([1], [1, -rho], X, axis=1)
    else:
        X *= np.sqrt(1 - rho)
        X += np.sqrt(rho) * generator.standard_normal((n, 1))
    draws = generator.standard_normal((n // _FAMILY, _FAMILY, _FAMILY + 1))
    family_effect = (draws[..., 1:] @ draws[..., :1]).ravel()
    y = X[:, : len(beta)] @ beta + family_effect + generator.standard_normal(n)
    kinship = np.kron(np.eye(n // _FAMILY), (np.eye(_FAMILY) + 1) / 2)
    return FamilyData(X, y, np.arange(len(beta)), kinship)
