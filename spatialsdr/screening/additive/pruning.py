"""Dropping members of an additive model by the Bayesian information criterion."""

import numpy as np

from ..._types import Array
from .projection import joint_span, unexplained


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
