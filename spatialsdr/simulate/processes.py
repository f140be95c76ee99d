"""Point processes on the valid cells of a layer of relative intensity."""

from typing import Any

import numpy as np

from .._messages import listing, require_length
from .._types import Array
from ..io.vectors import read_window
from ..spatial.assembly import assemble_domain
from ..spatial.domain import Domain
from ..spatial.layers.covariates import Covariates
from ..spatial.sampling.events import MOST_EVENTS
from .fields import Seed, field_arrays


def poisson(
    expected: float,
    intensity: Covariates | None = None,
    *,
    window: Any = None,
    random_state: Seed = 0,
) -> Array:
    """(n, 2) coordinates of independent events.

    Parameters
    ----------
    expected : float
        The expected number of events.
    intensity : one layer, optional
        Relative intensity; even by default.
    window : optional
        As in `SpatialScene`. By default the layer's footprint, or the unit square.

    Examples
    --------
    >>> poisson(100, window=(0, 0, 1000, 500)).shape[1]
    2
    """
    domain = _domain(intensity, window)
    return _scatter(expected, domain, _cell_weights(domain), np.random.default_rng(random_state))


def log_gaussian_cox(
    expected: float,
    intensity: Covariates | None = None,
    *,
    deviation: float = 1.0,
    scale: float = 0.1,
    window: Any = None,
    random_state: Seed = 0,
) -> Array:
    """Patchy events: as `poisson`, with a hidden field added to the log intensity.

    The field has standard deviation `deviation` and correlation exp(−distance / `scale`). The
    intensity is scaled after the field is drawn, so the count stays near `expected`.
    """
    domain, generator = _domain(intensity, window), np.random.default_rng(random_state)
    grid = domain.grid
    field = field_arrays(1, grid.bounds, scale, grid.shape, "exponential", generator).ravel()
    return _scatter(expected, domain, _cell_weights(domain) * np.exp(deviation * field), generator)


def thomas(
    expected: float,
    intensity: Covariates | None = None,
    *,
    cluster_size: float = 10.0,
    spread: float = 0.02,
    window: Any = None,
    random_state: Seed = 0,
) -> Array:
    """Clumped events: unseen parents, each with offspring at a normal offset of sd `spread`.

    A parent has `cluster_size` offspring on average where the intensity is highest; elsewhere
    they are thinned. Parents outside the window count too. The rest is as in `poisson`.
    """
    domain, generator = _domain(intensity, window), np.random.default_rng(random_state)
    weights = _cell_weights(domain)
    margin = 5 * require_length("spread", spread)
    low, high = np.subtract(domain.bounds[:2], margin), np.add(domain.bounds[2:], margin)
    share = weights.sum() / weights.max() * domain.grid.cell_area / np.prod(high - low)
    n_parents = _count(expected / share, require_length("cluster_size", cluster_size), generator)
    parents = generator.uniform(low, high, (n_parents, 2))
    xy = np.repeat(parents, generator.poisson(cluster_size, n_parents), axis=0)
    xy += generator.normal(0, spread, xy.shape)
    xy = xy[domain.valid(xy)[0]]
    chance = weights.reshape(domain.grid.shape)[domain.grid.cells(xy)] / weights.max()
    return xy[generator.random(len(xy)) < chance]


def _domain(intensity: Covariates | None, window: Any) -> Domain:
    outline = None if window is None else read_window(window)
    if intensity is None:
        bounds, crs = (
            ((0, 0, 1, 1), None) if outline is None else (outline.outline.bounds, outline.crs)
        )
        intensity = Covariates.from_arrays({"intensity": np.ones((128, 128))}, bounds, crs)
    if len(intensity) != 1:
        raise ValueError(f"intensity must be one layer; got {listing(intensity.names)}.")
    return assemble_domain(intensity, outline, np.empty((0, 2)), None)


def _cell_weights(domain: Domain) -> Array:
    valid, [values] = domain.valid_cells(domain.grid)
    if not len(values) or values.min() < 0 or values.max() == 0:
        raise ValueError(
            "intensity must be nowhere negative, and somewhere positive, in the window."
        )
    weights = np.zeros(len(valid))
    weights[valid] = values * domain.ground_area(domain.grid.centres()[valid])
    return weights


def _count(expected: float, per_draw: float, generator: np.random.Generator) -> int:
    if require_length("expected", expected) > MOST_EVENTS:
        raise ValueError(
            f"A simulation may draw {MOST_EVENTS:,} points; this needs {expected:.3g}."
        )
    return int(generator.poisson(expected / per_draw))


def _scatter(
    expected: float, domain: Domain, weights: Array, generator: np.random.Generator
) -> Array:
    cells = generator.choice(
        len(weights), _count(expected, 1, generator), p=weights / weights.sum()
    )
    rows, columns = np.divmod(cells, domain.grid.shape[1]) + generator.random((2, len(cells)))
    xy = domain.grid.place(rows, columns)
    return xy[domain.in_window(xy)]
