"""Where a range is kept, lost and gained under other layers, and how much of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from ._display import Displayed
from ._messages import tell
from ._types import Array
from .fit import Fitted
from .model import Predicting
from .spatial.geometry.grid import Span
from .spatial.geometry.ground import cell_steps
from .spatial.layers.covariates import Covariates
from .spatial.layers.source import ComputedSource, Layer

_CLASSES = {1.0: "kept", 2.0: "lost", 3.0: "gained", 4.0: "never"}


@dataclass(frozen=True, eq=False, repr=False)
class RangeChange(Displayed):
    """The result of `range_change`.

    Attributes
    ----------
    layer : Covariates
        One categorical layer, ``change``: 1 kept, 2 lost, 3 gained and 4 never suitable.
    table : DataFrame
        For each class, its ``area`` on the ground and its ``percent of present range``.
    unit : str
        Of the areas: km², or squared map units without a CRS.
    threshold : float
        The least suitability that counts as range.
    """

    layer: Covariates
    table: pd.DataFrame
    unit: str
    threshold: float

    def plot(self, *, ax: Any = None) -> Any:
        """Map the four classes, with their areas in the legend."""
        from .plot.maps import draw_change

        return draw_change(self.layer, self.table["area"], self.unit, ax)

    def _heading(self) -> str:
        return f"areas in {self.unit}; the range is where suitability reaches {self.threshold:.3g}"


def range_change(
    fit: Predicting,
    future: Any,
    *,
    present: Any = None,
    window: Any = None,
    omission: float = 0.1,
    threshold: float | None = None,
    check_units: bool = True,
) -> RangeChange:
    """Compare the suitable range under the present and the future layers.

    Parameters
    ----------
    fit : SceneFit, Analysis or Model
    future : Covariates
        Or whatever `read_covariates` takes. It is read at the centres of the present cells.
    present : Covariates, optional
        By default the scene's layers. A Model has no scene, and so needs them.
    window : optional
        Where to compare. By default the scene's window, or all of `present` if that is given.
    omission : float
        The share of events that the present range may leave out; see `Model.threshold`.
    threshold : float, optional
        A suitability to use instead.
    check_units : bool
        False takes layers that seem to be in other units than the fit's.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> scene = sdr.datasets.load_bei()
    >>> change = range_change(scene.fit(sdr.SIR()), scene.covariates)
    >>> change.table["percent of present range"].head(3).round().to_dict()
    {'kept': 100.0, 'lost': 0.0, 'gained': 0.0}
    """
    if not isinstance(fit, Predicting):
        raise TypeError(f"This needs a fit, an analysis or a Model; got {type(fit).__name__}.")
    if present is None and not isinstance(fit, Fitted):
        raise ValueError("A Model holds no layers, so give the present ones as present=.")
    threshold = fit.threshold(omission) if threshold is None else threshold
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be a suitability from 0 to 1; got {threshold!r}.")
    now = fit.suitability(present, window=window, check_units=check_units)
    if isinstance(fit, Fitted) and present is None and window is None:
        # The warning about extrapolation should count only the cells that are compared.
        domain = fit._domain
        window = gpd.GeoSeries([domain.window], crs=domain.crs) if domain.has_window else None
    later = fit.suitability(future, window=window, check_units=check_units)
    source = _ChangeSource(now, later, threshold)
    scale, unit = (1, "squared map units") if source.grid.crs is None else (1e6, "km²")
    unknown, *areas = source.areas() / scale
    if not sum(areas):
        raise ValueError("The present and the future layers have no cell with values in common.")
    if unknown:
        tell(
            f"The future layers have no values in {unknown / (unknown + sum(areas)):.2%} of the "
            f"present area ({unknown:.6g} {unit}), which is left out of every class."
        )
    table = pd.DataFrame({"area": areas}, pd.Index(_CLASSES.values(), name="change"))
    table["percent of present range"] = 100 * table["area"][:3] / (sum(areas[:2]) or np.nan)
    layer = Covariates({"change": Layer(source, classes=_CLASSES)})
    return RangeChange(layer, table, unit, float(threshold))


class _ChangeSource(ComputedSource):
    """The classes' codes on the present grid."""

    depth = 8

    def __init__(self, present: Covariates, future: Covariates, threshold: float) -> None:
        [now], [later] = present.layers.values(), future.layers.values()
        self.both, self.threshold = Covariates({"present": now, "future": later}), threshold
        self.grid = self.both.layers["present"].grid

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        codes = self._codes(span)
        return np.where(codes > 0, codes, np.nan)

    def areas(self) -> Array:
        """The area on the ellipsoid of each code, from 0."""
        totals = np.zeros(len(_CLASSES) + 1)
        for span in self.grid.blocks(self.depth):
            codes, block = self._codes(span), self.grid.part(*span)
            if (known := codes >= 0).any():
                (a, b), (c, d) = cell_steps(block)
                # A world map's corners are off the globe, and have no area.
                cells = np.broadcast_to(np.nan_to_num(np.abs(a * d - b * c)), block.shape).ravel()
                totals += np.bincount(codes[known], cells[known], len(totals))
        return totals

    def _codes(self, span: Span) -> Array:
        """As in `_CLASSES`; -1 where the present has no value, and 0 where only the future."""
        now, later = self.both.values_on(self.grid.part(*span))
        codes = 1 + 2 * (now < self.threshold) + (later < self.threshold)
        return np.select([np.isnan(now), np.isnan(later)], [-1, 0], codes)
