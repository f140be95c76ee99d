"""What makes an Axes a map: true shape, the window's outline and a scale bar."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from .._types import Bounds
from ..spatial.geometry.crs import is_geographic, middle_lengths


def stretch(bounds: Bounds, crs: CRS | None) -> float:
    """How much longer a unit of y is than a unit of x, in the middle of the map."""
    east, north = middle_lengths(bounds, crs)
    return float(north / east)


def height_over_width(bounds: Bounds, crs: CRS | None) -> float:
    shape = stretch(bounds, crs) * (bounds[3] - bounds[1]) / (bounds[2] - bounds[0])
    return float(np.clip(shape, 0.25, 2))


def frame_map(ax: Axes, bounds: Bounds, crs: CRS | None, window: BaseGeometry | None) -> None:
    if window is not None:
        rings = [shapely.get_coordinates(r) for r in shapely.get_rings(shapely.get_parts(window))]
        ax.add_collection(LineCollection(rings, colors="black", linewidths=0.7), autolim=False)
    xmin, ymin, xmax, ymax = bounds
    margin = 0.01 * max(xmax - xmin, ymax - ymin)
    ax.set(xlim=(xmin - margin, xmax + margin), ylim=(ymin - margin, ymax + margin))
    ax.set_aspect(stretch(bounds, crs))
    if is_geographic(crs) and ymax - ymin > 10:
        # No one scale holds across so many latitudes.
        ax.xaxis.set_major_formatter("{x:g}°")
        ax.yaxis.set_major_formatter("{x:g}°")
        return
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    _scale_bar(ax, bounds, crs)


def _scale_bar(ax: Axes, bounds: Bounds, crs: CRS | None) -> None:
    metres = middle_lengths(bounds, crs)[0]
    most = 0.3 * (bounds[2] - bounds[0]) * metres
    decade = 10 ** np.floor(np.log10(most))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= most * (1 + 1e-9))
    if crs is None:
        label = f"{length:g} map units"
    else:
        label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    ends, below = [bounds[0], bounds[0] + length / metres], ax.get_xaxis_transform()
    ax.plot(
        ends, [-0.03] * 2, "k", linewidth=2, solid_capstyle="butt", transform=below, clip_on=False
    )
    ax.annotate(
        label, (ends[1], -0.03), (4, 0), below, "offset points", va="center", fontsize="small"
    )
