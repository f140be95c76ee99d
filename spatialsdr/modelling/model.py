"""All that is needed to predict, and nothing of the scene that it was learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from .._types import Array
from ..reduction.index.link import Link
from .extrapolation import TrainingRange
from .reduction import Described, Reduction
from .tables import table_values

_PERCENTS = np.arange(101)


@dataclass(frozen=True, eq=False, repr=False)
class TableModel(Described):
    """Predicts for rows of the design's columns.

    The log intensity is the link plus `log_scale`. `typical` is its mean where events are
    expected, and `percentiles` are its values from 0 to 100% of the events.
    """

    reduction: Reduction
    link: Link
    range: TrainingRange
    log_scale: float
    typical: float
    percentiles: Array
    notes: list[str]

    @classmethod
    def of(
        cls,
        reduction: Reduction,
        link: Link,
        seen: TrainingRange,
        *,
        events: pd.DataFrame,
        counts: Array,
        window: pd.DataFrame,
        areas: Array,
        notes: Sequence[str],
    ) -> "TableModel":
        """Scale the link so that over the `window`'s rows it adds up to the events' number."""
        log_odds = link(reduction(window))
        total = logsumexp(log_odds, b=areas)
        log_scale = float(np.log(counts.sum()) - total)
        typical = float(areas * np.exp(log_odds - total) @ log_odds + log_scale)
        at_events = np.repeat(link(reduction(events)), counts) + log_scale
        percentiles = np.percentile(at_events, _PERCENTS)
        return cls(reduction, link, seen, log_scale, typical, percentiles, list(notes))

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
            log_intensity = self.log_intensity(X)
            results[complete] = np.column_stack(
                [self.reduction(X), np.exp(log_intensity), self.as_suitability(log_intensity)]
            )
        return pd.DataFrame(results, table.index, names)

    def threshold(self, omission: float = 0.1) -> float:
        """The suitability below which this share of the events lies."""
        if not 0 <= omission <= 1:
            raise ValueError(f"omission must be a share from 0 to 1; got {omission!r}.")
        return float(self.as_suitability(np.interp(100 * omission, _PERCENTS, self.percentiles)))

    def log_intensity(self, X: pd.DataFrame) -> Array:
        return self.link(self.reduction(X)) + self.log_scale

    def as_suitability(self, log_intensity: Array | float) -> Array:
        return -np.expm1(-np.exp(log_intensity - self.typical))
