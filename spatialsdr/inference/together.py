"""Species tested together: those of one place respond to the same few gradients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import block_diag, null_space

from .._types import Array
from ..modelling.mapping import RowFunction
from .shift_test import ALPHA, ShiftTester, share_as_large
from .terms import Tested

# With fewer groups than this, the others' directions are too uncertain to borrow.
FEWEST_GROUPS = 10
# A group of this many events has half the weight of a very large one.
_HALF_WEIGHT = 100
# A gradient is to be read, so it leans less on small differences between like layers.
_RIDGE, _GRADIENT_RIDGE = 0.02, 0.1
_MOST_TRENDS, _MOST_SQUARES, _MOST_GRADIENTS = 25, 15, 4
_SHIFTS_AT_ONCE, _GRADIENT_SHIFTS = 256, 1000


@dataclass(frozen=True)
class Condenser:
    """Weights a group's statistics, or their main axes if they are many; trends first."""

    trends: Array
    squares: Array

    @classmethod
    def of(cls, tester: ShiftTester) -> Self:
        count, weights = len(tester.tested.terms.columns), tester.weights**2
        maps = tester.term_maps() * weights[:, None]

        def part(rows: slice, most: int) -> Array:
            axes = np.eye(len(weights[rows]))
            if len(axes) > most:
                axes = np.linalg.eigh(maps[rows] @ maps[rows].T)[1][:, -most:]
            return weights[rows, None] * axes

        return cls(part(slice(count), _MOST_TRENDS), part(slice(count, None), _MOST_SQUARES))

    def __call__(self, statistics: Array) -> Array:
        return statistics @ block_diag(self.trends, self.squares).astype(np.float32)


class Together:
    """From each group's condensed statistics, (shifts, terms), under the same shifts."""

    def __init__(self, statistics: Sequence[Array], n_events: Array) -> None:
        self.weights = n_events / (n_events + _HALF_WEIGHT)
        self.covariance = np.mean([own.T @ own / len(own) for own in statistics], axis=0)
        self.statistics = np.stack(statistics, axis=1)
        self.statistics *= np.sqrt(self.weights)[:, None].astype(np.float32)

    def pvalues(self) -> tuple[float, Array]:
        """For the community, and for each group.

        A group's statistic is how well it lines up with the others. Shifting all groups at once
        flatters an idle one among true ones, and shifting it alone flatters groups that clump
        together, so it gets the larger of the two p-values.
        """
        whitening = _whitening(self.covariance, _RIDGE)
        observed, parts = self.statistics[0] @ whitening, []
        for start in range(0, len(self.statistics), _SHIFTS_AT_ONCE):
            block = self.statistics[start : start + _SHIFTS_AT_ONCE] @ whitening
            parts.append([_agreement(block, block), _agreement(block, observed), (block**2).sum(2)])
        at_once, alone, sizes = np.concatenate(parts, axis=1)
        shares = [(values >= values[0] * (1 - 1e-5)).mean(axis=0) for values in (at_once, alone)]
        total = sizes if len(observed) < FEWEST_GROUPS else at_once
        return float(share_as_large(total.sum(axis=1))[0]), np.maximum(*shares)

    def gradients(
        self, tester: ShiftTester, condenser: Condenser
    ) -> tuple[RowFunction, Array, Array]:
        """Weighted sums of the layers' ranks, with the strength and the p-value of each.

        Each in turn must be stronger than the strongest axis that shifted groups have beside the
        earlier ones.
        """
        count = condenser.trends.shape[1]
        whitening = _whitening(self.covariance[:count, :count], _GRADIENT_RIDGE)
        whitened = self.statistics[:_GRADIENT_SHIFTS, :, :count] @ whitening
        products = (whitened.swapaxes(1, 2) @ whitened).astype(float)
        strengths, axes = (part[..., ::-1] for part in np.linalg.eigh(products[0]))
        pvalues = [0.0]
        for at in range(min(_MOST_GRADIENTS, *whitened.shape[1:])):
            rest = null_space(axes[:, :at].T) if at else np.eye(count)
            pvalue = share_as_large(np.linalg.eigvalsh(rest.T @ products @ rest)[:, -1])[0]
            if pvalue > ALPHA:
                break
            pvalues.append(max(pvalue, pvalues[-1]))
        found = len(pvalues) - 1
        weights = condenser.trends @ whitening @ axes[:, :found]
        ranks = np.ascontiguousarray(tester.term_maps()[: len(weights)].T)
        centred = ranks - ranks.mean(axis=0)
        # Made uncorrelated, and each turned to rise with the layer that it follows most.
        maps, scales = np.linalg.qr(centred @ weights / np.sqrt(len(ranks)))
        alike = centred.T @ maps
        weights = (
            weights
            @ np.linalg.pinv(scales)
            * np.sign(alike[np.abs(alike).argmax(axis=0), range(found)])
        )
        function = partial(_ranked, tester.tested, weights, ranks.mean(axis=0) @ weights)
        return function, strengths[:found], np.array(pvalues[1:])


def qvalues(pvalues: Array, weights: Array | None = None) -> Array:
    """False-discovery rates by weighted steps, never below the p-value.

    Among many, they allow for the share of true associations (Storey 2002).
    """
    count = len(pvalues)
    weights = (
        np.ones(count) if weights is None or count < FEWEST_GROUPS else weights / weights.mean()
    )
    idle = (
        (weights.max() + weights @ (pvalues > 0.5)) / (count / 2) if count >= FEWEST_GROUPS else 1
    )
    order, rates = np.argsort(pvalues / weights, kind="stable"), np.empty(count)
    steps = (pvalues / weights)[order] * min(idle, 1) * count / np.arange(1, count + 1)
    rates[order] = np.minimum.accumulate(steps[::-1])[::-1]
    return np.asarray(rates.clip(pvalues, 1))


def _whitening(covariance: Array, ridge: float) -> Array:
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances.clip(0) + ridge), dtype=np.float32)


def _agreement(own: Array, others: Array) -> Array:
    """Σ (own · other)² over the other groups, for (shifts, groups, terms) statistics."""
    with_all = (own @ (others.swapaxes(-1, -2) @ others) * own).sum(axis=-1)
    return with_all - (own * others).sum(axis=-1) ** 2


def _ranked(tested: Tested, weights: Array, offset: Array, X: Array) -> Array:
    return tested(X)[: len(weights)].T @ weights - offset
