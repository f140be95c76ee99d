"""Gaussian random fields, and point processes on a layer of relative intensity."""

from typing import Any

import numpy as np
from scipy import fft

from .._messages import listing, require_count, require_length
from .._sizes import MOST_ROWS
from .._types import Array, Bounds
from ..io.vectors import read_window
from ..spatial.assembly import assemble_domain
from ..spatial.domain import Domain
from ..spatial.geometry.window import checked_bounds
from ..spatial.layers.covariates import Covariates

Seed = int | np.random.Generator
_CORRELATIONS = {"exponential": lambda h: np.exp(-h), "gaussian": lambda h: np.exp(-(h**2) / 2)}
_MOST_CELLS = 50_000_000


def gaussian_fields(
    count: int,
    bounds: Bounds = (0, 0, 1, 1),
    *,
    scale: float = 0.1,
    shape: tuple[int, int] = (64, 64),
    kind: str = "exponential",
    correlation: float = 0.0,
    crs: Any = None,
    random_state: Seed = 0,
) -> Covariates:
    """Layers X1, X2, ... of mean 0 and variance 1.

    Parameters
    ----------
    count : int
    bounds : (xmin, ymin, xmax, ymax)
    scale : float
        At a distance of h times this, a field's correlation is exp(−h), or exp(−h²/2) for
        ``kind="gaussian"``.
    shape : (rows, columns)
    correlation : float
        Layers i and j have this correlation to the power \\|i − j\\|.

    Examples
    --------
    >>> gaussian_fields(3).names
    ['X1', 'X2', 'X3']
    """
    if not -1 < correlation < 1:
        raise ValueError(f"correlation must lie between -1 and 1; got {correlation!r}.")
    generator = np.random.default_rng(random_state)
    fields = field_arrays(require_count("count", count), bounds, scale, shape, kind, generator)
    for index in range(1, count):
        fields[index] = (
            correlation * fields[index - 1] + np.sqrt(1 - correlation**2) * fields[index]
        )
    return numbered_layers(fields, bounds, crs)


def numbered_layers(fields: Array, bounds: Bounds, crs: Any = None) -> Covariates:
    return Covariates.from_arrays(
        {f"X{i + 1}": field for i, field in enumerate(fields)}, bounds, crs
    )


def field_arrays(
    count: int,
    bounds: Bounds,
    scale: float,
    shape: tuple[int, int],
    kind: str,
    generator: np.random.Generator,
) -> Array:
    """A (count, rows, columns) array of independent fields."""
    if kind not in _CORRELATIONS:
        raise ValueError(f"kind must be one of {listing(_CORRELATIONS)}; got {kind!r}.")
    xmin, ymin, xmax, ymax = checked_bounds(bounds)
    steps = np.array([ymax - ymin, xmax - xmin]) / shape / require_length("scale", scale)
    # On a torus this much larger than the window, no correlation to speak of wraps round.
    sizes = [
        fft.next_fast_len(int(max(n + 6 / s, 12 / s))) for n, s in zip(shape, steps, strict=True)
    ]
    if sizes[0] * sizes[1] > _MOST_CELLS:
        raise ValueError(
            f"scale={scale:g} on {shape} cells needs too large a grid. Lower one of them."
        )
    down, across = (np.abs(fft.fftfreq(n, 1 / n)) * s for n, s in zip(sizes, steps, strict=True))
    spectrum = fft.fft2(_CORRELATIONS[kind](np.hypot(down[:, None], across))).real.clip(0)
    amplitude = np.sqrt(spectrum / spectrum.sum())
    fields = np.empty((count + count % 2, *shape))
    for index in range(0, count, 2):
        noise = generator.standard_normal((*sizes, 2)).view(complex)[..., 0]
        pair = fft.fft2(amplitude * noise)[: shape[0], : shape[1]]
        fields[index], fields[index + 1] = pair.real, pair.imag
    return fields[:count]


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
    if require_length("expected", expected) > MOST_ROWS:
        raise ValueError(f"A simulation may draw {MOST_ROWS:,} points; this needs {expected:.3g}.")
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
