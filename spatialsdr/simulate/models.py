"""Models I to III of Guan and Wang (2010) and Datta (2019), as scenes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._messages import listing, require_count, require_length
from .._types import Array
from ..scene import SpatialScene
from ..spatial.layers.covariates import Covariates
from .processes import Seed, gaussian_fields, log_gaussian_cox, numbered_layers

# The log intensity in terms of X1 and X2, and the rows of the true basis for those two.
_MODELS: dict[str, tuple[Callable[[Array, Array], Array], list[list[int]]]] = {
    "I": (lambda x1, x2: x1 + x2, [[1], [1]]),
    "II": (lambda x1, x2: x1**2 / 4, [[1], [0]]),
    "III": (lambda x1, x2: x1 / (0.5 + (1.5 + x2) ** 2), [[1, 0], [0, 1]]),
}
_CELLS_PER_UNIT = 64


@dataclass(frozen=True, eq=False)
class Simulation:
    """A scene, its true `basis`, and the `log_intensity` that its covariates explain."""

    scene: SpatialScene
    basis: pd.DataFrame
    log_intensity: Covariates


def model(
    name: str,
    *,
    p: int = 5,
    side: float = 1,
    scale: float = 0.1,
    rotate: bool = False,
    random_state: Seed = 0,
) -> Simulation:
    """Draw fresh fields and about 200 events per unit area from model "I", "II" or "III".

    The log intensity is 0.4 times a hidden field, plus X1 + X2 (I), X1² / 4 (II) or
    X1 / (0.5 + (1.5 + X2)²) (III).

    Parameters
    ----------
    p : int
        The number of layers. Layers i and j have correlation 0.5 to the power \\|i − j\\|.
    side : float
        Of the square window.
    scale : float
        Every field has correlation exp(−distance / scale).
    rotate : bool
        Mix the layers by a random rotation, so that every one has a true weight.

    Examples
    --------
    >>> model("I", p=3).basis["SP1"].tolist()
    [1.0, 1.0, 0.0]
    """
    if name not in _MODELS:
        raise ValueError(f"The models are {listing(_MODELS)}; got {name!r}.")
    response, leading_rows = _MODELS[name]
    generator, bounds = np.random.default_rng(random_state), (0, 0, side, side)
    cells = max(round(_CELLS_PER_UNIT * require_length("side", side)), 2)
    layers = gaussian_fields(
        require_count("p", p, least=2),
        bounds,
        scale=scale,
        shape=(cells, cells),
        correlation=0.5,
        random_state=generator,
    )
    fields = np.array(list(layers.to_arrays().values()))
    truth = response(fields[0], fields[1])
    intensity = Covariates.from_arrays({"intensity": np.exp(truth)}, bounds)
    xy = log_gaussian_cox(
        200 * side**2, intensity, deviation=0.4, scale=scale, random_state=generator
    )
    basis = np.pad(np.array(leading_rows, dtype=float), ((0, p - 2), (0, 0)))
    if rotate:
        rotation = np.linalg.qr(generator.standard_normal((p, p)))[0]
        layers, basis = numbered_layers(np.tensordot(rotation, fields, 1), bounds), rotation @ basis
    return Simulation(
        SpatialScene(xy, layers),
        pd.DataFrame(basis, layers.names, [f"SP{i + 1}" for i in range(basis.shape[1])]),
        Covariates.from_arrays({"log_intensity": truth}, bounds),
    )
