"""Which covariates make up the predictors, and which matter."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..inference.bootstrap import Bootstrap
from ..modelling.fit import Fit
from .style import COLORS, axes_or_new, literal, open_frame


def loadings(result: Fit | Bootstrap, *, ax: Axes | None = None, most: int = 40) -> Axes:
    """Standardised loadings of the `most` weighty covariates; from a bootstrap, with intervals."""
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
    return _dot_plot(ax, shown[["auc"]], shown[["auc_sd"]], "held-out AUC lost when shuffled")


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
    ax.set_yticks(rows, [literal(name) for name in values.index], fontsize="small")
    ax.set(xlabel=label, ylim=(-0.6, len(rows) - 0.4), axisbelow=True)
    ax.grid(axis="y", color="0.92")
    open_frame(ax)
    return ax
