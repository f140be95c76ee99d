"""What makes an Axes a map: true shape, the window's outline and a scale bar."""

from collections.abc import Sequence

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.ticker import Locator, MaxNLocator
from pyproj import CRS
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from .._types import Bounds
from ..spatial.geometry.crs import as_crs, is_geographic, middle_lengths, reproject

_DEGREE_STEPS = (
    0.001,
    0.002,
    0.005,
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.5,
    1,
    2,
    5,
    10,
    15,
    20,
    30,
    45,
    60,
    90,
    180,
)


def stretch(bounds: Bounds, crs: CRS | None) -> float:
    """How much longer a unit of y is than a unit of x, in the middle of the map."""
    east, north = middle_lengths(bounds, crs)
    return float(north / east)


def height_over_width(bounds: Bounds, crs: CRS | None) -> float:
    shape = stretch(bounds, crs) * (bounds[3] - bounds[1]) / (bounds[2] - bounds[0])
    return float(np.clip(shape, 0.25, 2))


def frame_map(
    ax: Axes, bounds: Bounds, crs: CRS | None, window: BaseGeometry | None, *, scaled: bool = True
) -> None:
    if window is not None:
        window = _on_this_turn(window, bounds) if is_geographic(crs) else window
        rings = [shapely.get_coordinates(r) for r in shapely.get_rings(shapely.get_parts(window))]
        ax.add_collection(LineCollection(rings, colors="black", linewidths=0.7), autolim=False)
    xmin, ymin, xmax, ymax = bounds
    margin = 0.01 * max(xmax - xmin, ymax - ymin)
    ax.set(xlim=(xmin - margin, xmax + margin), ylim=(ymin - margin, ymax + margin))
    ax.set_aspect(stretch(bounds, crs))
    if is_geographic(crs) and ymax - ymin > 10:
        # No one scale holds across so many latitudes.
        _label_degrees(ax)
        return
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    if scaled:
        _scale_bar(ax, bounds, crs)


def for_print(ax: Axes, crs: CRS | None, *, coordinates: bool, north: bool) -> Axes:
    if north:
        _north_arrow(ax, crs)
    if not coordinates:
        return ax
    # The coordinates give the scale, and take the bar's place.
    for artist in ax.findobj(lambda artist: artist.get_gid() == "scale"):
        artist.remove()
    ax.spines[:].set_visible(True)
    if is_geographic(crs):
        _label_degrees(ax)
        return ax
    unit = "" if crs is None else f" ({crs.axis_info[0].unit_name.replace('metre', 'm')})"
    for axis, name in zip(
        (ax.xaxis, ax.yaxis), "xy" if crs is None else ("easting", "northing"), strict=True
    ):
        axis.set(major_locator=MaxNLocator(4), major_formatter="{x:.10g}")
        axis.set_label_text(f"{name}{unit}", fontsize="small")
    ax.tick_params(labelsize="small")
    return ax


def _north_arrow(ax: Axes, crs: CRS | None) -> None:
    if crs is None:
        raise ValueError("north=True needs a CRS; see georeference.")
    middle = np.mean([ax.get_xlim(), ax.get_ylim()], axis=1)[None]
    ahead = reproject(middle, crs, as_crs(4326)) + np.array([0, 1e-4])
    [step] = reproject(ahead, as_crs(4326), crs) - middle
    across, up = (0, 1) if is_geographic(crs) else step / np.hypot(*step)
    # The letter is at the arrow's tail, in the middle of the room that it may turn in.
    x, y, points = 0.9, 0.86, "offset points"
    anchor = ax.annotate(
        "N", (x, y), xycoords="axes fraction", ha="center", va="center", weight="bold"
    )
    anchor.set_bbox({"boxstyle": "circle,pad=0.2", "color": "white"})
    arrow = {"arrowstyle": "<|-", "color": "black", "shrinkB": 7, "mutation_scale": 16}
    arrow["path_effects"] = [withStroke(linewidth=3, foreground="white")]
    ax.annotate("", (x, y), (30 * across, 30 * up), "axes fraction", points, arrow)


def _label_degrees(ax: Axes) -> None:
    ax.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "WE"))
    ax.yaxis.set_major_formatter(lambda y, _: _degrees(y, "SN"))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(_DegreeLocator())
    ax.tick_params(labelsize="small")


class _DegreeLocator(Locator):
    """Steps that divide 180°, with room for labels such as 170°W at the map's final size."""

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        least = (high - low) / np.clip(0.75 * self.axis.get_tick_space(), 1, 8)
        step = next((step for step in _DEGREE_STEPS if step >= least), 360)
        return (step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)).tolist()


def _degrees(angle: float, sides: str) -> str:
    angle = round(angle, 6)
    return f"{abs(angle):g}°" + ("" if abs(angle) in (0, 180) else sides[int(angle > 0)])


def _on_this_turn(window: BaseGeometry, bounds: Bounds) -> BaseGeometry:
    """The window with its longitudes counted as the map's are, joined across the seam."""
    if bounds[0] <= window.bounds[0] and window.bounds[2] <= bounds[2]:
        return window
    turns = [translate(window, 360 * turn) for turn in (-1, 0, 1)]
    return shapely.union_all(turns)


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
        ends,
        [-0.03] * 2,
        "k",
        gid="scale",
        linewidth=2,
        solid_capstyle="butt",
        transform=below,
        clip_on=False,
    )
    ax.annotate(
        label,
        (ends[1], -0.03),
        (4, 0),
        below,
        "offset points",
        va="center",
        fontsize="small",
        gid="scale",
    )
