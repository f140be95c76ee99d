"""The response to each layer in its own units: as observed, and as the model has it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtri
from scipy.stats import t as student

from .._display import Displayed
from .._messages import listing, require_length
from .._parallel import run_each
from .._types import Array
from ..modelling.fit import Fit, require_fit
from ..modelling.recipe import link_of
from ..modelling.sample import Sample
from ..reduction.index.link import Link
from ..reduction.pipelines import predictors_of
from .blocks import Blocks
from .layer_axes import LayerAxis
from .searched import searched_places
from .terms import layer_names

_RATIO_RESAMPLES, _RUG, _SHOWN_VALUES = 400, np.arange(0.5, 100), 5
# A ratio needs about this many searched places near its value.
_FEWEST_PLACES = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class LayerCurves(Displayed):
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


def layer_curves(
    fit: Fit,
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
    fit : SceneFit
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
    require_fit(fit)
    survey, design = fit.survey, fit.survey.design
    if not (names := layer_names(design, layers)):
        raise ValueError("layers must name at least one layer; got none.")
    widths = _bandwidths(bandwidth, [name for name in names if design.classes[name] is None])
    blocks = Blocks.of(survey, fit.rows, block_size)
    multiplier, draws = blocks.multiplier(level), blocks.draws(n_resamples, random_state)
    (event_xy, at_events), (window_xy, in_window) = (
        survey.events.expanded(),
        searched_places(survey),
    )
    events, window = (
        pd.DataFrame(values.T, columns=list(design.classes), dtype=float)
        for values in (at_events, in_window)
    )
    axes = {
        name: LayerAxis.of_amounts(events[name].to_numpy(), window[name].to_numpy(), widths[name])
        if (classes := design.classes[name]) is None
        else LayerAxis.of_classes(classes)
        for name in names
    }
    raw = Sample(
        pd.concat([events[names], window[names]]),
        np.repeat([1, 0], [len(events), len(window)]),
        np.vstack([event_xy, window_xy]),
    )
    raw_blocks = Blocks.of(survey, raw, blocks.size)
    raw_draws = raw_blocks.draws(_RATIO_RESAMPLES, random_state)
    copies = np.array([np.bincount(drawn, minlength=raw_blocks.count) for drawn in raw_draws])
    log_intensities = _held_responses(fit, axes, events, blocks, draws, n_jobs)
    rows = fit.rows
    link = Link.fit(predictors_of(fit.estimator, rows.X), rows.y, rows.positions)
    independent = rows.y.sum() / link.dispersion
    # A spread taken from few refits is itself uncertain.
    widening = student.ppf((1 + level) / 2, len(draws)) / ndtri((1 + level) / 2)
    tables = [
        pd.DataFrame(
            {"layer": name, "value": axis.labels}
            | _observed(axis, raw.X[name].to_numpy(), raw_blocks, copies, multiplier)
            | _partial(axis, window[name].to_numpy(), own, independent, widening * multiplier)
        )
        for (name, axis), own in zip(axes.items(), log_intensities, strict=True)
    ]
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


def _observed(
    axis: LayerAxis, column: Array, blocks: Blocks, copies: Array, multiplier: float
) -> dict[str, Array]:
    """`copies` says how often each resample holds each block."""
    counts, kernel = axis.binned(column, 2 * blocks.labels + blocks.sample.y)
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
    return {"observed": ratio, "observed_lower": ratio**2 / upper, "observed_upper": upper}


def _held_responses(
    fit: Fit,
    axes: dict[str, LayerAxis],
    events: pd.DataFrame,
    blocks: Blocks,
    draws: list[Array],
    n_jobs: int | None,
) -> list[Array]:
    """For each layer, the (1 + resamples, values) log intensities of the fit and its refits."""
    model, recipe, design = fit.model, fit.recipe, fit.survey.design
    held = events.median()
    for name in design.categorical:
        held[name] = events[name].mode()[0]
    settings = []
    for name, axis in axes.items():
        settings.append(np.repeat(held.to_numpy()[:, None], len(axis.values), axis=1))
        settings[-1][held.index.get_loc(name)] = axis.values
    X = design.encode(np.hstack(settings))

    def refit(drawn: Array) -> Array:
        seen = blocks.resample(drawn)
        rows = seen if recipe.sampling.thin is False else blocks.sample.take(blocks.rows(drawn)[0])
        fitted = recipe.fit(seen, model.reduction.estimator)
        link = link_of(fitted, rows, seen)
        reduction = replace(model.reduction, estimator=fitted)
        return replace(model, reduction=reduction, link=link).log_intensity(X)

    curves = [model.log_intensity(X), *run_each(refit, draws, n_jobs=n_jobs, label="Layer curves")]
    return np.hsplit(np.array(curves), np.cumsum([len(axis.values) for axis in axes.values()])[:-1])


def _partial(
    axis: LayerAxis, window: Array, log_intensities: Array, independent: float, multiplier: float
) -> dict[str, Array]:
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
    return {
        "partial": curve**2,
        "partial_lower": (curve - reach).clip(0) ** 2,
        "partial_upper": (curve + reach) ** 2,
    }
