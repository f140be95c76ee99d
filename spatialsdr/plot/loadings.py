"""Which covariates make up the predictors."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from .style import COLORS, axes_or_new, literal, open_frame

if TYPE_CHECKING:
    from ..fit import SceneFit


def loadings(fit: "SceneFit", *, ax: Axes | None = None, most: int = 40) -> Axes:
    """The standardised loadings of the `most` weighty covariates, largest first."""
    table = fit.loadings
    order = table.abs().max(axis=1).nlargest(most).index
    order = table.loc[order, "SP1"].abs().sort_values(kind="stable").index
    ax = axes_or_new(ax, 6, 1.2 + 0.24 * len(order))
    rows, count = np.arange(len(order)), len(fit.names)
    for rank, name in enumerate(fit.names):
        offset = 0.6 * ((count - 1) / 2 - rank) / count
        label = name if fit.is_linear else f"{name} ({fit.linear_share[name]:.0%} linear)"
        style: dict[str, Any] = {
            "color": COLORS[rank % len(COLORS)],
            "marker": "osD^v"[rank % 5],
            "markersize": 4.5,
        }
        ax.plot(table.loc[order, name], rows + offset, linestyle="", label=label, **style)
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set_yticks(rows, [literal(name) for name in order], fontsize="small")
    ax.set(xlabel="standardised loading", ylim=(-0.6, len(order) - 0.4))
    ax.grid(axis="y", color="0.92")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize="small")
    open_frame(ax)
    return ax
