"""Screening by rank correlation."""

import numpy as np

from .._types import Array
from .base import Screen, column_blocks

# Runs up to this long are compared pair by pair; longer ones are merged.
_SHORT_RUN = 32


class RRCS(Screen):
    """Robust rank correlation screening (Li et al. 2012): each column's absolute Kendall τ-b.

    It is unmoved by outliers and by monotone transforms, and allows for ties.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default ⌊n / ln n⌋.

    Attributes
    ----------
    scores_, ranking_
        As in `SIS`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 200))
    >>> float(RRCS().fit(X, np.exp(5 * X[:, 7])).scores_[7])
    1.0
    """

    def _score(self, X: Array, y: Array) -> Array:
        _, ranks = np.unique(y, return_inverse=True)
        return np.abs(
            np.concatenate([kendall_tau(block.T, ranks) for _, block in column_blocks(X, 2**17)])
        )


def kendall_tau(rows: Array, ranks: Array) -> Array:
    """τ-b of each row with a response given by its dense ranks; 0 for a constant row."""
    rows, length = np.ascontiguousarray(rows), len(ranks)
    sequences = ranks.astype(np.int32)[np.argsort(rows, axis=1)]
    rises = np.diff(np.sort(rows, axis=1), axis=1) != 0
    tied_x, tied_both = np.zeros((2, len(rows)))
    if (tied := ~rises.all(axis=1)).any():
        # Ordering tied values by the response keeps their pairs from counting as discordant.
        keys = np.pad(np.cumsum(rises[tied], axis=1), ((0, 0), (1, 0))) * length + sequences[tied]
        keys.sort(axis=1)
        sequences[tied] = keys % length
        tied_x[tied], tied_both[tied] = (
            _tied_pairs(rises[tied]),
            _tied_pairs(np.diff(keys, axis=1) != 0),
        )
    pairs = length * (length - 1) / 2
    tied_y = _tied_pairs(np.diff(np.sort(ranks))[None] != 0)
    balance = pairs - tied_x - tied_y + tied_both - 2 * _inversions(sequences)
    return balance / np.sqrt((pairs - tied_x) * (pairs - tied_y)).clip(1)


def _tied_pairs(rises: Array) -> Array:
    """Each value is tied with all before it back to the last rise."""
    positions = np.arange(1, rises.shape[1] + 1)
    return (positions - np.maximum.accumulate(positions * rises, axis=1)).sum(axis=1)


def _inversions(sequences: Array) -> Array:
    """The pairs strictly out of order in each row, by a merge sort of all rows at once."""
    count, length = sequences.shape
    merges = max(int(np.ceil(np.log2(length / _SHORT_RUN))), 0)
    run = -(-length // 2**merges)
    padded = np.full((count, run * 2**merges), length, dtype=np.int32)
    padded[:, :length] = sequences
    short = np.ascontiguousarray(padded.reshape(-1, run).T)
    behind = np.zeros(short.shape, dtype=np.uint8)
    for lag in range(1, run):
        behind[lag:] += (short[:-lag] > short[lag:]).view(np.uint8)
    total = behind.sum(axis=0, dtype=np.int32).reshape(count, -1).sum(axis=1)
    padded <<= 1
    for _ in range(merges):
        # The lowest bit marks the later half; how far its values move forward counts inversions.
        halves = padded.reshape(-1, 2, run)
        halves[:, 1] |= 1
        merged = padded.reshape(-1, 2 * run)
        merged.sort(axis=1)
        landed = ((merged & 1).astype(float) @ np.arange(2.0 * run)).reshape(count, -1)
        total = total + (run * (3 * run - 1) // 2 - landed).sum(axis=1)
        padded &= ~1
        run *= 2
    return total
