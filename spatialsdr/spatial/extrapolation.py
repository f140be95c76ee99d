"""Where other layers go beyond those that a fit has seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._messages import listing, tell
from .._types import Array
from .design import Design
from .domain import Domain


@dataclass(frozen=True)
class TrainingRange:
    """The smallest and largest value of each column in a domain."""

    design: Design
    low: pd.Series
    high: pd.Series

    @classmethod
    def of(cls, domain: Domain, design: Design, sample: pd.DataFrame) -> "TrainingRange":
        extremes = [sample.agg(["min", "max"])]
        extremes += [design.encode(values).agg(["min", "max"]) for _, values in domain.pixels()]
        return cls(design, pd.concat(extremes).min(), pd.concat(extremes).max())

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

    def warn_if_beyond(self, domain: Domain, design: Design) -> None:
        _, values = domain.valid_cells(domain.overview)
        beyond = self.beyond(design.encode(values))
        if beyond.any(axis=None):
            tell(
                f"{beyond.any(axis=1).mean():.2%} of the cells go beyond the scene's range in "
                f"{listing(beyond.columns[beyond.any()])}. fit.extrapolation(...) maps them."
            )
