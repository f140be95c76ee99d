"""Maps of categorical layers: colours that suggest no order, and a legend that names them."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.patches import Patch

from .._types import Array
from ..spatial.layers.source import Layer
from .style import COLORS, literal

_POINTS_PER_ROW, _NAME_WIDTH, _MOST_COLUMNS = 11.5, 32, 2


def draw_classes(
    ax: Axes, values: Array, layer: Layer, title: str, options: dict[str, Any]
) -> None:
    """Codes that share a name share a colour. Past the palette's end, so do the rarest classes."""
    known = ~np.isnan(values)
    codes, which, cells = np.unique(values[known], return_inverse=True, return_counts=True)
    names = [layer.class_name(code) for code in codes]
    areas = dict.fromkeys(names, 0)
    for name, count in zip(names, cells, strict=True):
        areas[name] += count
    colors = _palette(len(areas))
    largest = set(sorted(areas, key=areas.__getitem__, reverse=True)[: len(colors)])
    ranks = {name: rank for rank, name in enumerate(name for name in areas if name in largest)}
    labels = [literal(fill(name, _NAME_WIDTH)) for name in ranks]
    if others := len(areas) - len(ranks):
        colors, labels = [*colors, "black"], [*labels, f"{others:,} rarer classes"]
    image = np.full(values.shape, np.nan)
    image[known] = np.array([ranks.get(name, len(ranks)) for name in names])[which]
    ax.imshow(image, cmap=ListedColormap(colors), vmin=-0.5, vmax=len(colors) - 0.5, **options)
    height = 72 * ax.bbox.height / ax.figure.dpi
    lines = sum(label.count("\n") + 1 for label in labels)
    columns = int(np.clip(np.ceil(lines * _POINTS_PER_ROW / height), 1, _MOST_COLUMNS))
    ax.legend(
        [Patch(color=color) for color in colors[: len(labels)]],
        labels,
        title=literal(title),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=columns,
        alignment="left",
        frameon=False,
        fontsize=np.clip(0.72 * height * columns / max(lines, 1), 5, 8.3),
        handlelength=1,
        handletextpad=0.5,
        labelspacing=0.3,
        columnspacing=1,
    )


def _palette(count: int) -> list[str]:
    """At most 60 colours, in an order that gives neighbouring codes different hues."""
    if count <= len(COLORS):
        return COLORS[: max(count, 1)]
    paired, dark, bright = (
        [to_hex(color) for color in colormaps[name](range(20))]
        for name in ("tab20", "tab20b", "tab20c")
    )
    shades = [color for shade in (0, 2, 1, 3) for color in dark[shade::4]]
    return [*paired[::2], *paired[1::2], *shades, *bright][:count]
