"""Species tested together: those of one place respond to the same few gradients."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .._types import Array
from ..modelling.design import Design
from ..modelling.mapping import RowFunction, mapped_layers
from ..modelling.survey import Survey
from ..spatial.layers.covariates import Covariates
from .allowance import Allowance
from .shift import ShiftTester, share_as_large
from .terms import Ranking

# With fewer groups than this, the others' directions are too uncertain to borrow.
FEWEST_GROUPS = 10
_RIDGE, _MOST_TERMS, _GRADIENTS = 0.1, 40, 2
_SHIFTS_AT_ONCE = 256


def condensing(tester: ShiftTester) -> Array:
    """The matrix that weights a group's statistics, and keeps their main axes if they are many."""
    weights = tester.weights**2
    if len(weights) <= _MOST_TERMS:
        return np.diag(weights).astype(np.float32)
    waves = tester.spectra.reshape(len(weights), -1).view(np.float32) * weights[:, None]
    axes = np.linalg.eigh(waves @ waves.T)[1][:, -_MOST_TERMS:]
    return (weights[:, None] * axes).astype(np.float32)


class Together:
    """From each group's condensed statistics, (shifts, terms), under the same shifts."""

    def __init__(self, statistics: Sequence[Array]) -> None:
        covariance = np.mean([own.T @ own / len(own) for own in statistics], axis=0)
        variances, axes = np.linalg.eigh(covariance)
        self.whitening = (axes / np.sqrt(variances.clip(0) + _RIDGE)).astype(np.float32)
        self.whitened = np.stack([own @ self.whitening for own in statistics], axis=1)

    def pvalues(self) -> tuple[float, Array]:
        """For the community, and for each group.

        A group's statistic is how well it lines up with the others. Shifting all groups at once
        flatters an idle one among true ones, and shifting it alone flatters groups that clump
        together, so it gets the larger of the two p-values.
        """
        observed = self.whitened[0]
        blocks = np.array_split(self.whitened, len(self.whitened) // _SHIFTS_AT_ONCE + 1)
        at_once = np.concatenate([_agreement(block, block) for block in blocks])
        alone = np.concatenate([_agreement(block, observed) for block in blocks])
        shares = [(values >= values[0] * (1 - 1e-5)).mean(axis=0) for values in (at_once, alone)]
        is_few = len(observed) < FEWEST_GROUPS
        total = (self.whitened**2).sum(axis=(1, 2)) if is_few else at_once.sum(axis=1)
        return float(share_as_large(total)[0]), np.maximum(*shares)

    def gradients(
        self, survey: Survey, tester: ShiftTester, condenser: Array
    ) -> tuple[Covariates, RowFunction]:
        """The weighted sums of the layers' ranks along which the groups differ most from chance."""
        _, sizes, axes = np.linalg.svd(self.whitened[0], full_matrices=False)
        is_trend = tester.index.get_level_values(1) == "mean"
        rankings = {name: tester.rankings[name] for name, _ in tester.index[is_trend]}
        count = min(_GRADIENTS, len(rankings), len(sizes))
        weights = (condenser @ self.whitening @ axes[:count].T)[is_trend]
        ranked = partial(_ranked, survey.design, tester.allowance, rankings)
        ranks = ranked(np.eye(len(rankings)), survey.design.encode(tester.lattice.values))
        # Made uncorrelated, and each turned to rise with the layer that it follows most.
        maps, scales = np.linalg.qr(ranks @ weights / np.sqrt(len(ranks)))
        likeness = ranks.T @ maps
        signs = np.sign(likeness[np.abs(likeness).argmax(axis=0), range(count)])
        function = partial(ranked, weights @ np.linalg.pinv(scales) * signs)
        names = [f"gradient {number + 1}" for number in range(count)]
        return mapped_layers(survey.domain, survey.design, function, names), function


def _agreement(own: Array, others: Array) -> Array:
    """Σ (own · other)² over the other groups, for (shifts, groups, terms) statistics."""
    with_all = (own @ (others.swapaxes(-1, -2) @ others) * own).sum(axis=-1)
    return with_all - (own * others).sum(axis=-1) ** 2


def _ranked(
    design: Design,
    allowance: Allowance | None,
    rankings: dict[str, Ranking],
    weights: Array,
    rows: Array,
) -> Array:
    X = allowance(design.named(rows)) if allowance else design.named(rows)
    return np.column_stack([rank(X[name].to_numpy()) for name, rank in rankings.items()]) @ weights
