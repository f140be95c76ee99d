"""Whether habitat matters, by shifting what a model of clumps leaves over against the layers."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from .._display import Displayed
from .._messages import listing
from .._types import Array
from ..modelling.survey import Survey, survey_of
from ..spatial.sampling.events import Events
from .allowance import Allowance
from .lattice import FEWEST_SHIFTS, GOOD_OVERLAP, Lattice
from .terms import Terms

N_SHIFTS, ALPHA = 4999, 0.05
_RIDGE, _MOST_COMBINED = 1.0, 400
# One telling layer is the commonest case, so a combination of many, or a lone peak, must rank this
# many times as well to decide.
_COMBINED_HANDICAP, _PEAK_HANDICAP = 2, 4
_LEAST_ROUGH = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class ShiftTest(Displayed):
    """The result of `shift_test`.

    Attributes
    ----------
    pvalue : float
        For the hypothesis that the events lie independently of every layer tested.
    n_shifts : int
    table : DataFrame
        For each numeric layer and each class, how far the ``mean`` of its ranks at the events, and
        their ``spread`` (mean squared normal score), lie from what clumping explains, in
        standard deviations over the shifts; and a ``pvalue`` adjusted for looking at all.
    given : list of str
    """

    pvalue: float
    n_shifts: int
    table: pd.DataFrame
    given: list[str]

    def _heading(self) -> str:
        given = f", given {listing(self.given)}" if self.given else ""
        return f"p = {self.pvalue:.3g} from {self.n_shifts:,} shifts{given}"

    def _shown(self) -> pd.DataFrame:
        return self.table.sort_values("pvalue", kind="stable")


def shift_test(
    scene: Any,
    layers: str | Iterable[str] | None = None,
    *,
    given: str | Iterable[str] = (),
    n_shifts: int = N_SHIFTS,
    random_state: int = 0,
) -> ShiftTest:
    """Test whether the events have anything to do with the layers, allowing for clumping.

    A smooth field is fitted to the events, and what it leaves over is moved at random against the
    layers. That keeps the clumps and the patches but breaks any tie between them, and a clump
    counts about once, however many events it holds.

    Parameters
    ----------
    scene : SpatialScene
    layers : names, optional
        By default all that are not `given`.
    given : names
        Layers to allow for first: does soil matter after topography?
    n_shifts : int
        The smallest possible p-value is 1 / (`n_shifts` + 1).

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> scene = sdr.simulate.model("I", side=2).scene  # X1 and X2 matter
    >>> shift_test(scene).pvalue < 0.01, shift_test(scene, given=["X1", "X2"]).pvalue < 0.01
    (True, False)
    """
    scene = survey_of(scene)
    known, tested = scene.design.layers_named(given), scene.design.layers_named(layers)
    if layers is not None and (both := [name for name in tested if name in known]):
        raise ValueError(f"A layer is either tested or given; got {listing(both)} as both.")

    def run() -> ShiftTest:
        tester = ShiftTester(scene, n_shifts, random_state, tested, known)
        return tester.test(*tester.statistics(scene.events))

    return deepcopy(scene.once(("shift test", n_shifts, random_state, (*tested,), (*known,)), run))


class ShiftTester:
    """What the tests of all patterns on one scene's layers have in common."""

    def __init__(
        self,
        survey: Survey,
        n_shifts: int,
        seed: int,
        layers: list[str] | None = None,
        given: Iterable[str] = (),
    ) -> None:
        self.lattice = lattice = Lattice.of(survey)
        design, self.given = survey.design, list(given)
        self.shifts = lattice.draw(n_shifts, seed)
        layers = [name for name in design.layers_named(layers) if name not in self.given]
        self.columns = [name for layer in layers for name in design.columns_by_layer[layer]]
        table = design.named(design.encode(lattice.values))
        self.known, self.allowance = np.empty((0, len(table))), None
        if self.given:
            self.allowance = Allowance.of(survey.cleaning, self.given, lattice, table)
        if self.allowance:
            self.known, table = self.allowance.regressors(table)[1], self.allowance(table)
        terms = Terms.of(design, table, layers)
        if not len(maps := terms(table)):
            raise ValueError(
                "There is nothing to test: every layer is constant in the window, is given, or "
                "repeats those given."
            )
        self.index, self.weights, self.rankings = terms.index, terms.weights, terms.rankings
        self.spectra = lattice.spectra(maps, mirrored=True)
        rough = lattice.detail(maps) ** 2
        rough /= rough.mean(axis=1, keepdims=True).clip(1e-12)
        self.roughness = lattice.spectra(rough + _LEAST_ROUGH, mirrored=True)

    def statistics(self, events: Events) -> tuple[Array, Array]:
        """Each term's standardised sum as (shifts, terms), and which shifts keep enough inside."""
        counts = self.lattice.counts(events.xy, events.counts)
        residuals = self.lattice.regression(counts, self.lattice.effort, self.known).residuals
        squares = residuals**2 / (residuals @ residuals + 1e-300)
        inside = self.lattice.share_inside(squares, self.shifts)
        sums = self.lattice.shifted_sums(residuals, self.spectra, self.shifts).T
        kept = inside >= min(
            GOOD_OVERLAP, np.sort(inside)[-max(len(inside) // 5, FEWEST_SHIFTS + 1)]
        )
        kept[0] = True
        # A sum varies little where the residuals land on an even layer, or off the domain.
        variances = self.lattice.shifted_sums(squares, self.roughness, self.shifts).T
        sums = sums / np.sqrt(variances.clip(0.05 * _LEAST_ROUGH))
        return sums / np.sqrt((sums[kept] ** 2).mean(axis=0)).clip(1e-6), kept

    def test(self, statistics: Array, kept: Array) -> ShiftTest:
        weighted = statistics[kept] * self.weights
        largest = np.abs(weighted).max(axis=1)
        ranks = [share_as_large(largest)]
        if len(self.weights) <= _MOST_COMBINED:
            ranks.append(_COMBINED_HANDICAP * share_as_large(_squared_distances(weighted)))
        if (is_spread := self.index.get_level_values(1) == "spread").any():
            peaks = np.abs(weighted[:, is_spread]).max(axis=1)
            ranks.append(_PEAK_HANDICAP * share_as_large(peaks))
        rank = share_as_large(-(np.min(ranks, axis=0) + 1e-9 * np.sum(ranks, axis=0)))
        table = pd.Series(statistics[0], self.index, dtype=float).unstack()
        table = table.reindex(index=self.columns, columns=["mean", "spread"])
        table["pvalue"] = adjusted_pvalues(self.strongest(weighted[0]).to_numpy(), largest)
        return ShiftTest(float(rank[0]), len(weighted) - 1, table, self.given)

    def strongest(self, weighted: Array) -> pd.Series:
        """The larger of each covariate's weighted statistics."""
        sizes = pd.Series(np.abs(weighted), self.index).groupby(level=0).max()
        return sizes.reindex(self.columns, fill_value=0)


def share_as_large(values: Array) -> Array:
    return rankdata(-values, "max") / len(values)


def adjusted_pvalues(observed: Array, largest: Array) -> Array:
    """For each statistic, the share of shifts (no shift included) whose largest reaches it."""
    below = np.searchsorted(np.sort(largest), observed * (1 - 1e-6))
    return (len(largest) - below) / len(largest)


def _squared_distances(statistics: Array) -> Array:
    """Mahalanobis distances from zero, with a ridge for terms that repeat one another."""
    covariance = statistics.T @ statistics / len(statistics) + _RIDGE * np.eye(statistics.shape[1])
    return (statistics @ np.linalg.inv(covariance) * statistics).sum(axis=1)
