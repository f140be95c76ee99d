"""Scenes whose layers look like real ones, and the flaws that real files have."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .._messages import listing, require_count
from .._types import Array
from ..scene import SpatialScene
from ..spatial.layers.covariates import Covariates
from .models import Simulation
from .processes import Seed, field_arrays, thomas

_BOUNDS, _SHAPE = (0, 0, 1000, 1000), (80, 80)
_RESPONSES = {"monotone": lambda z: 0.9 * z, "peaked": lambda z: -((z - 0.3) ** 2)}
_DRIVERS = ["temperature", "rain", "slope"]


def realistic(
    response: str = "monotone",
    *,
    n_events: int = 400,
    spoiler: str | None = None,
    random_state: Seed = 0,
) -> Simulation:
    """Clumped events on skewed, heavy-tailed, rounded and correlated layers.

    The eight layers are elevation and temperature (correlated −0.99), summer heat, rain and slope
    (skewed), phosphorus (log-normal), curvature (heavy-tailed), and four classes of cover. The true
    predictor gives weights of random sign to two of temperature, rain and slope. Events come in
    clusters, of about four where the habitat is best.

    Parameters
    ----------
    response : {"monotone", "peaked"}
        For the standardised predictor z, the log intensity is 0.9 z, level beyond z = 2.5, or
        −(z − 0.3)².
    n_events : int
    spoiler : {"rare class", "rounded duplicate", "stray cell"}, optional
        A class on 0.1% of the window that holds 1% of the events; a layer that is the difference
        of two others but for rounding; or one cell of a driver typed 1,000 times too large, under
        an event half of the time. With one seed, the events and all else stay the same.

    Examples
    --------
    >>> realistic("peaked", spoiler="stray cell").scene.n_events
    400
    """
    if response not in _RESPONSES:
        raise ValueError(f"The responses are {listing(_RESPONSES)}; got {response!r}.")
    if spoiler is not None and spoiler not in _SPOILERS:
        raise ValueError(f"The spoilers are {listing(_SPOILERS)}; got {spoiler!r}.")
    count, generator = require_count("n_events", n_events), np.random.default_rng(random_state)
    arrays = _layers(generator)
    drivers = generator.choice(_DRIVERS, 2, replace=False).tolist()
    sizes = generator.choice([-1, 1], 2) * np.array([1, generator.uniform(0.5, 1)])
    weights = {name: size / arrays[name].std() for name, size in zip(drivers, sizes, strict=True)}
    predictor = np.sum([weight * arrays[name] for name, weight in weights.items()], axis=0)
    truth = _RESPONSES[response](np.minimum((predictor - predictor.mean()) / predictor.std(), 2.5))
    intensity = Covariates.from_arrays({"intensity": np.exp(truth)}, _BOUNDS)
    # Twice as many are drawn, so that the count can be exact.
    xy = thomas(2 * count + 100, intensity, cluster_size=10, spread=15, random_state=generator)
    xy = generator.permutation(xy)[:count]
    if spoiler is not None:
        cells = np.ravel_multi_index(intensity.grid.cells(xy), _SHAPE)
        _SPOILERS[spoiler](arrays, drivers[0], cells, generator)
    scene = SpatialScene(xy, Covariates.from_arrays(arrays, _BOUNDS))
    basis = pd.DataFrame({"SP1": weights}).reindex(scene._survey.design.columns, fill_value=0.0)
    return Simulation(scene, basis, Covariates.from_arrays({"log_intensity": truth}, _BOUNDS))


def _layers(generator: np.random.Generator) -> dict[str, Array]:
    z = field_arrays(9, _BOUNDS, 70, _SHAPE, "exponential", generator)
    z = (z - z.mean(axis=(1, 2), keepdims=True)) / z.std(axis=(1, 2), keepdims=True)
    warmth = -0.99 * z[0] + 0.14 * z[1]
    return {
        "elevation": (900 + 200 * z[0]).round(),
        "temperature": (18 + 1.5 * warmth).round(1),
        "summer heat": (29 + 2 * (0.8 * warmth + 0.6 * z[2])).round(1),
        "rain": (1200 * np.exp(0.35 * (0.3 * z[0] + 0.95 * z[3]))).round(),
        "slope": (8 * np.exp(0.5 * z[4])).round(1),
        "phosphorus": (3 * np.exp(0.3 * z[3] + 0.95 * z[5])).round(2),
        "curvature": (z[6] * np.exp(0.5 * z[7])).round(2),
        "cover": np.array(["marsh", "meadow", "forest", "scrub"], dtype=object)[
            np.digitize(z[8], [-1.4, -0.3, 1.0])
        ],
    }


def _rare_class(arrays: dict[str, Array], _: str, cells: Array, draw: np.random.Generator) -> None:
    empty = np.setdiff1d(np.arange(arrays["cover"].size), cells)
    patch = np.r_[cells[: len(cells) // 100], draw.choice(empty, 2)]
    arrays["cover"].flat[patch] = "quarry"


def _rounded_duplicate(
    arrays: dict[str, Array], _: str, __: Array, draw: np.random.Generator
) -> None:
    difference = arrays["summer heat"] - arrays["temperature"]
    arrays["heat range"] = (difference + draw.uniform(-0.07, 0.07, _SHAPE)).round(1)


def _stray_cell(
    arrays: dict[str, Array], name: str, cells: Array, draw: np.random.Generator
) -> None:
    cell = cells[0] if draw.random() < 0.5 else draw.integers(arrays[name].size)
    arrays[name].flat[cell] *= 1000


_SPOILERS: dict[str, Callable[[dict[str, Array], str, Array, np.random.Generator], None]] = {
    "rare class": _rare_class,
    "rounded duplicate": _rounded_duplicate,
    "stray cell": _stray_cell,
}
