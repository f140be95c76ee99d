"""Figures of a fit's checks: response curves, the dimension, and what is left unexplained."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._messages import listing
from ..inference.curves import LayerCurves, ResponseCurves
from ..inference.dimension import Dimension
from ..inference.observed_curves import Scale
from .style import COLORS, DUMMY, EVENT, axes_or_new, literal, open_frame, wrapped

_CRITERIA = {
    "cv": ("gain", "held-out gain per event"),
    "cvbic": ("criterion", "BIC-type criterion"),
    "ratio": ("eigenvalue", "eigenvalue"),
}
_KINDS = {
    "observed": ("#444444", "--", "o"),
    "partial": (COLORS[0], "-", "s"),
}
_HEADROOM, _NAME_WIDTH = 1.6, 24


def lines(table: pd.DataFrame, label: str, *, ax: Axes | None = None) -> Axes:
    """A line for each column against the index."""
    ax = axes_or_new(ax, 5.5, 3.8)
    for name, color, marker in zip(table, COLORS, "osD^v<>p", strict=False):
        ax.plot(table[name], color=color, marker=marker, markersize=4, label=name)
    ax.set(xlabel=table.index.name, ylabel=label)
    ax.legend(frameon=False)
    open_frame(ax)
    return ax


def response(curves: ResponseCurves, name: str = "SP1", *, ax: Axes | None = None) -> Axes:
    """Relative intensity along one predictor, with its band."""
    curve = curves.table[curves.table["predictor"] == name]
    if curve.empty:
        raise ValueError(
            f"The predictors are {listing(curves.table['predictor'].unique())}; got {name!r}."
        )
    ax = axes_or_new(ax, 5, 3.6)
    ax.fill_between(
        curve["value"], curve["lower"], curve["upper"], color=COLORS[0], alpha=0.2, linewidth=0
    )
    ax.plot(curve["value"], curve["intensity"], color=COLORS[0])
    ax.axhline(curves._scale.usual, color="black", linewidth=0.6)
    ends = _ends(curve[["intensity"]], curve[["lower", "upper"]], curves._scale)
    ax.set(xlabel=name, ylabel=literal(curves._scale.label), ylim=ends)
    open_frame(ax)
    return ax


def dimension(result: Dimension, *, ax: Axes | None = None) -> Axes:
    """What `select_dimension` went by, with the chosen dimension ringed."""
    ax, table = axes_or_new(ax, 5, 3.4), result.table.head(12)
    column, label = _CRITERIA[result.method]
    ax.errorbar(table.index, table[column], table.get("gain_se"), color=COLORS[0], marker="o")
    chosen = result.n_components, result.table[column][result.n_components]
    ax.plot(*chosen, "o", markersize=14, markerfacecolor="none", color=EVENT)
    ax.set(xlabel="number of predictors", ylabel=label, xticks=table.index)
    ax.margins(0.1)
    reason = "" if result.pvalue is None else f", as the shift test gives p = {result.pvalue:.2g}"
    ax.set_title(f"Chosen: {result.n_components}{reason}", loc="left", fontsize="medium")
    open_frame(ax)
    return ax


def layer_curve(
    curves: LayerCurves, name: str | None = None, *, ax: Axes | None = None, legend: bool = True
) -> Axes:
    """The observed and partial response to one layer, by default the first, with their bands.

    Rugs mark each percent of the events (below) and of the window (above).
    """
    names = curves.table["layer"].unique()
    name = names[0] if name is None else name
    if name not in names:
        raise ValueError(f"The curves are of {listing(names)}; got {name!r}.")
    table, ax = curves.table[curves.table["layer"] == name], axes_or_new(ax, 5, 3.6)
    scale, label = curves._scale, literal(curves._scale.label)
    low, high = _ends(table[list(_KINDS)], table.filter(like="_"), scale)
    room = 0.07 * (high - low)
    if name in curves.rugs:
        _amounts(ax, table, curves.rugs[name])
        ax.axhline(scale.usual, color="black", linewidth=0.6)
        ax.set(xlabel=literal(name), ylabel=label, ylim=(low - room, high + room))
    else:
        _classes(ax, table)
        ax.axvline(scale.usual, color="black", linewidth=0.6)
        ax.set(xlabel=label, ylabel=literal(name), xlim=(low - room / 2, high + room / 2))
    if legend:
        ax.legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize="small"
        )
    open_frame(ax)
    return ax


def _ends(curves: pd.DataFrame, bands: pd.DataFrame, scale: Scale) -> tuple[float, float]:
    """A band at a rare value can be endless, and would flatten the rest."""
    low, high = np.nanmin(curves.to_numpy()), np.nanmax(curves.to_numpy())
    if scale.kind != "mark":
        return 0, min(np.nanmax(bands.to_numpy()), _HEADROOM * high)
    room = (_HEADROOM - 1) * (high - low) or 1
    return low - room, high + room


def _amounts(ax: Axes, table: pd.DataFrame, rugs: pd.DataFrame) -> None:
    values = table["value"].to_numpy(dtype=float)
    for kind, (color, line, _) in _KINDS.items():
        band = table[f"{kind}_lower"], table[f"{kind}_upper"]
        ax.fill_between(values, *band, color=color, alpha=0.17, linewidth=0)
        ax.plot(values, table[kind], line, color=color, label=kind)
    for column, height, color in (("events", 0.025, "black"), ("window", 0.975, DUMMY)):
        rug = rugs[column][rugs[column].between(values[0], values[-1])]
        place = ax.get_xaxis_transform()
        ax.plot(rug, np.full(len(rug), height), "|", color=color, mew=0.5, ms=5, transform=place)
    ax.locator_params(nbins=5)


def _classes(ax: Axes, table: pd.DataFrame) -> None:
    rows = np.arange(len(table))
    for offset, (kind, (color, _, marker)) in zip((-0.16, 0.16), _KINDS.items(), strict=True):
        ax.hlines(rows + offset, table[f"{kind}_lower"], table[f"{kind}_upper"], color, lw=1.2)
        ax.plot(table[kind], rows + offset, marker, color=color, markersize=4, label=kind)
    room = 0.8 * 72 * ax.bbox.height / ax.figure.dpi / len(rows)
    labels = [wrapped(name, _NAME_WIDTH, 2) for name in table["value"]]
    ax.set_yticks(rows, labels, fontsize=min(room, 8.3))
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.locator_params("x", nbins=5)
