"""Forest plots of rate ratios."""

import numpy as np
from matplotlib.axes import Axes

from ..inference.rates import Effects, GroupComparison
from ..modelling.design import class_of
from .style import COLORS, axes_or_new, literal, open_frame, ratio_axis

_WIDEST = 100


def effects(result: Effects | GroupComparison, *, ax: Axes | None = None) -> Axes:
    """Rate ratios and their intervals; from `compare_groups`, those of each group."""
    groups = result.effects if isinstance(result, GroupComparison) else {"": result}
    first = next(iter(groups.values())).table
    rows = np.arange(len(first))
    ax = axes_or_new(ax, 6.5, 1.2 + (0.16 + 0.08 * len(groups)) * len(rows))
    for rank, (name, own) in enumerate(groups.items()):
        table, color = own.table, COLORS[rank % len(COLORS)]
        heights = rows + 0.6 * (rank - (len(groups) - 1) / 2) / len(groups)
        ax.hlines(heights, table["lower"], table["upper"], color=color, linewidth=1.4)
        marker = "osD^v"[rank % 5]
        ax.plot(table["ratio"], heights, marker, color=color, markersize=4.5, label=literal(name))
    ax.axvline(1, color="black", linewidth=0.6)
    labels = [
        f"{name}, against {class_of(row.against)}"
        if row.against
        else f"{name}, + {float(f'{row.deviation:.2g}'):,g}"
        for name, row in first.iterrows()
    ]
    ax.set_yticks(rows, map(literal, labels), fontsize="small")
    ax.set(xscale="log", ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
    ax.set_xlabel(f"times the events per area, with {result.level:.0%} interval")
    # A layer that repeats others has an endless interval, which would flatten the rest.
    ax.set_xlim(*np.clip(ax.get_xlim(), 1 / _WIDEST, _WIDEST))
    ratio_axis(ax.xaxis)
    ax.grid(axis="y", color="0.92")
    if len(groups) > 1:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False)
    open_frame(ax)
    return ax
