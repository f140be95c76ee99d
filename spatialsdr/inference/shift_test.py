"""Whether habitat matters, by shifting a pattern's field and residuals against the layers."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from .._display import Displayed
from .._messages import listing
from .._types import Array
from ..modelling.survey import Survey, survey_of
from .baseline import Given
from .observed import Observed
from .shifts import EDGES, N_SHIFTS, BroadMaps, Shifts
from .terms import Tested

ALPHA = 0.05
_RIDGE, _MOST_COMBINED = 1.0, 400
# One telling layer is the commonest case, so a combination of many, or a lone peak, must rank this
# many times as well to decide.
_COMBINED_HANDICAP, _PEAK_HANDICAP = 2, 4
_LEAST_ROUGH = 0.25
# In standard deviations: a scale holds evidence past this.
_TELLING = 1.96
# The weight of the broad evidence beside the nearby, where effort is even.
_BROAD, _EVENING, _UNEVEN = 0.8, 3, 0.3
# A trend or a plot's level is one piece of evidence however strong, so it must not drown the rest.
_FIXED = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class ShiftTest(Displayed):
    """The result of `shift_test`.

    Attributes
    ----------
    pvalue : float
        For the hypothesis that the events lie independently of every layer tested.
    n_shifts : int
    table : DataFrame
        A row for each numeric layer and class, in standard deviations over the shifts. ``mean`` is
        positive where events favour high values, or the class; ``spread`` where they favour both
        ends, and negative for a peak. ``shape`` names the one that tells more: "more", "fewer",
        "peak" or "dip". Its evidence is split into ``overall`` and ``nearby``, signed as ``mean``
        is, or positive for the peak or dip; ``scale`` says which of them passes 1.96. ``pvalue``
        allows for looking at every row.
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
    given: str | Iterable[str] | None = (),
    n_shifts: int = N_SHIFTS,
    random_state: int = 0,
) -> ShiftTest:
    """Test whether the events have anything to do with the layers, allowing for clumping.

    A smooth field is fitted to the events. It holds the overall pattern, and what it leaves over
    holds the contrasts between nearby places. Both are moved at random against the layers. That
    keeps the clumps and the patches but breaks any tie between them, and a clump counts about
    once, however many events it holds.

    Parameters
    ----------
    scene : SpatialScene
        With an outcome, or for a fit of a mark, it is that which is tested.
    layers : names, optional
        By default all that are not `given`.
    given : names
        Layers to allow for first: does soil matter after topography? With an outcome or a mark,
        also columns of the points, such as "dbh". A column of several species is then given
        without being named, unless this is None.
    n_shifts : int
        The smallest possible p-value is 1 / (`n_shifts` + 1).

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> scene = sdr.simulate.model("I", side=2).scene  # X1 and X2 matter
    >>> shift_test(scene).pvalue < 0.01, shift_test(scene, given=["X1", "X2"]).pvalue < 0.01
    (True, False)
    """
    survey = survey_of(scene)
    known, tested = Given.of(survey, given), survey.design.layers_named(layers)
    if layers is not None and (both := [name for name in tested if name in known.layers]):
        raise ValueError(f"A layer is either tested or given; got {listing(both)} as both.")

    def run() -> ShiftTest:
        tester = ShiftTester(survey, n_shifts, random_state, tested, known)
        return tester.test(tester.evidence(survey))

    return deepcopy(survey.once(("test", n_shifts, random_state, (*tested,), known), run))


@dataclass(frozen=True)
class Evidence:
    """Each term's standardised sums as (shifts, terms), and which shifts keep enough inside."""

    nearby: Array
    broad: Array
    broad_weight: float
    kept: Array

    @cached_property
    def both(self) -> Array:
        return _standardised(self.nearby + self.broad_weight * self.broad, self.kept)


