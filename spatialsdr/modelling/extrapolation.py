"""Where other layers go beyond those that a fit has seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._messages import listing, tell
from .._types import Array
from .cleaning import Cleaning
from .design import Design


@dataclass(frozen=True)
class TrainingRange:
    """The smallest and largest value of each column in a domain."""

    design: Design
    low: Array
    high: Array

    @classmethod
    def of(cls, cleaning: Cleaning, blocks: Iterable[Array]) -> "TrainingRange":
        """From blocks of (layers, n) values. Stray cells do not widen it."""
        design = cleaning.design
        low, high = np.zeros(len(design.columns)), np.ones(len(design.columns))
        ends = np.array([(v.min(axis=1), v.max(axis=1)) for v in blocks if v.size], dtype=float)
        for layer, (name, columns) in enumerate(design.slices.items()):
            if design.classes[name] is None:
                own = ends[:, 0, layer].min(), ends[:, 1, layer].max()
                low[columns], high[columns] = np.clip(own, *cleaning.limits[:, columns.start])
        return cls(design, low, high)

    def beyond(self, X: pd.DataFrame) -> pd.DataFrame:
        """For each layer, which rows are out of its range or of a class that was not seen."""
        # Layers that were saved in single precision are still the same layers.
        slack = 2e-7 * np.maximum(np.abs(self.low), np.abs(self.high))
        outside = X.lt(self.low - slack) | X.gt(self.high + slack)
        return pd.DataFrame(
            {
                name: outside[name] if name in self.design.numeric else X[columns].sum(axis=1) == 0
                for name, columns in self.design.columns_by_layer.items()
            }
        )

    def count_beyond(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.beyond(X).sum(axis=1))

    def warn_if_beyond(self, X: pd.DataFrame) -> None:
        beyond = self.beyond(X)
        if beyond.any(axis=None):
            shares = beyond.mean()[beyond.any()].sort_values(ascending=False, kind="stable")
            tell(
                f"{beyond.any(axis=1).mean():.2%} of the cells go beyond the scene's range in "
                f"{listing(shares.index)}. The extrapolation(...) method maps them."
            )
