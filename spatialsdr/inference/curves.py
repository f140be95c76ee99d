"""How the events respond: along each predictor, and to each layer in its own units."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import percentileofscore
from scipy.stats import t as student

from .._display import Drawn
from .._messages import listing, require_length
from .._sizes import FEW_ROWS
from ..modelling.fit import fit_of
from ..modelling.refits import default_size
from .bootstrap import aligning
from .layer_axes import LayerAxis
from .observed_curves import RESAMPLES, ObservedCurve, Scale
from .partial_curves import PartialCurves, mean_band, ratio_band

_COLUMNS = [f"{kind}{end}" for kind in ("observed", "partial") for end in ("", "_lower", "_upper")]
_RUG, _SHOWN_VALUES = np.arange(0.5, 100), 5


@dataclass(frozen=True, eq=False, repr=False)
class ResponseCurves(Drawn):
    """A `table` with ``value``, ``intensity``, ``lower`` and ``upper`` along each ``predictor``.

    Its ``percentile`` is the percentage of the window that lies below the value. For an
    outcome, ``intensity`` is its chance, and for a mark its mean.
    """

    table: pd.DataFrame
    level: float
    block_size: float
    _scale: Scale

    _figure = "responses"

    def _heading(self) -> str:
        return f"{self._scale.label}, with {self.level:.0%} bands"

    def _shown(self) -> pd.DataFrame:
        return self.table.iloc[::10]


@dataclass(frozen=True, eq=False, repr=False)
class LayerCurves(Drawn):
    """The result of `layer_curves`.

    Attributes
    ----------
    table : DataFrame
        A row for each ``layer`` and ``value``, which is in the layer's units or is a class's name.
        ``observed`` and ``partial`` are relative intensities, each with a ``_lower`` and an
        ``_upper`` column. ``observed`` is NaN at a value that was not searched. For an outcome
        they are its chance, and for a mark its mean.
    bandwidths : {numeric layer: float}
    rugs : {numeric layer: DataFrame}
        The layer's value at each percent of the ``events`` and of the ``window``.
    level, block_size : float
    """

    table: pd.DataFrame
    bandwidths: dict[str, float]
    rugs: dict[str, pd.DataFrame]
    level: float
    block_size: float
    _scale: Scale

    _figure = "layer_curves"

    def _heading(self) -> str:
        return f"{self._scale.label}, with {self.level:.0%} bands; a few values of each layer"

    def _shown(self) -> pd.DataFrame:
        return self.overview

    @property
    def overview(self) -> pd.DataFrame:
        """The table at every class, and at a few values of each numeric layer."""
        layers = self.table.groupby("layer")
        step = (layers["value"].transform("size") // _SHOWN_VALUES).clip(1)
        is_class = ~self.table["layer"].isin(self.bandwidths)
        return self.table[is_class | (layers.cumcount() % step == step // 2)].set_index("layer")


def response_curves(
    fit: Any,
    *,
    n_resamples: int = RESAMPLES,
    block_size: float | None = None,
    cell_size: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> ResponseCurves:
    """How many times the window's mean intensity is found at each value of each predictor.

    It is the ``observed`` curve of `layer_curves`. Each row's predictors come from a refit that
    held its chessboard square out: a fit's own would show a response even in random events. The
    arguments are those of `bootstrap`, and the chessboard's `cell_size`.
    """
    fit = fit_of(fit, of_gradients=True)
    rows, survey = fit.rows.compared, fit.survey
    X, is_dummy = rows.X.to_numpy(), rows.is_dummy if survey.mark is None else rows.is_event
    size = default_size(survey, rows) if block_size is None else block_size
    observed = ObservedCurve.of(
        survey, rows.coordinates, rows.y, size, level, n_resamples, random_state
    )
    reference = fit.learned.predictors(X)
    predictors = reference.copy()
    for fold in fit.folds(survey.held_out(cell_size), n_jobs):
        own = fold.predictors(X)
        turned = own @ aligning(own[is_dummy], reference[is_dummy])
        predictors[fold.rows] = (turned + (reference - turned)[is_dummy].mean(axis=0))[fold.rows]
    tables = []
    for name, values in zip(fit.gradients.names, predictors.T, strict=True):
        axis = LayerAxis.of_amounts(values[rows.is_event], values[is_dummy], None)
        curve = dict(zip(("intensity", "lower", "upper"), observed(axis, values), strict=True))
        below = percentileofscore(values[is_dummy], axis.values, "mean")
        columns = {"value": axis.values, **curve, "percentile": below, "predictor": name}
        tables.append(pd.DataFrame(columns).dropna())
    return ResponseCurves(pd.concat(tables, ignore_index=True), level, size, observed.scale)


def layer_curves(
    fit: Any,
    layers: str | Iterable[str] | None = None,
    *,
    bandwidth: float | Mapping[str, float] | None = None,
    n_resamples: int = 10,
    block_size: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> LayerCurves:
    """How many times the mean intensity is found at each value or class of each layer.

    ``observed`` is the share of the events near a value over the share of the area, or of the
    effort or target group: spatstat's ``rhohat`` over the mean intensity. It includes the effects
    of correlated layers. ``partial`` is the model's response to the layer itself, scaled to a mean
    of 1. It adds up the effects of small steps from real places (accumulated local effects), so it
    never asks about layers that do not occur together. The pointwise bands come from resampled
    blocks.

    Parameters
    ----------
    fit : SceneFit or Analysis
    layers : names, optional
        By default all.
    bandwidth : float or {layer: float}, optional
        The standard deviation of the Gaussian kernel, in the layer's units. By default Silverman's
        rule on the events.
    n_resamples : int
        Refits for the partial bands. More make them steadier, and a little narrower.
    block_size, level
        As in `bootstrap`.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> table = layer_curves(sdr.datasets.load_bei().fit(sdr.SIR()), "slope").table
    >>> bool(table["observed_upper"].iloc[0] < 1)
    True
    """
    fit = fit_of(fit)
    survey, design = fit.survey, fit.survey.design
    if not (names := design.layers_named(layers)):
        raise ValueError("layers must name at least one layer; got none.")
    widths = _bandwidths(bandwidth, [name for name in names if design.classes[name] is None])
    refits = fit.refits(block_size, random_state)
    events = window = survey.events.expanded()
    if survey.mark is None:
        window = survey.background.sample(survey.n_events, "dense")
        parts, y = [events, window], np.repeat([1, 0], [len(events.xy), len(window.xy)])
    else:
        parts, y = [events], np.repeat(survey.responses, survey.kept.counts)
    xy, size = np.vstack([part.xy for part in parts]), refits.blocks.size
    observed = ObservedCurve.of(survey, xy, y, size, level, RESAMPLES, random_state)
    some = np.hstack(
        [part.values[:, :: len(part.xy) // FEW_ROWS + 1] for part in parts], dtype=float
    )
    partial = PartialCurves.of(fit.with_refits(refits, n_resamples, n_jobs), some, len(names))
    # A spread taken from few refits is itself uncertain.
    multiplier = student.ppf((1 + level) / 2, n_resamples) / ndtri((1 + level) / 2)
    multiplier *= refits.blocks.multiplier(level)
    tables, rugs, scale = [], {}, observed.scale
    for name in names:
        row, classes = list(design.classes).index(name), design.classes[name]
        found, searched = (part.values[row].astype(float) for part in (events, window))
        if classes is None:
            axis = LayerAxis.of_amounts(found, searched, widths[name])
            percentiles = (np.percentile(own, _RUG) for own in (found, searched))
            rugs[name] = pd.DataFrame(dict(zip(("events", "window"), percentiles, strict=True)))
            widths[name] = float(axis.bandwidth)
        else:
            axis = LayerAxis.of_classes(classes)
        along = axis, axis.shares(searched), partial(row, axis)
        if survey.mark is None:
            independent = fit.rows.is_event.sum() / fit.learned.dispersion
            own = scale(ratio_band(*along, independent, multiplier))
        else:
            own = scale.usual + mean_band(*along, y.var() / len(y), multiplier)
        curves = [*observed(axis, np.concatenate([found, searched][: len(parts)])), *own]
        tables.append(
            pd.DataFrame(
                {"layer": name, "value": axis.labels} | dict(zip(_COLUMNS, curves, strict=True))
            )
        )
    used = {name: width for name, width in widths.items() if width is not None}
    return LayerCurves(pd.concat(tables, ignore_index=True), used, rugs, level, size, scale)


def _bandwidths(
    bandwidth: float | Mapping[str, float] | None, numeric: list[str]
) -> dict[str, float | None]:
    if not isinstance(bandwidth, Mapping):
        bandwidth = {} if bandwidth is None else dict.fromkeys(numeric, bandwidth)
    if others := [name for name in bandwidth if name not in numeric]:
        raise ValueError(
            f"bandwidth is for the numeric layers {listing(numeric)}; got {listing(others)}."
        )
    given = {name: require_length("bandwidth", width) for name, width in bandwidth.items()}
    return {name: given.get(name) for name in numeric}
