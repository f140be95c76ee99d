"""Ways to walk, merge and order the rows of a table."""

from collections.abc import Callable, Iterator

import numpy as np

from ..._types import Array

# Half a megabyte of doubles stays in the processor's cache.
BLOCK_VALUES = 2**16


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Cut rows into slices whose temporaries, ``width`` values a row, stay small."""
    step = max(BLOCK_VALUES // max(width, 1), 1024)
    for start in range(0, n_rows, step):
        yield slice(start, start + step)


def map_rows(function: Callable[[Array], Array], X: Array, *, width: int = 3) -> Array:
    """Apply ``function`` to blocks of rows and stack the results.

    The default blocks suit a function of many steps, each of which copies its rows.
    """
    first, *others = row_blocks(max(len(X), 1), width)
    start = function(X[first])
    if not others:
        return start
    result = np.empty((len(X), *start.shape[1:]), start.dtype)
    result[first] = start
    for block in others:
        result[block] = function(X[block])
    return result


def distinct_rows(X: Array) -> tuple[Array, Array]:
    """Return the index of one copy of each distinct row, and the number of its copies."""
    order, starts = sorted_copies(X)
    return order[starts], np.diff(starts, append=len(X))


def sorted_copies(X: Array) -> tuple[Array, Array]:
    """Return an order in which equal rows stand together, and where each run of them starts."""
    # Sorting one hash a row is many times faster than numpy.unique along an axis.
    multipliers = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64)
    multipliers = 2 * multipliers + 1
    hashes = np.empty(len(X), dtype=np.uint64)
    for block in row_blocks(*X.shape):
        bits = np.add(X[block], 0.0, dtype=float).view(np.uint64)  # Adding turns -0.0 into 0.0.
        hashes[block] = (bits ^ (bits >> 32)) @ multipliers
    order = np.argsort(hashes)
    suspects = np.flatnonzero(np.diff(hashes[order]) == 0)
    is_first = np.ones(len(X), dtype=bool)
    for block in row_blocks(len(suspects), X.shape[1]):
        before = suspects[block]
        is_first[before + 1] = (X[order[before]] != X[order[before + 1]]).any(axis=1)
    return order, np.flatnonzero(is_first)


def canonical_key(standardized: Array, is_event: Array) -> Array:
    """Give each row a sort key that ignores the order of rows and columns, and all units.

    The key is built from inner products of standardised rows. Length alone would tie on
    lattices and on categories of equal size, so two directions that the data define are added,
    with irrational factors. Copies of a row tie, and are interchangeable.
    """
    lengths = np.einsum("ij,ij->i", standardized, standardized)
    event_mean = is_event @ standardized / is_event.sum()
    event_skew = (is_event * np.sqrt(lengths)) @ standardized / is_event.sum()
    return lengths + standardized @ (np.pi * event_mean + np.e * event_skew)


def draw_rows(candidates: Array, key: Array, size: int, generator: np.random.Generator) -> Array:
    """Draw at most ``size`` of the row indices ``candidates``, by their rank in ``key``."""
    ranked = candidates[np.argsort(key[candidates])]
    if len(ranked) <= size:
        return ranked
    # One from each of `size` equal strata, so that no part of the ranking is missed.
    edges = np.arange(size + 1) * len(ranked) // size
    return ranked[generator.integers(edges[:-1], edges[1:])]
