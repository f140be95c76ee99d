"""Stationary Gaussian random fields, by circulant embedding."""

from typing import Any

import numpy as np
from scipy import fft

from .._messages import listing, require_count, require_length
from .._types import Array, Bounds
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
