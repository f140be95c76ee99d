"""Loadings of many groups at once."""

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import leaves_list, linkage

from ..inference.community import Community
from .style import axes_or_new, literal


def community(
    result: Community, predictor: str = "SP1", *, ax: Axes | None = None, most: int = 60
) -> Axes:
    """Groups x covariates: the `most` best-predicted groups, with similar ones side by side.

    A star marks a group whose false-discovery q-value is at most 0.05.
    """
    table = result.loadings(predictor)
    if table.empty:
        raise ValueError(f"No group has a predictor named {predictor!r}.")
    total = len(table)
    table = table.loc[result.table.loc[table.index, "auc"].fillna(0).nlargest(most).index]
    table = table.loc[:, table.columns.isin(table.abs().max().nlargest(most).index)]
    if len(table) > 2:
        table = table.iloc[leaves_list(linkage(table, "average", optimal_ordering=True))]
    ax = axes_or_new(ax, 3 + 0.25 * table.shape[1], 1.8 + 0.16 * len(table))
    limit = np.percentile(table.abs(), 99) or 1
    image = ax.imshow(table, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    stars = np.where(result.table.loc[table.index, "qvalue"] <= 0.05, "* ", "")
    ax.set_yticks(
        range(len(table)),
        [s + literal(n) for s, n in zip(stars, table.index, strict=True)],
        fontsize="x-small",
    )
    ax.set_xticks(
        range(table.shape[1]), [literal(name) for name in table], rotation=90, fontsize="small"
    )
    shown = f"the {len(table)} best predicted of {total}; " if total > len(table) else ""
    ax.set_title(f"{shown}* q ≤ 0.05", loc="left", fontsize="small")
    ax.figure.colorbar(
        image, label=f"{predictor} loading", extend="both", aspect=max(len(table) / 1.5, 10)
    )
    return ax
