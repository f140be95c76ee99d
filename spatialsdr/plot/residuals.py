"""What a fit leaves unexplained: the map, and the pair correlation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ..inference.diagnosis import Diagnosis
from .frame import frame_map
from .maps import display_values, draw_color_bar, image_options, map_axes, shown_bounds
from .style import COLORS, DUMMY, axes_or_new, open_frame, ratio_axis

# The colours span at least the first ratio, so that a good fit looks pale.
_SPANS = (2, 20)


def unexplained(result: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """Map where there are more events than the fit expects (red), and fewer (blue)."""
    domain = result._domain
    values, grid = display_values(result.unexplained, domain)
    ax = map_axes(ax, grid)
    span = np.clip(np.exp(np.nanmax(np.abs(np.log(values)))), *_SPANS)
    image = ax.imshow(
        values, cmap="RdBu_r", norm=LogNorm(1 / span, span), **image_options(ax, grid)
    )
    ratio_axis(draw_color_bar(ax, image, "events found / fitted", "both").yaxis)
    frame_map(ax, shown_bounds(domain, grid), domain.crs, domain.window)
    return ax


def pair_correlation(result: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """The events' pair correlation, over the envelope of independent events."""
    ax, table = axes_or_new(ax, 5, 3.6), result.table
    in_km = result.unit == "m" and table.index[-1] >= 5000
    distances = table.index / (1000 if in_km else 1)
    ax.plot(distances, table["correlation"], color=COLORS[0], label="events")
    band = table["lower"], table["upper"]
    ax.fill_between(distances, *band, color=DUMMY, alpha=0.4, lw=0, label="if independent (95%)")
    ax.axhline(1, color="black", linewidth=0.6)
    ax.set(xlabel=f"distance ({'km' if in_km else result.unit})", ylabel="pair correlation")
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.legend(frameon=False, fontsize="small")
    open_frame(ax)
    return ax