class ShiftTester:
    """What the tests of all patterns on one scene's layers have in common."""

    def __init__(
        self,
        survey: Survey,
        n_shifts: int,
        seed: int,
        layers: list[str] | None = None,
        given: Given | None = None,
    ) -> None:
        self.shifts, self.given = Shifts.of(survey, n_shifts, seed), given or Given()
        self.lattice, self.design = self.shifts.lattice, survey.design
        self.tested = Tested(survey, survey.design.layers_named(layers), [*self.given.layers])
        X = survey.design.encode(self.lattice.places.values)
        maps, self.known = self.tested(X), self.tested.known(X)
        self.weights, self.maps = self.tested.terms.weights, BroadMaps(self.shifts, maps)
        rough = self.lattice.detail(maps) ** 2
        rough /= rough.mean(axis=1, keepdims=True).clip(1e-12)
        self.roughness = self.shifts.spectra(rough + _LEAST_ROUGH)

    def term_maps(self) -> Array:
        """The (terms, cells) values on the lattice. They are too large to send to each worker."""
        return self.tested(self.design.encode(self.lattice.places.values))

    def evidence(self, survey: Survey) -> Evidence:
        shifts = self.shifts
        observed = Observed.of(survey, self.lattice, self.given.columns, ranked=True).merged()
        known = None if self.known is None else self.known[:, observed.cells]
        # With a free trend the test rejects too often on real soils, so the field holds it.
        fit = observed.regression(known, has_trend=False)
        residuals = observed.by_cell(fit.residuals)
        squares = residuals**2 / (residuals @ residuals + 1e-300)
        kept = shifts.kept(shifts.share_inside(squares))
        # A sum varies little where the residuals land on an even layer, or off the domain.
        variances = shifts.sums(squares, self.roughness).clip(0.05 * _LEAST_ROUGH)
        nearby = shifts.sums(residuals, self.maps.spectra) / np.sqrt(variances)
        first = 1 + (0 if self.known is None else len(self.known))
        field = fit.field.ravel()[fit.tally.cells] + fit.slopes[first:] @ fit.tally.X[first:]
        effort = observed.plain().weights
        # A few well-searched places, which may lie at a layer's extreme, must not decide alone.
        by_cell = observed.by_cell(effort)
        by_cell = (by_cell - self.lattice.detail(by_cell[None])[0]).clip(0) / by_cell.mean()
        effort = effort / (1 + _EVENING * by_cell[observed.cells])
        field = observed.by_cell(effort * (field - np.average(field, weights=effort)))
        broad, weight = self.maps.sums(field, _FIXED), _BROAD / np.mean(by_cell**2)
        if by_cell.std() > _UNEVEN:
            # A square is largest at a layer's extremes, and so would follow the effort there.
            count = len(self.tested.terms.columns)
            broad[:, count:] /= np.sqrt(variances[:, count:])
        if by_cell.std() > _UNEVEN or len(self.lattice.plots) > 1:
            # Shifts imitate such patterns less well.
            nearby[0], broad[0] = nearby[0] / EDGES, broad[0] / EDGES
        return Evidence(
            _standardised(nearby, kept), _standardised(broad, kept), float(weight), kept
        )

    def ranks(self, statistics: Array) -> Array:
        weighted = statistics * self.weights
        ranks = [share_as_large(np.abs(weighted).max(axis=1))]
        if len(self.weights) <= _MOST_COMBINED:
            ranks.append(_COMBINED_HANDICAP * share_as_large(_squared_distances(weighted)))
        if (peaks := weighted[:, len(self.tested.terms.columns) :]).size:
            ranks.append(_PEAK_HANDICAP * share_as_large(np.abs(peaks).max(axis=1)))
        return share_as_large(-(np.min(ranks, axis=0) + 1e-9 * np.sum(ranks, axis=0)))

    def pvalue(self, evidence: Evidence) -> float:
        return float(self.ranks(evidence.both[evidence.kept])[0])

    def test(self, evidence: Evidence) -> ShiftTest:
        both, owners = evidence.both[evidence.kept], self.tested.terms.owners
        weighted, count = np.abs(both * self.weights), len(self.tested.terms.columns)
        parts = {"z": both[0], "overall": evidence.broad[0], "nearby": evidence.nearby[0]}
        terms = pd.DataFrame(parts, owners, dtype=float).assign(size=weighted[0])
        terms["shape"] = np.where(np.arange(len(owners)) < count, "trend", "bend")
        table = terms.sort_values("size", kind="stable").groupby(level=0).last()
        table.insert(0, "mean", terms["z"].iloc[:count])
        table.insert(1, "spread", terms["z"].iloc[count:])
        is_trend, is_up = table["shape"] == "trend", table["z"] > 0
        table["shape"] = np.select(
            [is_trend & is_up, is_trend, is_up], ["more", "fewer", "dip"], "peak"
        )
        scales = ["overall", "nearby"]
        table[scales] = table[scales].mul(np.where(is_trend, 1, np.sign(table["z"])), axis=0)
        bears = table[scales].mul(np.where(is_trend, np.sign(table["z"]), 1), axis=0) > _TELLING
        table["scale"] = np.select([bears.all(axis=1), *bears.T.to_numpy()], ["both", *scales], "")
        table["pvalue"] = adjusted_pvalues(table["size"].to_numpy(), weighted.max(axis=1))
        order = ["mean", "spread", "shape", *scales, "scale", "pvalue"]
        table = (
            table[order]
            .reindex(self.tested.columns)
            .fillna({"shape": "", "scale": "", "pvalue": 1})
        )
        names = pd.Index(np.array(self.design.columns)[table.index], name="covariate")
        return ShiftTest(
            self.pvalue(evidence), len(both) - 1, table.set_axis(names), self.given.names
        )


def share_as_large(values: Array) -> Array:
    return np.asarray(rankdata(-values, "max") / len(values))


def adjusted_pvalues(observed: Array, largest: Array) -> Array:
    """For each statistic, the share of shifts (no shift included) whose largest reaches it."""
    below = np.searchsorted(np.sort(largest), observed * (1 - 1e-6))
    return (len(largest) - below) / len(largest)


def _standardised(sums: Array, kept: Array) -> Array:
    spread = np.sqrt((sums[kept].astype(float) ** 2).mean(axis=0))
    return (sums / np.where(spread > 0, spread, 1)).astype(np.float32)


def _squared_distances(statistics: Array) -> Array:
    """Mahalanobis distances from zero, with a ridge for terms that repeat one another."""
    covariance = statistics.T @ statistics / len(statistics) + _RIDGE * np.eye(statistics.shape[1])
    return np.asarray((statistics @ np.linalg.inv(covariance) * statistics).sum(axis=1))
