"""What a fit leaves unexplained: where, and how far the events still clump."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display import Drawn, Prose
from .._messages import require_count, require_length
from .._types import Array
from ..modelling.fit import Fit, fit_of
from ..spatial.domain import Domain
from ..spatial.geometry.crs import middle_lengths, positions
from ..spatial.layers.covariates import Covariates
from ..spatial.layers.source import ArraySource, Layer
from .lattice import Lattice
from .observed import Observed
from .pairs import PairCorrelation, Placed
from .shift_test import ALPHA


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Drawn):
    """The result of `diagnose`.

    Attributes
    ----------
    unexplained : Covariates
        One layer: how many times the fitted intensity is found around each cell. It is NaN where
        a bias layer has no effort.
    table : DataFrame
        By ``distance``, the pair ``correlation``, and the ``lower`` and ``upper`` ends of a
        pointwise 95% envelope for independent events; and the number of ``pairs`` within that
        distance, with the number that the fit ``expected``.
    pvalue : float
        For an excess of pairs, at all distances together.
    bandwidth : float
    unit : str
        Of the distances: "m", or "map units" without a CRS.
    """

    unexplained: Covariates
    table: pd.DataFrame
    pvalue: float
    bandwidth: float
    unit: str
    _domain: Domain
    _sampled: int | None

    _figure = "diagnostics"

    def summary(self) -> Prose:
        """Whether clumping remains, in plain words."""
        table, test = self.table, f"(p = {self.pvalue:.2g})"
        if self.pvalue > ALPHA:
            return Prose(
                f"No clumping is shown beyond what the layers explain, at distances up to "
                f"{self._length(table.index[-1])} {test}."
            )
        excess = (table["pairs"] - table["expected"]) / np.sqrt(table["expected"] + 1)
        found, expected = table.loc[excess.idxmax(), ["pairs", "expected"]]
        among = "" if self._sampled is None else f" among {self._sampled:,} drawn at random"
        verdict = "Clumping remains" if excess.max() > 0 else "Clumping remains in poor habitat"
        return Prose(
            f"{verdict} {test}: {found:,.0f} pairs of events{among} lie within "
            f"{self._length(excess.idxmax())} of each other, where the layers explain "
            f"{expected:,.{int(expected < 10)}f}."
        )

    def _length(self, distance: float) -> str:
        if self.unit == "m" and distance >= 1000:
            return f"{distance / 1000:,g} km"
        return f"{distance:,g} {self.unit}"

    def _heading(self) -> str:
        return str(self.summary())

    def _shown(self) -> pd.DataFrame:
        return self.table.iloc[:: max(len(self.table) // 10, 1)]


def diagnose(
    fit: Any,
    *,
    max_distance: float | None = None,
    bandwidth: float | None = None,
    n_simulations: int = 39,
    random_state: int = 0,
) -> Diagnosis:
    """Map what the layers leave unexplained, and test whether the events still clump.

    The map is a hidden field, fitted on top of the fit's intensity. The inhomogeneous pair
    correlation (spatstat's ``pcfinhom``) is 1 for independent events, and above 1 at distances
    where they clump. Both allow for effort. Past 5,000 events, pairs are those of a random 5,000.

    Parameters
    ----------
    fit : SceneFit or Analysis
    max_distance : float, optional
        In metres, or in map units without a CRS. By default the distance within which the fit
        expects a tenth of all pairs, or 400,000 pairs if that is less.
    bandwidth : float, optional
        The standard deviation of the kernel over distances; by default 1/40 of `max_distance`.
    n_simulations : int
        Patterns of independent events, drawn from the fitted intensity.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> diagnose(sdr.datasets.load_gorillas().fit(sdr.SIR())).summary()[:16]
    'Clumping remains'
    """
    fit = fit_of(fit)
    fit.require_dummies()
    survey, domain = fit.survey, fit.survey.domain
    reach = None if max_distance is None else require_length("max_distance", max_distance)
    width = None if bandwidth is None else require_length("bandwidth", bandwidth)
    count = require_count("n_simulations", n_simulations, least=19, most=10_000)
    metres = 1.0 if domain.is_geographic else middle_lengths(domain.bounds, domain.crs)

    def placed(xy: Array, values: Array) -> Placed:
        return Placed(positions(xy, domain.crs) * metres, _intensity(fit, values))

    unexplained = _unexplained(fit)
    pairs = PairCorrelation.of(
        placed(*survey.events.expanded()),
        # Quasi-random places keep apart, and would have too few close pairs.
        placed(*survey.background.sample(survey.n_events, "dense", "uniform", random_state)),
        reach=reach,
        bandwidth=width,
        n_simulations=count,
        seed=random_state,
    )
    unit = "map units" if domain.crs is None else "m"
    sampled = pairs.n_events if pairs.n_events < survey.n_events else None
    return Diagnosis(unexplained, pairs.table, pairs.pvalue, pairs.bandwidth, unit, domain, sampled)


def _intensity(fit: Fit, values: Array) -> Array:
    return np.exp(fit.core.values(fit.survey.design.encode(values)))


def _unexplained(fit: Fit) -> Covariates:
    survey, lattice = fit.survey, Lattice.of(fit.survey)
    observed = Observed.of(survey)
    observed = observed if survey.has_records else observed.merged()
    offset = fit.core.values(survey.design.encode(observed.values))
    regression = replace(observed, offset=offset).regression()
    places = lattice.field_layout[0]
    broad = lattice.fixed @ regression.slopes[1:] * np.sqrt(len(lattice))
    ratio = np.exp(regression.field.ravel()[places] + broad)
    expected = observed.by_cell(observed.trials * np.exp(offset - offset.max()))
    ratio = np.where(
        survey.has_records | (expected > 0), ratio / np.average(ratio, 0, expected), np.nan
    )
    grid = lattice.plots[0].grid if len(lattice.plots) == 1 else survey.domain.overview
    cells = np.append(ratio, np.nan)[lattice.cells_at(grid.centres())].reshape(1, *grid.shape)
    return Covariates({"unexplained": Layer(ArraySource(cells, grid))})
