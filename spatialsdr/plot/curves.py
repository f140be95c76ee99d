"""Curves: responses, held-out gain by dimension, and plain tables."""

import pandas as pd
from matplotlib.axes import Axes

from .._messages import listing
from ..inference.dimension import Dimension
from ..inference.response import ResponseCurves
from .style import COLORS, EVENT, axes_or_new, open_frame, ratio_axis

_CRITERIA = {
    "cv": ("gain", "held-out gain per event"),
    "cvbic": ("criterion", "BIC-type criterion"),
    "ratio": ("eigenvalue", "eigenvalue"),
}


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
    ax.axhline(1, color="black", linewidth=0.6)
    ax.set(xlabel=name, ylabel="intensity / window's mean", yscale="log")
    ratio_axis(ax.yaxis)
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
