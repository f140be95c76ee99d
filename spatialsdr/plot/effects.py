"""Effects: of one pattern, of a few groups, and of a whole community."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LogNorm
from matplotlib.figure import Figure

from ..inference.effects import NEARBY, OVERALL, Effects, GroupComparison
from ..inference.shift_test import ALPHA
from .style import COLORS, axes_or_new, literal, new_figure, open_frame, ratio_axis, wrapped

_WIDEST, _ROWS_A_PANEL, _MOST_PANELS = 100, 70, 3
_AXES = {
    "rate ratio": "times the events per area",
    "odds ratio": "times the odds",
    "difference": "difference",
}


def effects(result: Effects | GroupComparison, *, ax: Axes | None = None, most: int = 40) -> Axes:
    """Overall and nearby effects with their intervals, for the `most` clear rows.

    From `compare_groups`, each group's nearby ones.
    """
    if isinstance(result, GroupComparison):
        series = {name: own.table[NEARBY] for name, own in result.effects.items()}
        first = next(iter(result.effects.values()))
    else:
        first = result
        series = {"overall": first.table[OVERALL], "nearby, others held": first.table[NEARBY]}
    clearest = pd.concat([own.iloc[:, 3] for own in series.values()], axis=1).min(axis=1)
    rows = first.table[first.table.index.isin(clearest.nsmallest(most).index)]
    labels = [wrapped(_label(name, row, first.table)) for name, row in rows.iterrows()]
    room = max(0.1 + 0.08 * len(series), 0.14 * max(label.count("\n") + 1 for label in labels))
    ax, is_ratio = axes_or_new(ax, 7, 1.3 + room * len(rows)), first.measure != "difference"
    for rank, (name, table) in enumerate(series.items()):
        sizes, color = table.loc[rows.index].to_numpy().T[:3], COLORS[rank % len(COLORS)]
        # An empty class has a ratio of 0, and a layer that repeats others an endless interval.
        value, lower, upper = sizes.clip(1 / _WIDEST, _WIDEST) if is_ratio else sizes
        heights = np.arange(len(rows)) + 0.6 * (rank - (len(series) - 1) / 2) / len(series)
        ax.hlines(heights, lower, upper, color=color, linewidth=1.4)
        ax.plot(value, heights, "osD^v"[rank % 5], color=color, markersize=4, label=literal(name))
    ax.axvline(1 * is_ratio, color="black", linewidth=0.6)
    ax.set_yticks(range(len(rows)), labels, fontsize="small")
    ax.set(ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
    ax.set_xlabel(f"{_AXES[first.measure]}, with {result.level:.0%} interval")
    if is_ratio:
        ax.set_xscale("log")
        ax.set_xlim(*np.clip(ax.get_xlim(), 0.95 / _WIDEST, _WIDEST / 0.95))
        ratio_axis(ax.xaxis)
    ax.grid(axis="y", color="0.92")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize="small")
    open_frame(ax)
    return ax


def community_effects(result: Any, scale: str = "overall", *, most: int = 30) -> Figure:
    """Groups by covariates, in the order of the first gradient, from its high end.

    `scale` is "overall" or "nearby". A dot marks an interval that excludes no effect, and a larger
    one a false-discovery q-value of at most 0.05. It shows the `most` telling covariates, and at
    most 210 groups.
    """
    if scale not in ("overall", "nearby"):
        raise ValueError(f"scale must be 'overall' or 'nearby'; got {scale!r}.")
    if result.effects.empty:
        raise ValueError("There are no effects, as no group could be tested.")
    start, is_ratio = "overall_" * (scale == "overall"), result._measure != "difference"
    sizes, pvalues, qvalues = (
        result.effects[name].unstack(sort=False)
        for name in (start[:-1] or "ratio", f"{start}pvalue", f"{start}qvalue")
    )
    columns = sizes.columns[sizes.columns.isin((pvalues <= ALPHA).sum().nlargest(most).index)]
    groups = result.table["n_events"][sizes.index].nlargest(_ROWS_A_PANEL * _MOST_PANELS).index
    order = result.niches if result.n_gradients else sizes[columns]
    groups = order.iloc[:, 0][groups].sort_values(ascending=False, kind="stable").index
    parts = np.array_split(np.arange(len(groups)), -(-len(groups) // _ROWS_A_PANEL))
    names = [wrapped(name, 32, 1) for name in groups]
    width = 0.5 + 0.055 * max(map(len, names)) + 0.16 * len(columns)
    figure = new_figure(max(1 + width * len(parts), 4), 2.2 + 0.125 * len(parts[0]))
    values = sizes.loc[groups, columns].to_numpy()
    span = np.nanpercentile(np.abs(np.log(values.clip(1e-9)) if is_ratio else values), 95) or 1
    span = np.clip(span, np.log(1.5), np.log(10)) if is_ratio else span
    norm = LogNorm(np.exp(-span), np.exp(span)) if is_ratio else CenteredNorm(0, span)
    axes = figure.subplots(1, len(parts), squeeze=False)[0]
    for ax, rows in zip(axes, parts, strict=True):
        shown = values[rows].clip(1e-9) if is_ratio else values[rows]
        image = ax.imshow(shown, cmap="RdBu_r", norm=norm, aspect="auto", interpolation="nearest")
        for chances, size in ((pvalues, 7), (qvalues, 24)):
            marked = np.nonzero(chances.loc[groups[rows], columns].to_numpy() <= ALPHA)
            ax.scatter(*marked[::-1], s=size, color="black", edgecolors="white", linewidths=0.3)
        ax.set_yticks(range(len(rows)), [names[row] for row in rows], fontsize=7)
        ax.set_xticks(
            range(len(columns)), [wrapped(c, 30, 1) for c in columns], fontsize=7, rotation=90
        )
        ax.tick_params(length=0)
    label = f"{scale} {result._measure}; small dots p ≤ 0.05, large q ≤ 0.05"
    bar = figure.colorbar(
        image, ax=axes, label=label, extend="both", location="top", aspect=40, shrink=0.7, pad=0.01
    )
    if is_ratio:
        ratio_axis(bar.ax.xaxis)
    return figure


def _label(name: Any, row: pd.Series, table: pd.DataFrame) -> str:
    """A number's step; and a mark on the class that the others of its layer are set against."""
    if not row["against"]:
        return f"{name}, + {float(f'{row.deviation:.2g}'):,g}"
    others = table["against"][table["layer"] == row["layer"]]
    return f"{name} (reference)" if len(others) > 2 and (others == name).sum() > 1 else str(name)
