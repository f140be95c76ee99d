"""Thinning: of dummies where events are dense, of records that share a cell, of too many points."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import KDTree

from ..._messages import require_length
from ..._types import Array
from ..geometry.grid import Grid
from .events import Events

_MOST_BINS = 4_000_000


def kernel_intensity(events: Array, dummies: Array, bandwidth: float | None = None) -> Array:
    """A Gaussian kernel estimate of events per dummy, at each dummy.

    Dividing by the smoothed dummies is the edge correction: they cover whatever region is in
    use, be it a window with holes, the training squares of a chessboard or part of the sphere.
    The default bandwidth is Scott's rule, and at least twice the spacing of the dummies.
    """
    spacing = float(
        np.median(KDTree(dummies).query(dummies[:: len(dummies) // 500 + 1], 3)[0][:, 2])
    )
    if bandwidth is None:
        scott = np.sqrt(events.var(axis=0).sum() / 2) * len(events) ** (-1 / 6)
        bandwidth = max(scott, 2 * spacing)
    elif require_length("bandwidth", bandwidth) < spacing:
        raise ValueError(
            f"bandwidth must be at least the spacing of the dummies, {spacing:.3g}; "
            f"got {bandwidth!r}. Raise it, or raise n_dummies."
        )
    both = np.vstack([events, dummies])
    corner, span = both.min(axis=0), np.ptp(both, axis=0)
    step = bandwidth / 8
    while np.prod(span / step + 2) > _MOST_BINS:
        step *= 1.25
    shape = tuple((span / step).astype(int) + 2)

    def smoothed(points: Array) -> Array:
        bins = np.ravel_multi_index(tuple(np.rint((points - corner) / step).astype(int).T), shape)
        counts = np.bincount(bins, minlength=np.prod(shape)).reshape(shape).astype(float)
        surface = gaussian_filter(counts, bandwidth / step, mode="constant")
        return map_coordinates(surface, ((dummies - corner) / step).T, order=1)

    return smoothed(events) / smoothed(dummies)


def survivors(intensity: Array, seed: int) -> Array:
    """Which dummies stay, each independently with probability 1 − intensity / its maximum."""
    if not (np.isfinite(intensity).all() and intensity.min() >= 0 and intensity.max() > 0):
        raise ValueError(
            "An intensity for thinning must cover the whole domain, be nowhere negative and "
            f"somewhere positive; got values from {intensity.min():.4g} to {intensity.max():.4g}."
        )
    # A stream apart from the one that placed the dummies.
    chance = np.random.default_rng([seed, 1]).random(len(intensity))
    kept = chance < 1 - intensity / intensity.max()
    if kept.sum() < 2:
        raise ValueError("Thinning left no dummies, since the intensity is the same everywhere.")
    return kept


def spread_sample(xy: Array, most: int) -> Array:
    """The indices of at most so many points, taken evenly through space whatever their order."""
    if len(xy) <= most:
        return np.arange(len(xy))
    strips = np.floor((xy[:, 1] - xy[:, 1].min()) / (np.ptp(xy[:, 1]) or 1) * np.sqrt(most))
    return np.lexsort([xy[:, 1], xy[:, 0], strips])[np.arange(most) * len(xy) // most]


def one_in_each_cell(events: Events, grid: Grid) -> Events:
    """The record nearest to each cell's centre, counted once, whatever the order of the rows."""
    rows, columns = grid.cells(events.xy)
    cells = rows * grid.shape[1] + columns
    off_centre = ((events.xy - grid.place(rows + 0.5, columns + 0.5)) ** 2).sum(axis=1)
    # Rows at the same place are told apart by what they hold.
    tied = pd.DataFrame(events.xy).duplicated(keep=False).to_numpy()
    breaks = np.zeros(len(tied), dtype=np.uint64)
    contents = events.points[tied].drop(columns=events.points.geometry.name).astype(str)
    if contents.size:
        breaks[tied] = pd.util.hash_pandas_object(contents, index=False)
    order = np.lexsort([breaks, *events.xy.T, off_centre])
    is_repeat = np.ones(len(cells), dtype=bool)
    is_repeat[order[np.unique(cells[order], return_index=True)[1]]] = False
    kept = events.without(is_repeat, "another record in its cell")
    return replace(kept, counts=np.ones_like(kept.counts))
