"""Curves: responses, held-out gain by dimension, and plain tables."""

import pandas as pd
from matplotlib.axes import Axes

from .style import COLORS, axes_or_new, open_frame


def lines(table: pd.DataFrame, label: str, *, ax: Axes | None = None) -> Axes:
    """A line for each column against the index."""
    ax = axes_or_new(ax, 5.5, 3.8)
    for name, color, marker in zip(table, COLORS, "osD^v<>p", strict=False):
        ax.plot(table[name], color=color, marker=marker, markersize=4, label=name)
    ax.set(xlabel=table.index.name, ylabel=label)
    ax.legend(frameon=False)
    open_frame(ax)
    return ax
