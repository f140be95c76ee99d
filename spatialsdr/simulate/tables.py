"""Simulated tables for the screens: additive models, and families of siblings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from numbers import Real

import numpy as np
from scipy.signal import lfilter

from .._messages import listing, require_count, require_length
from .._types import Array
from .processes import Seed

Curve = Callable[[Array], Array]

_NOISES = {
    "normal": lambda generator, n: generator.standard_normal(n),
    "wide": lambda generator, n: generator.normal(0, 2, n),
    "t4": lambda generator, n: generator.standard_t(4, n),
}
_WEIGHTS = {
    3: np.array([5, 3, 4, 6]),
    4: np.repeat([1, 1.5, 2], 4),
    5: np.array([2, 2, 2, -3 * np.sqrt(2)]),
    6: np.array([1, -1, 1]),
}
_NOISE_VARIANCES = {3: 1.74, 4: 0.518}
_FAMILY = 5


@dataclass(frozen=True, eq=False)
class AdditiveData:
    """`X`, `y`, the indices of the `active` columns, their `curves`, and the `errors` in y."""

    X: Array
    y: Array
    active: Array
    curves: list[Curve]
    errors: Array


def additive_data(
    example: int,
    *,
    n: int = 100,
    p: int = 1000,
    t: float = 0,
    noise: str = "normal",
    a: float = 1,
    random_state: Seed = 0,
) -> AdditiveData:
    """Draw n rows and p columns from example 3, 4, 5 or 6.

    Examples 3 and 4 have four and twelve curved effects of uniform columns. Example 5 is linear,
    and its fourth column is independent of y although it has the largest weight. Example 6 has
    three effects, and noise that is divided by the sum of squares of their columns.

    Parameters
    ----------
    t : float
        In examples 3 and 4, columns have correlation t² / (1 + t²).
    noise : {"normal", "wide", "t4"}
        Standard normal, normal with variance 4, or Student's t with 4 degrees of freedom.
    a : float
        Multiplies every effect. Only example 6 was printed with values other than 1.

    Examples
    --------
    >>> data = additive_data(3, p=20)
    >>> data.X.shape, data.active.tolist()
    ((100, 20), [0, 1, 2, 3])
    """
    example = require_count("example", example, least=3, most=6)
    if noise not in _NOISES:
        raise ValueError(f"noise must be one of {listing(_NOISES)}; got {noise!r}.")
    if not isinstance(t, Real) or not 0 <= float(t) < np.inf:
        raise ValueError(f"t must be a number of at least 0; got {t!r}.")
    if t and example > 4:
        raise ValueError(f"t applies only to examples 3 and 4; got t={t!r} for example {example}.")
    weights = require_length("a", a) * _WEIGHTS[example]
    shape = require_count("n", n), require_count("p", p, least=len(weights))
    generator, active = np.random.default_rng(random_state), np.arange(len(weights))
    X = _columns(example, shape, t, generator)
    shapes = cycle([_line] if example == 5 else [_line, _parabola, _wave, _mixed_wave])
    curves: list[Curve] = [partial(_effect, next(shapes), weight) for weight in weights]
    errors = _NOISES[noise](generator, len(X)) * np.sqrt(_NOISE_VARIANCES.get(example, 1))
    if example == 6:
        errors /= np.sum(X[:, active] ** 2, axis=1)
    y = errors + sum(curve(X[:, j]) for j, curve in enumerate(curves))
    return AdditiveData(X, y, active, curves, errors)


def _columns(
    example: int, shape: tuple[int, int], t: float, generator: np.random.Generator
) -> Array:
    if example <= 4:
        return (generator.random(shape) + t * generator.random((shape[0], 1))) / (1 + t)
    X = generator.standard_normal(shape)
    if example == 5:
        others = np.arange(shape[1]) != 3
        X[:, others] = (X[:, others] + X[:, [3]]) / np.sqrt(2)
    return X


def _effect(shape: Curve, weight: float, x: Array) -> Array:
    return weight * shape(x)


def _line(x: Array) -> Array:
    return x


def _parabola(x: Array) -> Array:
    return (2 * x - 1) ** 2


def _wave(x: Array) -> Array:
    sine = np.sin(2 * np.pi * x)
    return sine / (2 - sine)


def _mixed_wave(x: Array) -> Array:
    sine, cosine = np.sin(2 * np.pi * x), np.cos(2 * np.pi * x)
    return 0.1 * sine + 0.2 * cosine + 0.3 * sine**2 + 0.4 * cosine**3 + 0.5 * sine**3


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
