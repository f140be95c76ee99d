"""Screening again and again on what the columns chosen so far leave unexplained."""

from abc import abstractmethod

import numpy as np

from ..._messages import listing
from ..._types import Array
from ..base import Selector
from .likelihood import largest_ratios
from .marginal import best_first
from .penalised import prune_by_likelihood
from .projection import (
    explained_variance,
    joint_span,
    project_off,
    prune_by_bic,
    squares,
    standardised,
)
from .splines import spline_bases, spline_blocks
from .stepwise import select_stepwise

_PRUNINGS = {"bic": prune_by_bic, "likelihood": prune_by_likelihood}
_MOST_ROUNDS = 15
_MOST_ADDED = 3


class _IterativeScreen(Selector):
    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        n_splines: int = 7,
        pruning: str = "bic",
        small_sample: bool = False,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_splines = n_splines
        self.pruning = pruning
        self.small_sample = small_sample
        self.random_state = random_state

    @abstractmethod
    def _score(self, bases: Array, residual: Array) -> tuple[Array, Array]:
        """Each basis's score against the residual, and a number that orders equal scores."""

    def _default_count(self, n_rows: int) -> int:
        return max(super()._default_count(n_rows) // 2, 1)

    def _select(self, X: Array, y: Array, count: int) -> Array:
        if self.pruning not in _PRUNINGS:
            raise ValueError(f"pruning must be one of {listing(_PRUNINGS)}; got {self.pruning!r}.")
        if self.small_sample:
            return np.array(select_stepwise(X, y, count, self.n_splines), dtype=int)
        generator = np.random.default_rng(self.random_state)
        scores, tie_breaks = self._scan(X, joint_span([], len(y)), [y])[0]
        members = best_first(scores, tie_breaks)[:1]
        seen: set[frozenset[int]] = set()
        while len(members) < count and len(seen) < _MOST_ROUNDS:
            seen.add(frozenset(members))
            added = self._recruits(X, y, members, generator)[: count - len(members)]
            if not len(added):
                break
            members = np.concatenate([members, added])
            members = members[_PRUNINGS[self.pruning](self._bases(X, members), y)]
            if frozenset(members) in seen:
                break
        return members

    def _recruits(
        self, X: Array, y: Array, members: Array, generator: np.random.Generator
    ) -> Array:
        """The best few columns that score as high as any does against a permuted residual."""
        span = joint_span(self._bases(X, members), len(y))
        residual = project_off(y, span)
        permuted = project_off(generator.permutation(residual), span)
        # The larger model must leave a residual for pruning to judge by.
        room = min((len(y) - len(span) - 1) // (int(self.n_splines) - 1), _MOST_ADDED)
        if room < 1 or not permuted.any():
            return members[:0]
        permuted *= np.sqrt(squares(residual) / squares(permuted))
        (scores, tie_breaks), (by_chance, _) = self._scan(X, span, [residual, permuted])
        # Members need no masking: projection leaves nothing of them, so they score 0.
        best = best_first(scores, tie_breaks)[:room]
        return best[(scores[best] >= by_chance.max()) & (scores[best] > 0)]

    def _scan(self, X: Array, span: Array, residuals: list[Array]) -> Array:
        """Scores and tie-breaks for each residual, from one pass over X."""
        blocks = (
            project_off(standardised(each), span) for each in spline_blocks(X, self.n_splines)
        )
        return np.concatenate(
            [[self._score(bases, residual) for residual in residuals] for bases in blocks], axis=2
        )

    def _bases(self, X: Array, members: Array) -> Array:
        return standardised(spline_bases(X[:, members], self.n_splines))


class IterativeNEL(_IterativeScreen):
    """Iterative empirical likelihood screening (Zhang et al., 2019), which picks its own size.

    Each round projects the chosen columns' splines out of y and of every other column, adds up to
    three columns that beat all scores against a permuted residual, and prunes. So it finds columns
    that matter only jointly. Permuting assumes independent rows, which clustered events are not.

    Parameters
    ----------
    n_features_to_select : int, optional
        The most columns to keep; by default n / (2 ln n). At least one is kept.
    n_splines : int
        Cubic B-splines for each column, at least 4, with knots at its quantiles.
    pruning : {"bic", "likelihood"}
        Backward elimination, or the printed penalised empirical likelihood, which is slower and
        keeps more false columns.
    small_sample : bool
        Select by partial F tests instead, letting each column be a line, a parabola or a spline.
        It finds more at about 100 rows, but heavy-tailed noise misleads it. It uses no likelihood
        ratio, `pruning` or `random_state`.
    random_state : int, Generator or None
        For the permutations.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> X = generator.uniform(-1, 1, (300, 50))
    >>> y = X[:, 3] ** 2 + np.sin(3 * X[:, 7]) + generator.normal(0, 0.2, 300)
    >>> IterativeNEL().fit(X, y).get_support(indices=True).tolist()
    [3, 7]
    """

    def _score(self, bases: Array, residual: Array) -> tuple[Array, Array]:
        return largest_ratios(bases * residual)


class IterativeNLS(_IterativeScreen):
    """`IterativeNEL` with the drop in the residual sum of squares as the score.

    It takes the same parameters, and keeps more false columns when the noise has uneven spread.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> X = generator.uniform(-1, 1, (300, 50))
    >>> y = X[:, 3] ** 2 + np.sin(3 * X[:, 7]) + generator.normal(0, 0.2, 300)
    >>> IterativeNLS().fit(X, y).get_support(indices=True).tolist()
    [3, 7]
    """

    def _score(self, bases: Array, residual: Array) -> tuple[Array, Array]:
        scores = explained_variance(bases, residual)
        return scores, scores
