"""Dummy points, which stand for the valid domain."""

import warnings
from collections.abc import Callable

import numpy as np
import shapely
from scipy.stats import qmc

from ..._messages import listing
from ..._sizes import MOST_ROWS
from ..._types import Array
from ..domain import Domain
from ..geometry.crs import lattice

METHODS = ("halton", "sobol", "uniform", "pixels")
_MOST_VALUES = 1_000_000_000
_BATCH = 2**19
_SMALLEST_VALID_SHARE = 1e-4

# Relative sampling effort, from 0 to 1, at (n, 2) coordinates.
Effort = Callable[[Array], Array]
# Places for (n, 2) points of the unit square.
Proposal = Callable[[Array], Array]


def draw_dummies(
    domain: Domain,
    count: int,
    method: str,
    seed: int,
    effort: Effort | None = None,
    proposal: Proposal | None = None,
) -> tuple[Array, Array]:
    """Exactly `count` points of the domain, even by true area or following `effort`.

    A `proposal` follows both already.
    Returns their coordinates and the (layers, count) values there.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {listing(METHODS)}; got {method!r}.")
    _refuse_oversize(count, domain, "Ask for fewer with n_dummies=")
    chance = None if proposal else _chance(domain, effort)
    draw = _unit_cube(method, 2 if chance is None else 3, seed)
    propose = proposal or _even_proposal(domain)
    kept_xy, values, found, drawn = [], [], 0, 0
    while found < count:
        share = max(found, 1) / drawn if drawn else 1.0
        if drawn > 100 / _SMALLEST_VALID_SHARE and share < _SMALLEST_VALID_SHARE:
            raise ValueError(
                f"Under {_SMALLEST_VALID_SHARE:.2%} of the window has values in every layer. "
                "Give a window that fits the data more closely."
            )
        most = min(_BATCH, 2**26 // len(domain.covariates))
        unit = draw(min(int(1.05 * (count - found) / share) + 16, most))
        drawn += len(unit)
        xy = propose(unit)
        if chance is not None:
            xy = xy[unit[:, 2] < chance(xy)]
        kept, kept_values = domain.valid(xy)
        kept_xy.append(xy[kept])
        values.append(kept_values)
        found += len(kept)
    return np.concatenate(kept_xy)[:count], np.concatenate(values, axis=1)[:, :count]


def pixel_dummies(domain: Domain, seed: int) -> tuple[Array, Array]:
    """The centre of every valid cell; where their areas vary, a share that follows those."""
    _refuse_oversize(domain.grid.size, domain, "Use method='halton'")
    blocks = list(domain.pixels())
    xy = np.concatenate([centres for centres, _ in blocks])
    values = np.concatenate([block for _, block in blocks], axis=1, dtype=float)
    chance = _chance(domain, None)
    if chance is None:
        return xy, values
    kept = np.random.default_rng(seed).random(len(xy)) < chance(xy)
    return xy[kept], values[:, kept]


def corner_dummies(domain: Domain) -> tuple[Array, Array]:
    """Those corners of the window's bounding box that are in the domain."""
    corners = shapely.get_coordinates(domain.window.envelope)[:4]
    kept, values = domain.valid(corners)
    return corners[kept], values


def _refuse_oversize(count: int, domain: Domain, remedy: str) -> None:
    most = min(MOST_ROWS, _MOST_VALUES // len(domain.covariates))
    if count > most:
        raise ValueError(f"These layers allow at most {most:,} dummies; got {count:,}. {remedy}.")


def _chance(domain: Domain, effort: Effort | None) -> Effort | None:
    if domain.is_even:
        return effort
    largest = domain.ground_area(lattice(domain.bounds)).max()
    return lambda xy: domain.ground_area(xy) / largest * (1 if effort is None else effort(xy))


def _unit_cube(method: str, dimensions: int, seed: int) -> Callable[[int], Array]:
    generator = np.random.default_rng(seed)
    if method == "uniform":
        return lambda count: generator.random((count, dimensions))
    engine = (qmc.Halton if method == "halton" else qmc.Sobol)(dimensions, rng=generator)

    def draw(count: int) -> Array:
        with warnings.catch_warnings():
            # Rejection breaks up powers of two in any case.
            warnings.filterwarnings("ignore", "The balance properties of Sobol")
            return engine.random(count)

    return draw


def _even_proposal(domain: Domain) -> Proposal:
    """Even over equal boxes that hold the window and are at least a tenth full."""
    corners = np.array([domain.bounds[:2]])
    size = np.subtract(domain.bounds[2:], domain.bounds[:2])
    shapely.prepare(domain.window)
    while domain.window.area < 0.1 * len(corners) * size.prod() and 0 < len(corners) < 20_000:
        size = size / 2
        corners = (corners[:, None] + size * [[0, 0], [0, 1], [1, 0], [1, 1]]).reshape(-1, 2)
        boxes = shapely.box(*corners.T, *(corners + size).T)
        corners = corners[shapely.intersects(domain.window, boxes)]

    def propose(unit: Array) -> Array:
        # The boxes lie side by side along the first axis of the unit square.
        box, across = np.divmod(unit[:, 0] * len(corners), 1)
        return np.asarray(corners[box.astype(int)] + size * np.column_stack([across, unit[:, 1]]))

    return propose
