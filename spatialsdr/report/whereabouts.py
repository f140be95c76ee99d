"""Where the events are, in words: along a predictor, and in a layer's own units."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import label

from .._types import Array
from ..inference.effects import Effects
from ..modelling.fit import Fit
from ..modelling.survey import Survey

# A stretch of a predictor is at its end if less than this percentage of the window lies beyond.
_END = 5
# A range or class is worth a mention if its shares of events and window differ by this factor.
_NOTABLE = 1.25
# A band holds for one value at a time, so its highest and lowest parts must clear this factor.
_LEVEL = 1.1
# Smaller differences between a class's shares of events and window are not worth a mention.
_SLIGHT = 0.05


class Response(NamedTuple):
    """A curve in words, and the `way` that events thicken: up (1), down (-1) or neither (0)."""

    sentence: str
    way: int


def describe_curve(name: str, curve: pd.DataFrame) -> Response | None:
    """Read one predictor's rows of `response_curves`; None if they could be level."""
    intensity, percentile = curve["intensity"].to_numpy(), curve["percentile"].to_numpy()
    is_dense = curve["lower"].to_numpy() > 1
    if not is_dense.any() or curve["lower"].max() <= _LEVEL * curve["upper"].min():
        return None
    # A tail whose band holds the mean density gives no peak, and is no part of one if it sinks.
    top = np.where(is_dense, intensity, 0).argmax()
    peak = intensity[top]
    # The stretches that reach half of the peak's height on the figure's log scale.
    stretches, _ = label(intensity >= np.where(is_dense, np.sqrt(peak), peak))
    is_top, ends = stretches == stretches[top], curve.iloc[[0, -1]]
    below, above = percentile[is_top].min(), 100 - percentile[is_top].max()
    way = 0
    if ends["lower"].min() > 1 and ends["upper"].min() >= np.sqrt(peak):
        place = f"at both ends of {name}"
    elif min(below, above) < _END:
        way = 1 if above < below else -1
        place = f"where {name} is {'high' if way > 0 else 'low'}"
    else:
        low, high = curve["value"][is_top].iloc[[0, -1]]
        place = f"at middling values of {name} ({low:z.1f} to {high:z.1f})"
    sentence = f"Events are densest {place}, at up to {peak:,.1f} times their mean density."
    return Response(sentence, way)


def describe_layer(survey: Survey, layer: str) -> str | None:
    """The range or classes of a layer that hold most events for their area, if any stands out."""
    # The layer as the user knows it, before any class is pooled or value held.
    design, row = survey.design, list(survey.design.classes).index(layer)
    at_events, typical = (
        np.repeat(survey.events.values[row], survey.events.counts),
        survey.typical.values[row],
    )
    whole = "the area" if survey.is_even else "the search effort"
    if (classes := design.classes[layer]) is None:
        return _densest_range(layer, at_events.astype(float), typical.astype(float), whole)
    events, window = (
        pd.Series({name: np.isin(values, codes).mean() for name, codes in classes.items()})
        for values in (at_events, typical)
    )
    more, fewer = (events - window).idxmax(), (events - window).idxmin()
    larger, smaller = np.maximum(events, window), np.minimum(events, window)
    if not ((larger > _NOTABLE * smaller) & (larger > smaller + _SLIGHT))[[more, fewer]].any():
        return None
    return (
        f"In {layer}, {more} holds {_shares(events[more], window[more], whole)}, and {fewer} "
        f"{_percent(events[fewer])} on {_percent(window[fewer])}."
    )


def _densest_range(layer: str, at_events: Array, typical: Array, whole: str) -> str | None:
    """Of the ranges that hold about half of the events, the one with most for its area."""
    spread = np.ptp(np.percentile(at_events, [5, 95])) or np.ptp(np.r_[at_events, typical]) or 1
    decimals = 1 - int(np.floor(np.log10(spread / 2)))
    # Counted between the rounded limits, so that a reader can check the shares.
    limits = np.quantile(at_events, np.linspace(0, 1, 21), method="nearest").round(decimals)
    limits[[0, -1]] = -np.inf, np.inf
    lows, highs = limits[:11], limits[10:]
    # Single precision stores 0.1 a hair off, which must not put it outside a limit of 0.1.
    hair = 1e-3 * 10.0**-decimals
    events, window = (
        (np.searchsorted(part, highs + hair) - np.searchsorted(part, lows - hair)) / len(part)
        for part in (np.sort(at_events), np.sort(typical))
    )
    best = int(np.argmax(events - window))
    if events[best] <= _NOTABLE * window[best]:
        return None
    low, high = (f"{limit[best]:z,.{max(decimals, 0)}f}" for limit in (lows, highs))
    span = {0: f"{high} or less", 10: f"{low} or more"}.get(best, f"{low} to {high}")
    shares = _shares(events[best], window[best], whole)
    return f"Places with {layer} of {low if low == high else span} hold {shares}."


def _shares(events: float, window: float, whole: str) -> str:
    return f"{_percent(events)} of the events on {_percent(window)} of {whole}"


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def describe_reversals(fit: Fit, layers: list[str], effects: Effects) -> list[str]:
    """Say where a clear rate ratio runs against the counts, or a reader would see a conflict."""
    columns = [name for layer in layers for name in fit.survey.design.columns_by_layer[layer]]
    table, rows = effects.table, fit.rows.compared
    clear = table[table.index.isin(columns) & ((table["lower"] > 1) | (table["upper"] < 1))]
    events, window = (rows.X[rows.y == kind].mean() for kind in (1, 0))
    sentences = []
    for name, row in clear.iterrows():
        if row.against:
            is_denser = events[name] * window[row.against] > events[row.against] * window[name]
            where = f"in {name} as in {row.against}"
        else:
            is_denser = events[name] > window[name]
            where = f"where {name} is {float(f'{row.deviation:.2g}'):,g} higher"
        if is_denser != (row.ratio > 1):
            sentences.append(
                f"Yet between nearby places that are otherwise alike, events are {row.ratio:.2g} "
                f"times as dense {where}. So the contrast in the counts comes from broad "
                "patches, or from other layers."
            )
    return sentences
