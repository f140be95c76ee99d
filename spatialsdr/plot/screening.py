"""The scores of a screen."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import DUMMY, EVENT, axes_or_new, dot_legend, dots, literal, open_frame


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
