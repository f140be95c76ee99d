"""What is found near each value of an axis, with bands from resampled blocks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from .._types import Array
from ..modelling.refits import Blocks
from ..modelling.survey import Survey
from .layer_axes import LayerAxis

RESAMPLES = 400
# A ratio needs about this many searched places near its value.
_FEWEST_PLACES = 0.5


@dataclass(frozen=True)
class Scale:
    """What the curves of a survey show: their `label`, and their `usual` value."""

    label: str
    usual: float
    kind: str

    @classmethod
    def of(cls, survey: Survey) -> Self:
        if survey.response is None:
            return cls("intensity / its mean", 1.0, survey.kind)
        what = "mean" if survey.kind == "mark" else "chance of"
        return cls(f"{what} {survey.response!r}", survey.mean_response, survey.kind)

    def __call__(self, ratios: Array) -> Array:
        """From events over dummies, each as a share of all."""
        if self.kind != "probability":
            return ratios
        with np.errstate(divide="ignore"):
            return np.asarray(expit(np.log(ratios * self.usual / (1 - self.usual))))


@dataclass(frozen=True)
class ObservedCurve:
    """For rows in `blocks`, of which each resample holds so many `copies`, and any `marks`."""

    blocks: Blocks
    copies: Array
    level: float
    scale: Scale
    marks: Array | None

    @classmethod
    def of(
        cls, survey: Survey, xy: Array, y: Array, size: float, level: float, count: int, seed: int
    ) -> Self:
        marks = y if survey.kind == "mark" else None
        blocks = Blocks.of(survey, xy, (y == 1) | (marks is not None), size)
        return cls(blocks, blocks.copies(blocks.draws(count, seed)), level, Scale.of(survey), marks)

    def __call__(self, axis: LayerAxis, column: Array) -> Array:
        """The curve, and its lower and upper limits."""
        if self.marks is None:
            return self.scale(self._ratios(axis, column))
        marks, blocks = self.marks - self.scale.usual, self.blocks
        counts, kernel = axis.binned(column, blocks.labels)
        sums, near = axis.binned(column, blocks.labels, marks)[0] @ kernel, counts @ kernel
        total = np.where(near.sum(axis=0) < _FEWEST_PLACES, np.nan, near.sum(axis=0))
        means = sums.sum(axis=0) / total
        variance = (self.copies @ (sums - means * near) / total).var(axis=0, ddof=1)
        least = marks.var() * (counts @ kernel**2).sum(axis=0) / total**2
        reach = blocks.multiplier(self.level) * np.sqrt(np.maximum(variance, least))
        return self.scale.usual + np.array([means, means - reach, means + reach])

    def _ratios(self, axis: LayerAxis, column: Array) -> Array:
        """The events' share near each value over the dummies'."""
        blocks, copies, multiplier = self.blocks, self.copies, self.blocks.multiplier(self.level)
        counts, kernel = axis.binned(column, 2 * blocks.labels + blocks.is_event)
        counts.resize(2 * blocks.count, len(kernel))
        # Each is (blocks, values), or for the totals (blocks, 1).
        window, events = (counts[kind::2] @ kernel for kind in (0, 1))
        all_window, all_events = (counts[kind::2].sum(axis=1)[:, None] for kind in (0, 1))
        near = np.where(window.sum(axis=0) < _FEWEST_PLACES, np.nan, window.sum(axis=0))
        share = near / all_window.sum()
        ratio = events.sum(axis=0) / all_events.sum() / share
        # A resample may lack a value altogether, so its ratio is taken to first order.
        excess = copies @ events / (copies @ all_events) - ratio * (
            copies @ window / (copies @ all_window)
        )
        variance = (excess / share).var(axis=0, ddof=1)
        # The variance for a ratio of 1 and independent events; it grows in step with the ratio.
        unit = (counts[::2] @ kernel**2).sum(axis=0) / near / share / all_events.sum()
        dispersions = variance / unit / np.maximum(ratio, 1e-12)
        # Where events are few, the blocks cannot show their clumping.
        typical = np.average(np.nan_to_num(dispersions), weights=events.sum(axis=0) + 1e-12)
        reach = multiplier**2 * unit * np.maximum(dispersions, max(typical, 1))
        # Wilson's interval, which keeps a width where there are no events.
        upper = ratio + reach / 2 + np.sqrt(reach * ratio + reach**2 / 4)
        return np.array([ratio, ratio**2 / upper, upper])
