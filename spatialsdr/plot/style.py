"""What all figures share: colours, marker sizes, and text that stays text."""

from collections.abc import Iterable
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import Bbox

from .._types import Array

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#444444"]
EVENT, DUMMY = "#D55E00", "#8C96A0"


def literal(text: Any) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return str(text).replace("$", r"\$")


def wrapped(text: Any, width: int = 36, lines: int = 3) -> str:
    """A label that a long name cannot stretch."""
    return literal(fill(str(text), width, max_lines=lines, placeholder="…"))


def new_figure(width: float, height: float) -> Figure:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Axes | None, width: float = 6, height: float = 4.5) -> Axes:
    return new_figure(width, height).add_subplot() if ax is None else ax


def dots(count: int) -> dict[str, Any]:
    """Scatter options that keep thirty points visible and thirty thousand apart."""
    size = float(np.clip(180 / np.sqrt(max(count, 1)), 0.5, 18))
    return {"s": size, "linewidths": 0, "rasterized": count > 5000}


def dot_legend(ax: Axes, colors: dict[str, str], marker: str = "o") -> None:
    """A legend in a row under the title, with dots of one readable size."""
    handles = [
        Line2D([], [], marker=marker, linestyle="", markersize=5, color=c) for c in colors.values()
    ]
    ax.legend(
        handles,
        list(colors),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=len(colors),
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        handletextpad=0.1,
        columnspacing=0.8,
    )


def ratio_axis(axis: Axis) -> None:
    """Plain numbers on a log axis, as many as its range has room for."""
    low, high = axis.get_view_interval()
    span = high / low
    steps = (1,) if span > 300 else (1, 2, 5) if span > 8 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps) if span > 2.5 else MaxNLocator(5))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


class _YieldingLabel(Annotation):
    """Gives way to earlier labels when drawn, since only then is the figure's size final."""

    earlier: tuple["_YieldingLabel", ...] = ()
    taken: Bbox | None = None

    def draw(self, renderer: Any) -> None:
        box = self.get_window_extent(renderer).padded(1)
        is_free = not box.count_overlaps([it.taken for it in self.earlier if it.taken])
        self.taken = box if is_free else None
        if is_free:
            super().draw(renderer)


def label_points(ax: Axes, xy: Array, names: Iterable[Any]) -> None:
    """Name points in order of priority, passing over those whose name would meet another."""
    labels: list[_YieldingLabel] = []
    for place, name in zip(xy, names, strict=True):
        label = _YieldingLabel(literal(name), place, (3, 2), "data", "offset points")
        label.set(fontsize="x-small", in_layout=False, clip_on=False)
        label.earlier = tuple(labels)
        labels.append(label)
        ax.add_artist(label)


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
