"""Whether habitat matters at all, by shifting the events against the layers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from .._display import Displayed
from .._types import Array
from ..modelling.survey import Survey
from ..reduction.algebra.whitening import redundant_columns
from .lattice import ShiftLattice, adjusted_pvalues


@dataclass(frozen=True, eq=False, repr=False)
class ShiftTest(Displayed):
    """The result of :func:`shift_test`.

    Attributes
    ----------
    pvalue : float
        For the hypothesis that the events lie independently of every layer.
    n_shifts : int
    table : DataFrame
        For each covariate, how far the events' ``mean`` and ``spread`` (mean squared distance from
        the window's mean) lie from the window's, in standard deviations over the shifts; and a
        ``pvalue`` adjusted for looking at all of them.
    """

    pvalue: float
    n_shifts: int
    table: pd.DataFrame

    def _heading(self) -> str:
        return f"p = {self.pvalue:.3g} from {self.n_shifts:,} shifts"

    def _shown(self) -> pd.DataFrame:
        return self.table.sort_values("pvalue", kind="stable")


def shift_test(scene: Survey, *, n_shifts: int = 999, random_state: int = 0) -> ShiftTest:
    """Test whether the events have anything to do with the layers, allowing for clumping.

    The whole pattern is moved at random, which keeps its clumps and the layers' patches but
    breaks any tie between them. On a rectangle shifts wrap round one way and reflect the
    other. In any other window events that land outside are left out,
    and the variance is corrected for how many remain.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> shift_test(sdr.simulate.model("I", side=2).scene).pvalue < 0.01
    True
    """
    return scene.once(
        ("shift test", n_shifts, random_state),
        lambda: ShiftTester(scene, n_shifts, random_state).test(scene.events.expanded_xy),
    )


class ShiftTester:
    """What the tests of all patterns on one scene's layers have in common."""

    def __init__(self, scene: Survey, n_shifts: int, random_state: int) -> None:
        self.lattice = lattice = ShiftLattice.of(scene)
        self.shifts, self.columns = lattice.draw(n_shifts, random_state), scene.design.columns
        valid, spectra = lattice.rows >= 0, {}
        weights = np.bincount(lattice.rows[valid], lattice.background[valid])
        for name, values in zip(self.columns, lattice.X.T, strict=True):
            if redundant_columns(values[:, None])[0][0]:
                continue
            centred = (values - weights @ values) / values.std()
            spectra[name, "mean"] = lattice.spectrum(centred)
            # A column of two values has no spread apart from its mean.
            if not np.isin(values, [values.min(), values.max()]).all():
                spectra[name, "spread"] = lattice.spectrum(centred**2)
        if not spectra:
            raise ValueError("Every layer is constant in the window, so there is nothing to test.")
        self.terms = pd.MultiIndex.from_tuples(spectra)
        self.spectra = np.array([lattice.spectrum(np.ones(len(weights))), *spectra.values()])
        sums = self._sums(lattice.background)
        self.expected = sums[:, 1:] / sums[:, :1]

    def test(self, xy: Array) -> ShiftTest:
        sums = self._sums(self.lattice.counts(xy))
        counts = np.rint(sums[:, :1])
        # Dividing by √count, not count, gives shifts that keep fewer events the same variance.
        excess = (sums[:, 1:] - counts * self.expected) / np.sqrt(counts.clip(1))
        excess = excess[counts[:, 0] > 0]
        if counts[0, 0] < 2:
            raise ValueError(f"A shift test needs 2 events in valid cells; got {counts[0, 0]:.0f}.")
        statistics = excess / np.sqrt((excess**2).mean(axis=0)).clip(1e-9)
        largest = np.abs(statistics).max(axis=1)
        # One statistic finds a single telling layer, and the other a combination of many.
        ranks = [_share_as_large(largest), _share_as_large(_squared_distances(statistics))]
        pvalue = _share_as_large(-(np.minimum(*ranks) + 1e-9 * np.maximum(*ranks)))[0]
        table = (
            pd.Series(statistics[0], self.terms)
            .unstack()
            .reindex(index=self.columns, columns=["mean", "spread"])
        )
        strongest = table.abs().max(axis=1).fillna(0).to_numpy()
        table["pvalue"] = adjusted_pvalues(strongest, largest)
        return ShiftTest(float(pvalue), len(statistics) - 1, table.rename_axis("covariate"))

    def _sums(self, weights: Array) -> Array:
        """For each shift, the weight left on the domain and then its sum of each term."""
        return self.lattice.shifted_sums(weights, self.spectra, self.shifts).T


def _share_as_large(values: Array) -> Array:
    return rankdata(-values.round(12), "max") / len(values)


def _squared_distances(statistics: Array) -> Array:
    """Mahalanobis distances from zero, with a ridge for terms that repeat one another."""
    covariance = statistics.T @ statistics / len(statistics) + 0.1 * np.eye(statistics.shape[1])
    return (statistics * np.linalg.solve(covariance, statistics.T).T).sum(axis=1)
