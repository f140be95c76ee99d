"""Many groups at once."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import leaves_list, linkage

from ..inference.shift_test import ALPHA
from .style import DUMMY, EVENT, axes_or_new, dot_legend, dots, label_points, literal, open_frame


def community(
    result: Any, predictor: str = "SP1", *, ax: Axes | None = None, most: int = 60
) -> Axes:
    """Groups x covariates: the `most` best-predicted groups, with similar ones side by side.

    A star marks a group whose false-discovery q-value is at most 0.05.
    """
    table = result.loadings(predictor)
    if table.empty:
        raise ValueError(f"No group has a predictor named {predictor!r}.")
    total = len(table)
    table = table.loc[result.table.loc[table.index].iloc[:, 1].fillna(0).nlargest(most).index]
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


def niches(result: Any, *, ax: Axes | None = None, labelled: int = 40) -> Axes:
    """Each group's place on the first two gradients; the outermost named, with their intervals."""
    if (table := result.niches.iloc[:, :2].dropna()).empty:
        raise ValueError("There are no niches, as no gradient passed its test.")
    ax = axes_or_new(ax, 6, 5)
    is_found = (result.table["qvalue"][table.index] <= ALPHA).to_numpy()
    # With a single gradient, the groups stand in its order.
    heights = table.iloc[:, 1] if table.shape[1] > 1 else table.iloc[:, 0].rank()
    xy = np.column_stack([table.iloc[:, 0], heights])
    for line in (ax.axvline, ax.axhline)[: table.shape[1]]:
        line(0, color="0.8", linewidth=0.6, zorder=0)
    ax.scatter(xy[:, 0], xy[:, 1], c=np.where(is_found, EVENT, DUMMY), **dots(len(xy)))
    ax.set(xlabel=table.columns[0], ylabel=[*table.columns, "rank"][1])
    ax.margins(0.1)
    dot_legend(ax, {f"q ≤ {ALPHA}": EVENT, f"q > {ALPHA}": DUMMY})
    open_frame(ax)
    order = np.lexsort([-np.linalg.norm(table, axis=1), ~is_found])[:labelled]
    reach = (result.niche_upper - result.niches).loc[table.index].to_numpy()[order].T
    limits = ax.axis()
    heights = reach[1] if len(reach) > 1 else None
    ax.errorbar(
        xy[order, 0],
        xy[order, 1],
        heights,
        xerr=reach[0],
        fmt="none",
        ecolor="0.85",
        lw=0.6,
        zorder=0,
    )
    ax.axis(limits)
    label_points(ax, xy[order], table.index[order])
    return ax
