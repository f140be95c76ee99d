"""Where a range is kept, lost and gained under other layers, and how much of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from ._display import Drawn
from ._messages import tell
from ._types import Array
from .fit import Fitted
from .model import Predicting
from .modelling.intensity import Surface
from .modelling.model import OMISSION
from .spatial.geometry.grid import Span
from .spatial.geometry.ground import cell_steps
from .spatial.layers.covariates import Covariates
from .spatial.layers.source import ComputedSource, Layer

_CLASSES = {1.0: "kept", 2.0: "lost", 3.0: "gained", 4.0: "never"}
# What all refits miss alike: a factor on their spread, and one on the surface's stretch.
_WIDER, _SLACK = 1.2, 0.25


@dataclass(frozen=True, eq=False, repr=False)
class RangeChange(Drawn):
    """The result of `range_change`.

    Attributes
    ----------
    layer : Covariates
        One categorical layer, ``change``: 1 kept, 2 lost, 3 gained and 4 never suitable. With
        several futures, a layer under each one's name.
    table : DataFrame
        For each class, and each future of several: its ``area`` on the ground and its ``percent of
        present range``, with a 95% interval from ``lower`` to ``upper``.
    agreement : Covariates
        One layer, ``futures``: in how many of them a cell is suitable.
    unit : str
        Of the areas: km², or squared map units without a CRS.
    threshold : float
        The least suitability, or probability, that counts as range.
    """

    layer: Covariates
    table: pd.DataFrame
    agreement: Covariates
    unit: str
    threshold: float

    _figure = "range_change"

    def _heading(self) -> str:
        return f"areas in {self.unit}; the range is where the map reaches {self.threshold:.3g}"


def range_change(
    fit: Predicting,
    future: Any,
    *,
    present: Any = None,
    window: Any = None,
    omission: float | str = OMISSION,
    threshold: float | None = None,
    check_units: bool = True,
) -> RangeChange:
    """Compare the suitable range under the present and the future layers.

    The intervals are those of the model's own error, from its refits. They leave out the error of
    the future layers, which several futures can show.

    Parameters
    ----------
    fit : SceneFit, Analysis or Model
    future : Covariates, or {name: Covariates}
        Or whatever `read_covariates` takes. Each is read at the centres of the present cells.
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
    core = fit._refitted_core
    cuts = core.cuts(omission)
    if threshold is not None:
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be a suitability from 0 to 1; got {threshold!r}.")
        cuts = core.surface.unscaled(threshold)
    # A dictionary may also give one future, layer by layer.
    is_many = isinstance(future, Mapping) and core.design.classes.keys().isdisjoint(future)
    futures = {str(name): own for name, own in future.items()} if is_many else {"change": future}
    if not futures:
        raise ValueError("future must hold at least one set of layers; got an empty dictionary.")
    maps = [fit._maps(["verdicts"], present, window, check_units, cuts)]
    if isinstance(fit, Fitted) and present is None and window is None:
        # The warning about extrapolation should count only the cells that are compared.
        domain = fit._domain
        window = gpd.GeoSeries([domain.window], crs=domain.crs) if domain.has_window else None
    maps += [fit._maps(["verdicts"], own, window, check_units, cuts) for own in futures.values()]
    source = _ChangeSource(maps)
    scale, unit = (1, "squared map units") if source.grid.crs is None else (1e6, "km²")
    tables = {}
    for name, (unknown, *own) in zip(futures, source.areas(len(cuts)) / scale, strict=True):
        areas, which = np.array(own), f" of {name!r}" * is_many
        if not areas.any():
            raise ValueError(f"The present and the future layers{which} have no cell in common.")
        if unknown[0]:
            tell(
                f"The future layers{which} have no values in "
                f"{unknown[0] / (unknown[0] + areas[:, 0].sum()):.2%} of the present area "
                f"({unknown[0]:.6g} {unit}), which is left out of every class."
            )
        tables[name] = _table(areas, core.surface)
    return RangeChange(
        Covariates({name: Layer(source, at, classes=_CLASSES) for at, name in enumerate(futures)}),
        pd.concat(tables, names=["future"]) if is_many else tables["change"],
        Covariates({"futures": Layer(source, len(futures))}),
        unit,
        fit.threshold(omission) if threshold is None else float(threshold),
    )


