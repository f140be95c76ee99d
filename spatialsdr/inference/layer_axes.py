"""The values of one layer at which its curves are given, and what counts as near each."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import iqr

from .._types import Array

_POINTS, _BINS_PER_BANDWIDTH = 60, 20
# A layer with no more values than this is given at those values alone.
_FEW_VALUES = 12
# In bandwidths.
_KERNEL_REACH = 5


@dataclass(frozen=True)
class LayerAxis:
    """Raw `values` in rising order; or one code for each of the `classes`, {name: codes}."""

    values: Array
    bandwidth: float = np.nan
    classes: dict[str, list[float]] | None = None

    @classmethod
    def of_classes(cls, classes: dict[str, list[float]]) -> "LayerAxis":
        return cls(np.array([codes[0] for codes in classes.values()]), classes=classes)

    @classmethod
    def of_amounts(cls, events: Array, window: Array, bandwidth: float | None) -> "LayerAxis":
        values = np.unique(window)
        if len(values) <= _FEW_VALUES:
            apart = np.diff(values).min() if len(values) > 1 else 1.0
            return cls(values, bandwidth or apart / (2 * _KERNEL_REACH))
        # Events may crowd into a sliver of the window, so the curve spans their range too.
        ends = np.percentile(events, [1, 99]).tolist() + np.percentile(window, [1, 99]).tolist()
        ends = ends if np.ptp(ends) else [values[0], values[-1]]
        values, step = np.linspace(min(ends), max(ends), _POINTS, retstep=True)
        # Silverman's rule, as in spatstat, but wide enough that no event falls between the values.
        spread = min(events.std(ddof=1), iqr(events) / 1.34)
        return cls(values, bandwidth or max(0.9 * spread * len(events) ** -0.2, step / 2))

    @property
    def labels(self) -> list[float] | list[str]:
        return self.values.tolist() if self.classes is None else list(self.classes)

    def binned(
        self, column: Array, groups: Array, weights: Array | None = None
    ) -> tuple[sparse.csr_array, Array]:
        """The (groups, bins) counts of a column, and the (bins, values) weights of the kernel."""
        if self.classes is None:
            width = self.bandwidth / _BINS_PER_BANDWIDTH
            steps, bins = np.unique(np.rint(column / width), return_inverse=True)
            away = np.abs(steps[:, None] * width - self.values) / self.bandwidth
            kernel = np.exp(-(away**2) / 2) * (away < _KERNEL_REACH)
        else:
            codes, bins = np.unique(column, return_inverse=True)
            kernel = np.array([np.isin(codes, own) for own in self.classes.values()], float).T
        weights = np.ones(len(bins)) if weights is None else weights
        return sparse.csr_array((weights, (groups, bins))), kernel

    def shares(self, column: Array) -> Array:
        """How much of a column is nearest each value, or in each class."""
        if self.classes is not None:
            return np.array([np.isin(column, own).mean() for own in self.classes.values()])
        nearest = np.searchsorted((self.values[1:] + self.values[:-1]) / 2, column)
        return np.bincount(nearest, minlength=len(self.values)) / len(column)

    def nearby(self, shares: Array) -> Array:
        """The share in each class, or within half a standard deviation of each value."""
        if self.classes is not None:
            return shares
        deviation = np.sqrt(shares @ (self.values - shares @ self.values) ** 2)
        return (np.abs(self.values[:, None] - self.values) <= deviation / 2) @ shares
