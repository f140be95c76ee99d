"""The data of a family of weighted SVMs, in the form that every stage works on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Array
from ..algebra.rows import distinct_rows, row_blocks


@dataclass(frozen=True)
class Problem:
    """Minimise ‖β‖² + Σ costᵢ [1 − rowᵢ · w]₊ over the solution w = (β, α).

    A row is y (z, 1), and stands for all its copies in its class. Events come first. ``masses``
    are the rows' shares of their class, so a pair of class totals fixes every row's cost.
    """

    rows: Array
    masses: Array
    classes: tuple[slice, slice]

    @classmethod
    def from_features(cls, features: Array, is_event: Array) -> Self:
        """Merge identical rows of each class, and fold the labels and intercept into them."""
        members, masses = [], []
        for mask in (is_event, ~is_event):
            first, counts = distinct_rows(features[mask])
            members.append(np.flatnonzero(mask)[first])
            masses.append(counts / counts.sum())
        index, n_events = np.concatenate(members), len(members[0])
        # Column-major order makes the products with long vectors fastest.
        rows = np.ones((len(index), features.shape[1] + 1), order="F")
        for block in row_blocks(*rows.shape):
            rows[block, :-1] = features[index[block]]
        rows[n_events:] *= -1
        return cls(rows, np.concatenate(masses), (slice(n_events), slice(n_events, None)))

    @property
    def curvature(self) -> Array:
        """The diagonal of the penalty's Hessian, which spares the intercept."""
        return np.append(np.full(self.rows.shape[1] - 1, 2.0), 0.0)

    def costs(self, totals: Array) -> Array:
        """Share the total costs of events and of dummies among their rows."""
        events, dummies = self.classes
        return np.concatenate([totals[0] * self.masses[events], totals[1] * self.masses[dummies]])

    def residuals(self, solution: Array) -> Array:
        """Return how far each row falls short of its margin."""
        return 1 - self.rows @ solution
