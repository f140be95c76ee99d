"""How the events respond: along each predictor, and to each layer in its own units."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtri
from scipy.stats import percentileofscore
from scipy.stats import t as student

from .._display import Drawn
from .._messages import listing, require_length
from .._types import Array
from ..modelling.fit import Fit, fit_of
from ..modelling.refits import Blocks, default_size
from .bootstrap import aligning
from .layer_axes import LayerAxis

_RATIO_RESAMPLES, _RUG, _SHOWN_VALUES = 400, np.arange(0.5, 100), 5
# A ratio needs about this many searched places near its value.
_FEWEST_PLACES = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class ResponseCurves(Drawn):
    """A `table` with ``value``, ``intensity``, ``lower`` and ``upper`` along each ``predictor``.

    Its ``percentile`` is the percentage of the window that lies below the value.
    """

    table: pd.DataFrame
    level: float
    block_size: float

    _figure = "responses"

    def _heading(self) -> str:
        return f"relative intensity with {self.level:.0%} bands"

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
        ``_upper`` column. ``observed`` is NaN at a value that was not searched.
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

    _figure = "layer_curves"

    def _heading(self) -> str:
        return f"intensity over its mean, with {self.level:.0%} bands; a few values of each layer"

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
    n_resamples: int = _RATIO_RESAMPLES,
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
    X, is_dummy = rows.X.to_numpy(), rows.is_dummy
    fit.require_dummies()
    size = default_size(survey, rows) if block_size is None else block_size
    ratios = _Ratios(Blocks.of(survey, rows.coordinates, rows.is_event, size), level)
    copies = ratios.blocks.copies(ratios.blocks.draws(n_resamples, random_state))
    reference = fit.learned.predictors(X)
    predictors = reference.copy()
    for fold in fit.folds(survey.folds(cell_size), n_jobs):
        own = fold.predictors(X)
        turned = own @ aligning(own[is_dummy], reference[is_dummy])
        predictors[fold.rows] = (turned + (reference - turned)[is_dummy].mean(axis=0))[fold.rows]
    tables = []
    for name, values in zip(fit.gradients.names, predictors.T, strict=True):
        axis = LayerAxis.of_amounts(values[~is_dummy], values[is_dummy], None)
        curve = dict(
            zip(("intensity", "lower", "upper"), ratios(axis, values, copies), strict=True)
        )
        below = percentileofscore(values[is_dummy], axis.values, "mean")
        columns = {"value": axis.values, **curve, "percentile": below, "predictor": name}
        tables.append(pd.DataFrame(columns).dropna())
    return ResponseCurves(pd.concat(tables, ignore_index=True), level, size)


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
    of correlated layers. ``partial`` is the model's intensity with the other layers held at the
    events' medians and commonest classes, scaled to a mean of 1 over the layer's values. The
    pointwise bands come from resampled blocks.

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
    fit.require_dummies()
    if not (names := design.layers_named(layers)):
        raise ValueError("layers must name at least one layer; got none.")
    widths = _bandwidths(bandwidth, [name for name in names if design.classes[name] is None])
    refits = fit.refits(block_size, random_state)
    parts = survey.events.expanded(), survey.background.sample(survey.n_events, "dense")
    events, window = (
        pd.DataFrame(part.values.T, columns=list(design.classes), dtype=float) for part in parts
    )
    axes = {
        name: LayerAxis.of_amounts(events[name].to_numpy(), window[name].to_numpy(), widths[name])
        if (classes := design.classes[name]) is None
        else LayerAxis.of_classes(classes)
        for name in names
    }
    is_event = np.arange(len(events) + len(window)) < len(events)
    blocks = Blocks.of(survey, np.vstack([part.xy for part in parts]), is_event, refits.blocks.size)
    ratios, copies = (
        _Ratios(blocks, level),
        blocks.copies(blocks.draws(_RATIO_RESAMPLES, random_state)),
    )
    members = fit.with_refits(refits.members(n_resamples, n_jobs))
    held = np.hsplit(
        members.outputs(["members"], _held_rows(fit, axes, events)).T,
        np.cumsum([len(axis.values) for axis in axes.values()])[:-1],
    )
    independent = fit.rows.is_event.sum() / fit.learned.dispersion
    # A spread taken from few refits is itself uncertain.
    multiplier = student.ppf((1 + level) / 2, n_resamples) / ndtri((1 + level) / 2)
    multiplier *= refits.blocks.multiplier(level)
    tables = []
    for (name, axis), own in zip(axes.items(), held, strict=True):
        observed = ratios(axis, np.concatenate([events[name], window[name]]), copies)
        partial = _partial(axis, window[name].to_numpy(), own, independent, multiplier)
        columns = [
            f"{kind}{end}" for kind in ("observed", "partial") for end in ("", "_lower", "_upper")
        ]
        curves = dict(zip(columns, [*observed, *partial], strict=True))
        tables.append(pd.DataFrame({"layer": name, "value": axis.labels} | curves))
    rugs = {
        name: pd.DataFrame(
            {
                "events": np.percentile(events[name], _RUG),
                "window": np.percentile(window[name], _RUG),
            }
        )
        for name in widths
    }
    used = {name: float(axes[name].bandwidth) for name in widths}
    return LayerCurves(pd.concat(tables, ignore_index=True), used, rugs, level, blocks.size)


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


@dataclass(frozen=True)
class _Ratios:
    """The events' share near each value over the window's, with its band."""

    blocks: Blocks
    level: float

    def __call__(self, axis: LayerAxis, column: Array, copies: Array) -> Array:
        """`copies` says how often each resample holds each block."""
        blocks, multiplier = self.blocks, self.blocks.multiplier(self.level)
        counts, kernel = axis.binned(column, 2 * blocks.labels + blocks.is_event)
        counts.resize(2 * blocks.count, len(kernel))
        # Each is (blocks, values), or for the totals (blocks, 1).
        window, events = (counts[kind::2] @ kernel for kind in (0, 1))
        all_window, all_events = (counts[kind::2].sum(axis=1)[:, None] for kind in (0, 1))
        near = np.where(window.sum(axis=0) < _FEWEST_PLACES, np.nan, window.sum(axis=0))
        share = near / all_window.sum()
        ratio = events.sum(axis=0) / all_events.sum() / share
        # A resample may lack a value altogether, so its ratio is taken to first order.
        excess = copies @ events / (copies @ all_events) - ratio * (
            copies @ window / (copies @ all_window)
        )
        variance = (excess / share).var(axis=0, ddof=1)
        # The variance for a ratio of 1 and independent events; it grows in step with the ratio.
        unit = (counts[::2] @ kernel**2).sum(axis=0) / near / share / all_events.sum()
        dispersions = variance / unit / np.maximum(ratio, 1e-12)
        # Where events are few, the blocks cannot show their clumping.
        typical = np.average(np.nan_to_num(dispersions), weights=events.sum(axis=0) + 1e-12)
        reach = multiplier**2 * unit * np.maximum(dispersions, max(typical, 1))
        # Wilson's interval, which keeps a width where there are no events.
        upper = ratio + reach / 2 + np.sqrt(reach * ratio + reach**2 / 4)
        return np.array([ratio, ratio**2 / upper, upper])


def _held_rows(fit: Fit, axes: dict[str, LayerAxis], events: pd.DataFrame) -> Array:
    design, held = fit.survey.design, events.median()
    for name in design.categorical:
        held[name] = events[name].mode()[0]
    settings = []
    for name, axis in axes.items():
        settings.append(np.repeat(held.to_numpy()[:, None], len(axis.values), axis=1))
        settings[-1][held.index.get_loc(name)] = axis.values
    return design.encode(np.hstack(settings))


def _partial(
    axis: LayerAxis, window: Array, log_intensities: Array, independent: float, multiplier: float
) -> Array:
    """`independent` is how many independent events the pattern is worth."""
    shares = axis.shares(window)
    scaled = log_intensities - logsumexp(log_intensities, 1, shares, keepdims=True)
    # On the scale of square roots, where a count's error is the same at every intensity.
    curve, *refits = np.exp(scaled / 2)
    # Refits share the model's bias, as when all leave a layer out or level off in a tail. So the
    # band is never narrower than the count of events near the value would make it.
    nearby = axis.nearby(shares).clip(1e-6)
    least = (1 - nearby).clip(0) / (4 * independent * nearby)
    reach = multiplier * np.sqrt(np.maximum(((refits - curve) ** 2).mean(axis=0), least))
    return np.array([curve, (curve - reach).clip(0), curve + reach]) ** 2
