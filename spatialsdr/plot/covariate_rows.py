"""Figures with a row for each covariate: loadings, importance and screening scores."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import (
    COLORS,
    DUMMY,
    EVENT,
    axes_or_new,
    dot_legend,
    dots,
    literal,
    open_frame,
    wrapped,
)


def loadings(result: Any, *, ax: Axes | None = None, most: int = 40) -> Axes:
    """Standardised loadings of the `most` weighty covariates; from a bootstrap, with intervals."""
    result = getattr(result, "fit", result)
    table = result.loadings
    order = table.abs().max(axis=1).nlargest(most).index
    order = table.loc[order, "SP1"].abs().sort_values(kind="stable").index
    reach = getattr(result, "upper", table) - table
    ax = _dot_plot(ax, table.loc[order], reach.loc[order], "standardised loading")
    shares = getattr(result, "linear_share", pd.Series(1.0, table.columns))
    labels = [
        str(name) if share == 1 else f"{name} ({share:.0%} linear)"
        for name, share in shares.items()
    ]
    ax.legend(
        ax.containers,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=4,
        frameon=False,
        fontsize="small",
    )
    return ax


def importance(table: pd.DataFrame, *, ax: Axes | None = None, most: int = 40) -> Axes:
    """The result of `spatialsdr.importance`, with the spread over folds."""
    shown = table.head(most).iloc[::-1]
    label = f"held-out {shown.columns[0].replace('auc', 'AUC')} lost when shuffled"
    return _dot_plot(ax, shown.iloc[:, :1], shown.iloc[:, 1:2], label)


def _dot_plot(ax: Axes | None, values: pd.DataFrame, reach: pd.DataFrame, label: str) -> Axes:
    rows, count = np.arange(len(values)), values.shape[1]
    ax = axes_or_new(ax, 6, 1.2 + (0.16 + 0.05 * count) * len(rows))
    for rank in range(count):
        style: dict[str, Any] = {"color": COLORS[rank % len(COLORS)], "marker": "osD^v"[rank % 5]}
        offset = 0.6 * ((count - 1) / 2 - rank) / count
        widths = reach.iloc[:, rank] if reach.any(axis=None) else None
        ax.errorbar(
            values.iloc[:, rank],
            rows + offset,
            xerr=widths,
            linestyle="",
            markersize=4.5,
            linewidth=1.2,
            **style,
        )
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set_yticks(rows, [wrapped(name, 48, 1) for name in values.index], fontsize="small")
    ax.set(xlabel=label, ylim=(-0.6, len(rows) - 0.4), axisbelow=True)
    ax.grid(axis="y", color="0.92")
    open_frame(ax)
    return ax


def scores(result: Any, *, ax: Axes | None = None, labelled: int = 8) -> Axes:
    """Scores by rank, from `screen_layers` (with its threshold) or a one-pass screen."""
    ax = axes_or_new(ax, 6.5, 4)
    if hasattr(result, "threshold"):
        values, count = result.table["score"], len(result.selected)
        ax.axhline(result.threshold, color="black", linestyle="--", linewidth=0.8)
        ax.annotate(
            "threshold from shifts",
            (1, result.threshold),
            (0, 3),
            ax.get_yaxis_transform(),
            "offset points",
            ha="right",
            fontsize="small",
        )
    else:
        values = pd.Series(result.scores_, getattr(result, "feature_names_in_", None))
        values, count = values.iloc[np.argsort(result.ranking_)], int(result.get_support().sum())
    # Infinite scores are drawn just above the rest.
    heights = np.minimum(
        values.to_numpy(), 1.05 * np.max(values[np.isfinite(values)].to_numpy(), initial=1e-12)
    )
    ranks = np.arange(1, len(values) + 1)
    ax.scatter(ranks[count:], heights[count:], color=DUMMY, **dots(len(values)))
    ax.scatter(ranks[:count], heights[:count], color=EVENT, **dots(count))
    for rank, name, height in list(zip(ranks, values.index, heights, strict=True))[:labelled]:
        ax.annotate(
            literal(name),
            (rank, height),
            (2, 4),
            textcoords="offset points",
            rotation=55,
            fontsize="x-small",
        )
    ax.set(
        xscale="log",
        xlabel="rank",
        ylabel="score",
        ylim=(0, 1.2 * max(heights[0], getattr(result, "threshold", 0))),
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    dot_legend(ax, {"kept": EVENT, "dropped": DUMMY})
    open_frame(ax)
    return ax