def _table(areas: Array, surface: Surface) -> pd.DataFrame:
    """From the (classes, members) areas, of which the first member is the fit."""
    shares = areas[:3] / np.where(areas[:2].any(axis=0), areas[:2].sum(axis=0), np.nan)
    # On these scales a share's error hardly depends on its size.
    roots = np.vstack([np.arcsin(np.sqrt(shares[:2])), np.arcsinh(np.sqrt(shares[2]))])
    squares = pd.DataFrame((roots[:, 1:] - roots[:, :1]) ** 2).mean(axis=1).to_numpy()
    half = surface.reach * np.sqrt(
        _WIDER**2 * squares + (_SLACK * surface.stretch) ** 2 * squares.any()
    )
    table = pd.DataFrame({"percent of present range": shares[:, 0]})
    for name, ends in (("lower", roots[:, 0] - half), ("upper", roots[:, 0] + half)):
        table[name] = np.append(np.sin(ends[:2].clip(0, np.pi / 2)), np.sinh(ends[2].clip(0))) ** 2
    table = (100 * table).reindex(range(len(areas)))
    table.insert(0, "area", areas[:, 0])
    return table.set_axis(pd.Index(_CLASSES.values(), name="change"))


class _Aligned(ComputedSource):
    """A band for each map of verdicts, at the centres of the first one's cells."""

    def __init__(self, maps: list[Covariates]) -> None:
        self.maps, self.grid, self.depth = maps, maps[0].layers["verdicts"].grid, len(maps)

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        return np.vstack([self.maps[band].values_on(self.grid.part(*span)) for band in bands])


class _ChangeSource(ComputedSource):
    """On the present grid: a band of codes for each future, then how many of them suit a cell."""

    def __init__(self, verdicts: list[Covariates]) -> None:
        aligned = _Aligned(verdicts)
        # Held if they fit, since the table, each map and the figure would work them out again.
        self.maps = Covariates(
            {str(at): Layer(aligned, at) for at in range(len(verdicts))}
        ).loaded()
        self.grid, self.depth = aligned.grid, 8 * len(verdicts)

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        codes = _codes(self._verdicts(span), 0)
        counts = np.where((codes > 0).all(axis=0), (codes % 2).sum(axis=0), np.nan)
        return np.vstack([np.where(codes > 0, codes, np.nan), counts])[list(bands)]

    def areas(self, n_members: int) -> Array:
        """On the ellipsoid, as (futures, codes from 0, members)."""
        totals = np.zeros((len(self.maps) - 1, len(_CLASSES) + 1, n_members))
        for span in self.grid.blocks(self.depth):
            verdicts, block = self._verdicts(span), self.grid.part(*span)
            if not (known := verdicts[0] >= 0).any():
                continue
            (a, b), (c, d) = cell_steps(block)
            # A world map's corners are off the globe, and have no area.
            cells = np.broadcast_to(np.nan_to_num(np.abs(a * d - b * c)), block.shape).ravel()
            for total, later in zip(totals, verdicts[1:], strict=True):
                # Most cells get the same verdicts as many others.
                kinds, pairs = pd.factorize(later[known] * 2**n_members + verdicts[0, known])
                both = np.array(np.divmod(pairs, 2**n_members)[::-1])
                sizes = np.bincount(kinds, cells[known])
                for member in range(n_members):
                    total[:, member] += np.bincount(_codes(both, member)[0], sizes, len(total))
        return totals

    def _verdicts(self, span: Span) -> Array:
        return np.nan_to_num(self.maps.values_on(self.grid.part(*span)), nan=-1).astype(np.int64)


def _codes(verdicts: Array, member: int) -> Array:
    """As in `_CLASSES`; -1 where the present has no value, and 0 where only a future has none."""
    unsuited = 1 - (verdicts >> member & 1)
    codes = np.where(verdicts[1:] < 0, 0, 1 + 2 * unsuited[0] + unsuited[1:])
    return np.where(verdicts[0] < 0, -1, codes)
