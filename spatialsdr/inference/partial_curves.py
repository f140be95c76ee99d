"""Accumulated local effects (Apley and Zhu 2020): a layer moves only a little from real places."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from .._types import Array
from ..modelling.model import Core
from .layer_axes import LayerAxis

# Each place is moved over so many steps of an axis. All layers share the most places.
_STEPS, _PLACES, _FEWEST_PLACES, _MOST_PLACES = 3, 12, 2, 150


@dataclass(frozen=True)
class PartialCurves:
    """A model with its refits, and the (layers, n) values of `places` from worst to best."""

    core: Core
    places: Array
    each: int

    @classmethod
    def of(cls, core: Core, places: Array, n_layers: int) -> "PartialCurves":
        order = np.argsort(core.values(core.design.encode(places)), kind="stable")
        return cls(
            core, places[:, order], int(np.clip(_MOST_PLACES // n_layers, _FEWEST_PLACES, _PLACES))
        )

    def __call__(self, row: int, axis: LayerAxis) -> Array:
        """The (members, values) of the layer in a row of the places, but for each one's level."""
        column, values = self.places[row], axis.values
        if axis.classes is None:
            moves = [
                np.arange(at, min(at + _STEPS + 1, len(values)))
                for at in range(0, len(values) - 1, _STEPS)
            ]
            gaps = [
                np.maximum(values[own[0]] - column, column - values[own[-1]]).clip(0)
                for own in moves
            ]
        else:
            members = np.array([np.isin(column, codes) for codes in axis.classes.values()])
            usual = int(members.sum(axis=1).argmax())
            moves = [np.array([usual, at]) for at in range(len(values)) if at != usual]
            gaps = [1.0 * ~members[own[1]] for own in moves]
        curves = np.zeros((len(values), len(self.core.surface.responses)))
        if not moves:
            return curves.T
        rows = np.concatenate(
            [np.tile(self._nearest(gap), len(own)) for own, gap in zip(moves, gaps, strict=True)]
        )
        moved = self.places[:, rows]
        moved[row] = np.repeat(values[np.concatenate(moves)], self.each)
        results = self.core.outputs(["members"], self.core.design.encode(moved))
        means = results.reshape(-1, self.each, results.shape[1]).mean(axis=1)
        for own, part in zip(
            moves, np.split(means, np.cumsum([len(m) for m in moves])[:-1]), strict=True
        ):
            curves[own] = curves[own[0]] + part - part[0]
        return curves.T

    def _nearest(self, gaps: Array) -> Array:
        """Evenly among the places with no gap, or else those with the least."""
        count = min(self.each, len(gaps)) - 1
        near = np.flatnonzero(gaps <= np.partition(gaps, count)[count])
        return near[((np.arange(self.each) + 0.5) * len(near) / self.each).astype(int)]


def ratio_band(
    axis: LayerAxis, shares: Array, members: Array, independent: float, multiplier: float
) -> Array:
    """`independent` is how many independent events the pattern is worth."""
    scaled = members - logsumexp(members, 1, shares, keepdims=True)
    # On the scale of square roots, where a count's error is the same at every intensity.
    curve, *refits = np.exp(scaled / 2)
    # Refits share the model's bias, as when all leave a layer out or level off in a tail. So the
    # band is never narrower than the count of events near the value would make it.
    nearby = axis.nearby(shares).clip(1e-6)
    least = (1 - nearby).clip(0) / (4 * independent * nearby)
    reach = multiplier * np.sqrt(np.maximum(((refits - curve) ** 2).mean(axis=0), least))
    return np.array([curve, (curve - reach).clip(0), curve + reach]) ** 2


def mean_band(
    axis: LayerAxis, shares: Array, members: Array, variance: float, multiplier: float
) -> Array:
    """About a mean of 0. `variance` is that of the mean of all the marks."""
    curve, *refits = members - (members @ shares)[:, None]
    nearby = axis.nearby(shares).clip(1e-6)
    least = variance * (1 - nearby).clip(0) / nearby
    reach = multiplier * np.sqrt(np.maximum(((refits - curve) ** 2).mean(axis=0), least))
    return np.array([curve, curve - reach, curve + reach])
