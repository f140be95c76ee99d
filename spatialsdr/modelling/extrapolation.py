"""Where other layers go beyond those that a fit has seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._messages import listing, tell
from .._types import Array
from .design import Design


@dataclass(frozen=True)
class TrainingRange:
    """The smallest and largest value of each column in a domain."""

    design: Design
    low: Array
    high: Array

    @classmethod
    def of(cls, design: Design, blocks: Iterable[Array]) -> "TrainingRange":
        """From blocks of (layers, n) values."""
        columns = (design.encode(values).to_numpy() for values in blocks if values.size)
        extremes = np.array([(X.min(axis=0), X.max(axis=0)) for X in columns], dtype=float)
        return cls(design, extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0))

    def beyond(self, X: pd.DataFrame) -> pd.DataFrame:
        """For each layer, which rows are out of its range or of a class that was not seen."""
        outside = X.lt(self.low) | X.gt(self.high)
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
            tell(
                f"{beyond.any(axis=1).mean():.2%} of the cells go beyond the scene's range in "
                f"{listing(beyond.columns[beyond.any()])}. fit.extrapolation(...) maps them."
            )
