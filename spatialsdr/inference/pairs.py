"""The inhomogeneous pair correlation, for any window, CRS and effort.

Pairs of events are weighted by one over their intensities, and divided by the same sum for patterns
drawn from that intensity. Those patterns are the edge correction, and the envelope too.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from .._sizes import COSTLY_ROWS
from .._types import Array

# Random thinning leaves the pair correlation as it is, so more events would only take longer.
_MOST_EVENTS, _FURTHER_POINTS = COSTLY_ROWS // 2, 2000
# By default the distances reach over this share of all pairs, or this many.
_NEAR_SHARE, _NEAR_PAIRS = 0.1, 400_000
_DISTANCES, _BINS, _BANDWIDTHS_IN_REACH = 50, 1000, 40
# Of the mean intensity: without a floor, two events in poor habitat would outweigh all others.
_FLOOR = 0.1


@dataclass(frozen=True)
class Placed:
    """Points by their `positions`, with the `intensity` at each on any one scale."""

    positions: Array
    intensity: Array


@dataclass(frozen=True)
class PairCorrelation:
    """`curves` are (1 + simulations, distances), that of the events first.

    `counts` are the pairs within each distance, among `n_events`: those found, and those expected.
    """

    distances: Array
    curves: Array
    bandwidth: float
    counts: Array
    n_events: int

    @classmethod
    def of(
        cls,
        events: Placed,
        searched: Placed,
        *,
        reach: float | None,
        bandwidth: float | None,
        n_simulations: int,
        seed: int,
    ) -> "PairCorrelation":
        """`searched` are independent places that follow the effort alone."""
        generator, floor = np.random.default_rng(seed), _FLOOR * searched.intensity.mean()
        chances = searched.intensity / searched.intensity.sum()
        # Sorted, so that the order of the rows changes nothing.
        kept = generator.permutation(np.lexsort(events.positions.T))[:_MOST_EVENTS]
        # Smaller patterns vary more, by as much as a small target group adds to the error.
        worth = searched.intensity.clip(max=floor)
        size = max(round(1 / (1 / len(kept) + worth @ worth / worth.sum() ** 2)), 2)
        pilot, further, *simulated = (
            generator.choice(len(chances), count, p=chances)
            for count in (500, min(_FURTHER_POINTS, len(chances)), *[size] * n_simulations)
        )
        if reach is None:
            apart = pdist(searched.positions[pilot])
            if not apart.any():
                raise ValueError("A pair correlation needs more than one searched place.")
            share = min(_NEAR_SHARE, 2 * _NEAR_PAIRS / len(kept) ** 2)
            reach = float(f"{np.quantile(apart[apart > 0], share):.2g}")
        bandwidth = bandwidth or reach / _BANDWIDTHS_IN_REACH
        distances = np.linspace(0, reach, _DISTANCES + 1)[1:]
        # Epanechnikov's kernel, with the bandwidth as its standard deviation, as in spatstat.
        half = np.sqrt(5) * bandwidth
        step = (reach + half) / _BINS
        middles = step * (np.arange(_BINS + 1) + 0.5)
        kernel = (1 - ((middles[:, None] - distances) / half) ** 2).clip(0)
        patterns = [(events, kept), *((searched, rows) for rows in (*simulated, further))]
        counted = [_pairs(points, rows, floor, step, distances) for points, rows in patterns]
        near, every, close, all_pairs = (np.array(part) for part in zip(*counted, strict=True))
        near = near @ kernel
        expected = near[1:].sum(axis=0) / every[1:].sum()
        is_known = expected > 0
        if not is_known.any():
            raise ValueError(f"No two searched places are within max_distance={reach:g}.")
        curves = near[:-1, is_known] / every[:-1, None].clip(1e-300) / expected[is_known]
        counts = np.array([close[0], close[1:].sum(axis=0) / all_pairs[1:].sum() * all_pairs[0]])
        return cls(distances[is_known], curves, bandwidth, counts[:, is_known], len(kept))

    @property
    def table(self) -> pd.DataFrame:
        # These ranks hold 95% of further patterns: of 39, the least and the greatest.
        lower, upper = np.quantile(self.curves[1:], [0.025, 0.975], axis=0, method="weibull")
        columns = {"correlation": self.curves[0], "lower": lower, "upper": upper}
        columns |= {"pairs": self.counts[0].round().astype(int), "expected": self.counts[1]}
        return pd.DataFrame(columns, pd.Index(self.distances, name="distance"))

    @property
    def pvalue(self) -> float:
        """The events' rank among patterns, by the largest excess of pairs within a distance."""
        totals = np.sqrt(np.cumsum(self.curves * self.distances, axis=1))
        excess = ((totals - totals.mean(axis=0)) / totals.std(axis=0).clip(1e-12)).max(axis=1)
        return float((excess >= excess[0]).mean())


def _pairs(
    points: Placed, rows: Array, floor: float, step: float, distances: Array
) -> tuple[Array, float, Array, float]:
    """The pairs' weight by bin and in all, and their number within each distance and in all."""
    # A place that was drawn twice makes no pair with itself.
    rows, copies = np.unique(rows, return_counts=True)
    at, weights = points.positions[rows], copies * floor / points.intensity[rows].clip(floor)
    one, other = KDTree(at).query_pairs(step * _BINS, output_type="ndarray").T
    apart = np.sqrt(sum((axis[one] - axis[other]) ** 2 for axis in at.T))
    near = np.bincount((apart / step).astype(int), weights[one] * weights[other], _BINS + 1)
    steps = np.ceil(apart / distances[0] - 1e-9).astype(int)
    close = np.cumsum(np.bincount(steps, copies[one] * copies[other], len(distances) + 1))
    totals = [float(own.sum() ** 2 - own @ own) / 2 for own in (weights, copies)]
    return near, totals[0], close[1 : len(distances) + 1], totals[1]
