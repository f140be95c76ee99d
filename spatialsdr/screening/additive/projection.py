"""Least squares on stacks of bases, which may be rank deficient. Functions lie along rows."""

from collections.abc import Iterable

import numpy as np

from ..._types import Array

# The share of a sum of squares below which what is left of it is rounding error.
NEGLIGIBLE = 1e-12


def squares(values: Array) -> Array:
    """Sums of squares along the last axis."""
    return np.einsum("...i,...i->...", values, values)


def centred(bases: Array) -> Array:
    return bases - bases.mean(axis=-1, keepdims=True)


def standardised(bases: Array) -> Array:
    """Functions with mean 0 and length 1, or all zero."""
    bases = centred(bases)
    lengths = np.sqrt(squares(bases))[..., None]
    bases /= np.where(lengths > 0, lengths, np.inf)
    return bases


def orthonormal(bases: Array) -> Array:
    """Orthonormal rows spanning each basis of functions of length up to 1; spare rows are zero."""
    values, vectors = np.linalg.eigh(bases @ bases.mT)
    lengths = np.sqrt(np.where(values > NEGLIGIBLE, values, np.inf))
    return (vectors / lengths[..., None, :]).mT @ bases


def joint_span(bases: Iterable[Array], n_rows: int) -> Array:
    """Orthonormal rows spanning a constant and all of the standardised bases."""
    design = np.vstack([np.full((1, n_rows), n_rows**-0.5), *bases])
    _, values, directions = np.linalg.svd(design, full_matrices=False)
    return directions[values**2 > NEGLIGIBLE]


def project_off(values: Array, span: Array) -> Array:
    """What the span leaves of each function: exactly zero where it leaves only rounding error."""
    rows = values.reshape(-1, values.shape[-1])
    left = rows - (rows @ span.T) @ span
    left[squares(left) <= NEGLIGIBLE * squares(rows)] = 0
    return left.reshape(values.shape)


def unexplained(y: Array, span: Array) -> float:
    """The residual sum of squares, kept above zero so that exact fits can be compared."""
    return float(max(squares(project_off(y, span)), NEGLIGIBLE * squares(y)))


def explained_variance(bases: Array, y: Array) -> Array:
    """The variance of the fitted values from regressing y on each standardised basis."""
    return squares(orthonormal(bases) @ y) / len(y)


def prune_by_bic(bases: Array, y: Array) -> list[int]:
    """The positions of the standardised bases that backward elimination keeps; at least one."""

    def criterion(members: list[int]) -> float:
        # Counting the rank charges a binary column for one coefficient, not for a whole spline.
        span = joint_span(bases[members], len(y))
        return len(y) * np.log(unexplained(y, span)) + len(span) * np.log(len(y))

    kept = list(range(len(bases)))
    while len(kept) > 1:
        without = [criterion([other for other in kept if other != member]) for member in kept]
        # The margin lets a duplicate go, whose removal changes nothing but the rounding.
        if min(without) > criterion(kept) + 1e-6:
            break
        del kept[np.argmin(without)]
    return kept
