"""Whether the events themselves bear out what a predictor suggests about a layer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._types import Array
from ..modelling.design import Design
from ..modelling.fit import Fit
from ..modelling.refits import Blocks
from ..modelling.sample import Sample
from .makeup import Likeness

# Classes are picked from among many, so they must clear a higher bar.
_LEVEL, _CLASS_LEVEL = 0.95, 0.99


@dataclass(frozen=True)
class Leanings:
    """The events against the window on one layer at a time, with errors from the `blocks`."""

    blocks: Blocks
    design: Design
    sample: Sample

    @classmethod
    def of(cls, fit: Fit, block_size: float) -> Self:
        rows = fit.rows.compared
        return cls(
            Blocks.of(fit.survey, rows.coordinates, rows.is_event, block_size),
            fit.survey.design,
            rows,
        )

    def responds(self, layer: str) -> bool:
        """Whether events favour an end or the middle of a layer, or some of its classes."""
        if layer in self.design.numeric:
            return any(self._sign(shape) for shape in self._shapes(layer))
        classes = self.sample.X[self.design.columns_by_layer[layer]].to_numpy(float)
        return any(self._sign(is_in, _CLASS_LEVEL) for is_in in classes.T)

    def bear_out(self, likeness: Likeness, way: int) -> bool:
        """Whether events agree, given that they thicken up (1), down (-1) or neither way (0)."""
        if way and likeness.ends:
            sample = self.sample
            classes = sample.X[list(likeness.ends)]
            high, low = (classes / classes[sample.y == 0].mean()).to_numpy(float).T
            return self.responds(likeness.layer) and self._sign(high - low, _CLASS_LEVEL) == way
        if not way or likeness.verb == "differs":
            return self.responds(likeness.layer)
        trend, middle = self._shapes(likeness.layer)
        shape = {"rises": trend, "falls": -trend, "peaks": middle, "dips": -middle}[likeness.verb]
        return self._sign(shape) == way

    def _shapes(self, layer: str) -> tuple[Array, Array]:
        """Each row's rank in the window, and its nearness to the middle rank."""
        sample = self.sample
        values = sample.X[layer].to_numpy()
        window = np.sort(values[sample.y == 0])
        ranks = (window.searchsorted(values, "left") + window.searchsorted(values, "right")) / 2
        return ranks, -np.abs(ranks - len(window) / 2)

    def _sign(self, values: Array, level: float = _LEVEL) -> int:
        """The sign of the events' mean less the window's, or 0 if its interval holds zero."""
        blocks, y = self.blocks, self.sample.y.astype(int)
        means = np.bincount(y, values) / np.bincount(y)
        influence = (2 * y - 1) * (values - means[y]) / np.bincount(y)[y]
        # A small class with no events would seem certain, so the error of random events is a floor.
        floor = values[y == 0].std() / np.sqrt(y.sum())
        error = max(np.linalg.norm(np.bincount(blocks.labels, influence)), floor)
        difference = means[1] - means[0]
        return int(np.sign(difference)) if abs(difference) > blocks.multiplier(level) * error else 0
