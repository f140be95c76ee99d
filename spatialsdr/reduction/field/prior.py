"""The field's prior: Gaussian on a rectangle of cells, with nearly exponential correlation."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from ..._types import Array

# In cells; and of the intensity over its mean.
REACHES = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
VARIANCES = tuple(np.geomspace(0.01, 300, 16))


def to_waves(maps: Array) -> Array:
    return fft.dctn(maps, axes=(-2, -1), norm="ortho")


def to_cells(waves: Array) -> Array:
    return fft.idctn(waves, axes=(-2, -1), norm="ortho")


@dataclass(frozen=True)
class FieldPrior:
    """The variance of each cosine wave, which goes as (reach⁻² + frequency²)^−1.5."""

    spectrum: Array

    @classmethod
    def estimate(
        cls,
        excess: Array,
        noise: Array,
        aspect: float = 1.0,
        *,
        reaches: tuple[float, ...] = REACHES,
        variances: tuple[float, ...] = VARIANCES,
    ) -> "FieldPrior":
        """Choose the reach and variance by Whittle's likelihood.

        The maps hold each cell's `excess` of events over a fit without a field, and the variance
        that independent events would give it: 0 off the domain. `aspect` is height over width.
        """
        seen = noise > 0
        # A cell that was hardly searched must not pass for a clump.
        floored = np.maximum(noise, 0.2 * noise[seen].mean())
        bands, sizes, shapes, typical = _shapes(excess.shape, aspect, reaches)
        power = np.bincount(bands, to_waves(excess / np.sqrt(floored)).ravel() ** 2)
        signal = (noise**2 / floored).mean() * np.array(variances)[:, None, None] * typical
        spread = (noise / floored).mean() + signal
        deviance = (sizes * np.log(spread) + power / spread).sum(axis=-1)
        variance, reach = np.unravel_index(deviance.argmin(), deviance.shape)
        # The excess measures the variance of exp(field).
        return cls(np.log1p(variances[variance]) * shapes[reach].reshape(excess.shape))

    def covariance(self, cells: Array) -> Array:
        """Between the cells with these flat indices."""
        spikes = np.zeros((len(cells), self.spectrum.size))
        spikes[np.arange(len(cells)), cells] = 1
        waves = to_waves(spikes.reshape(-1, *self.spectrum.shape)).reshape(len(cells), -1)
        return waves * self.spectrum.ravel() @ waves.T


@lru_cache(maxsize=8)
def _shapes(
    shape: tuple[int, int], aspect: float, reaches: tuple[float, ...]
) -> tuple[Array, Array, Array, Array]:
    """Each wave's band of like frequencies, the bands' sizes, and spectra by wave and by band."""
    down, across = (np.pi * np.arange(count) / count for count in shape)
    squares = (down[:, None] ** 2 / aspect + across**2 * aspect).ravel()
    shapes = (np.array(reaches)[:, None] ** -2.0 + squares) ** -1.5
    shapes /= shapes.mean(axis=1, keepdims=True)
    _, bands, sizes = np.unique(
        np.round(10 * np.log(squares + 1e-9)), return_inverse=True, return_counts=True
    )
    return bands, sizes, shapes, np.array([np.bincount(bands, own) / sizes for own in shapes])
