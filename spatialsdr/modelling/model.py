"""All that is needed to predict, and nothing of the scene that it was learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from .._types import Array
from ..reduction.index.link import Link
from ..reduction.machines.rising_link import RisingLink
from .extrapolation import TrainingRange
from .reduction import Described, Reduction
from .tables import table_values

_PERCENTS = np.arange(101)
# A rare class starts with this many events, found just as expected, so that a few say little.
_PRIOR = 5
WeightedRows = tuple[pd.DataFrame, Array]


@dataclass(frozen=True, eq=False, repr=False)
class TableModel(Described):
    """Predicts for rows of the design's columns.

    The log intensity is the link, plus `log_scale`, plus a column's entry in `offsets` where the
    cleaning set its value aside. `typical` is its mean where events are
    expected, and `percentiles` are its values from 0 to 100% of the events.
    """

    reduction: Reduction
    link: Link | RisingLink
    range: TrainingRange
    offsets: Array
    log_scale: float
    typical: float
    percentiles: Array
    notes: list[str]
    clamps: bool = True
    #: What the link takes its predictors from, if that is not the `reduction`.
    source: Reduction | None = None

    @classmethod
    def of(
        cls,
        reduction: Reduction,
        link: Link | RisingLink,
        seen: TrainingRange,
        *,
        events: WeightedRows,
        searched: WeightedRows,
        window: WeightedRows,
        notes: Sequence[str],
    ) -> "TableModel":
        """Scale the link so that over the `window` it adds up to the number of `events`.

        Their rows are weighted by area and by count, and those `searched` by effort.
        """
        none, total = np.zeros(len(seen.low)), events[1].sum()
        model = cls(reduction, link, seen, none, 0.0, 0.0, none, list(notes))
        aside = reduction.cleaning.set_aside
        log_odds, areas = model.log_intensity(window[0]), window[1]
        if (is_aside := aside(searched[0])).any():
            plain = log_odds if searched[0] is window[0] else model.log_intensity(searched[0])
            expected = searched[1] * np.exp(plain - logsumexp(plain, b=searched[1])) @ is_aside
            ratios = (events[1] @ aside(events[0]) + _PRIOR) / (total * expected + _PRIOR)
            model = replace(model, offsets=np.log(ratios))
            log_odds = log_odds + aside(window[0]) @ model.offsets
        log_scale = float(np.log(total) - logsumexp(log_odds, b=areas))
        model = replace(model, log_scale=log_scale)
        typical = float(areas * np.exp(log_odds + log_scale) @ (log_odds + log_scale) / total)
        if isinstance(link, RisingLink):
            # A kernel flatters the events that it has seen.
            percentiles = link(link.new_events[:, None]) + log_scale
        else:
            at_events = np.repeat(model.log_intensity(events[0]), events[1])
            percentiles = np.percentile(at_events, _PERCENTS)
        return replace(model, typical=typical, percentiles=percentiles)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """SP1, ..., ``intensity`` and ``suitability`` for each row of a table of layers' values.

        Columns are matched by name, and classes by name or code. A row that lacks a value gets NaN.
        """
        design = self.reduction.design
        values, classes = table_values(table, list(design.classes), design.categorical)
        complete = np.isfinite(values).all(axis=0)
        names = [*self.names, "intensity", "suitability"]
        results = np.full((len(table), len(names)), np.nan)
        if complete.any():
            X = design.recoded(classes).encode(values[:, complete])
            self.range.warn_if_beyond(X)
            predictors = self.predictors_at(X)
            is_same = not self.is_linear and self.source is None
            log_intensity = self.log_intensity(X, predictors if is_same else None)
            results[complete] = np.column_stack(
                [predictors, np.exp(log_intensity), self.as_suitability(log_intensity)]
            )
        return pd.DataFrame(results, table.index, names)

    def threshold(self, omission: float = 0.1) -> float:
        """The suitability below which this share of events lies; new ones, for a Laplace kernel."""
        if not 0 <= omission <= 1:
            raise ValueError(f"omission must be a share from 0 to 1; got {omission!r}.")
        return float(self.as_suitability(np.interp(100 * omission, _PERCENTS, self.percentiles)))

    def unclamped(self) -> Self:
        """A copy that takes layers beyond their fitted range as they are, not at its ends."""
        return replace(self, clamps=False)

    def predictors_at(self, X: pd.DataFrame) -> Array:
        # A weighted sum means the same beyond the range, but a kernel fades to its mean.
        return self.reduction(X, None if self.is_linear else self._limits)

    def log_intensity(self, X: pd.DataFrame, predictors: Array | None = None) -> Array:
        if predictors is None:
            predictors = (self.source or self.reduction)(X, self._limits)
        smooth = self.link(predictors) + self.log_scale
        if not self.offsets.any():
            return smooth
        return smooth + self.reduction.cleaning.set_aside(X) @ self.offsets

    @property
    def _limits(self) -> Array | None:
        return np.array([self.range.low, self.range.high]) if self.clamps else None

    def as_suitability(self, log_intensity: Array | float) -> Array:
        return -np.expm1(-np.exp(log_intensity - self.typical))
