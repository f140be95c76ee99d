"""Maps of layers and predictors."""

from collections.abc import Sequence
from numbers import Real
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from pyproj import CRS

from .._messages import listing
from .._types import Array, Bounds
from ..io.points import read_points
from ..modelling.fit import fit_of
from ..modelling.survey import survey_of
from ..spatial.domain import Domain
from ..spatial.geometry.crs import (
    as_crs,
    circles_the_globe,
    is_geographic,
    reproject,
    wrap_longitudes,
)
from ..spatial.geometry.grid import Grid
from ..spatial.layers.covariates import Covariates
from ..spatial.layers.source import ArraySource, Layer
from ..spatial.sampling.events import point_coordinates
from .classes import draw_classes
from .frame import for_print, frame_map, height_over_width
from .style import COLORS, axes_or_new, dots, literal

_MOST_PIXELS, _MOST_DOTS, _PIXELS_ON_A_PAGE = 1_000_000, 50_000, 200_000
_SQUARE_METRES = {"m²": 1.0, "ha": 1e4, "km²": 1e6}
_CHANGE_COLORS = {"kept": COLORS[0], "lost": COLORS[5], "gained": COLORS[6], "never": "#DDDDDD"}


def layer(
    source: Any,
    name: str | None = None,
    *,
    ax: Axes | None = None,
    cmap: str = "viridis",
    compact: bool = False,
    limits: tuple[float, float] | Sequence[Covariates] | None = None,
    label: str | None = None,
    per: str | None = None,
    events: Any = False,
    coordinates: bool = False,
    north: bool = False,
) -> Axes:
    """Map one layer, by default the first, of a scene or of any `Covariates`.

    Parameters
    ----------
    cmap : str
        For numbers; classes get colours that stay apart, and a legend.
    compact : bool
        Put the name above the map instead of along the colour bar.
    limits : (low, high) or list of Covariates, optional
        The ends of the colour bar, or maps that should share one, such as ``[present, future]``.
    label : str, optional
        For the colour bar or legend, such as "Elevation (m)".
    per : {"m2", "ha", "km2"}, optional
        Show a scene's intensity as events per this area. The layer needs a CRS.
    events : bool, scene or points
        Points to draw on top. True takes those of a `source` that is a scene.
    coordinates, north : bool
        Add a frame with the coordinates, and an arrow to true north, as a journal may ask.
    """
    layers = source if isinstance(source, Covariates) else survey_of(source).covariates
    name = layers.names[0] if name is None else name
    single = layers.select(name)
    if single.categorical and (limits is not None or per is not None):
        raise ValueError(f"limits= and per= are for numbers; {name!r} holds classes.")
    domain = Domain(single) if isinstance(source, Covariates) else survey_of(source).domain
    xy = (
        None
        if events is False or events is None
        else _places(source if events is True else events, domain.crs)
    )
    if label is None:
        label = f"events per {per.replace('2', '²')}" if per else "" if compact else name
    ends = None if limits is None else _ends(limits, name, per)
    ax = draw_layer(
        single,
        domain,
        ax,
        cmap,
        label,
        outlined=source is not layers,
        limits=ends,
        scale=area_factor(per, domain.crs),
    )
    if compact:
        ax.set_title(literal(name), loc="left", fontsize="medium")
    if xy is not None:
        draw_on_map(ax, xy, domain.crs)
    return for_print(ax, domain.crs, coordinates=coordinates, north=north)


def predictor(
    fit: Any,
    name: str = "SP1",
    *,
    ax: Axes | None = None,
    events: bool = True,
    cmap: str = "viridis",
    coordinates: bool = False,
    north: bool = False,
) -> Axes:
    """Map one sufficient predictor, with the events on top. The options are those of `layer`."""
    fit = fit_of(fit, of_gradients=True)
    if name not in (names := fit.gradients.names):
        raise ValueError(f"The fit has predictors {listing(names)}; got {name!r}.")
    ax = draw_layer(fit.predictor_maps().select(name), fit.survey.domain, ax, cmap, name)
    ax.set_title(f"Sufficient predictor {name.removeprefix('SP')}", loc="left")
    if events:
        draw_on_map(ax, fit.survey.events.xy, fit.survey.crs)
    return for_print(ax, fit.survey.crs, coordinates=coordinates, north=north)


def map_axes(ax: Axes | None, area: Domain | Grid) -> Axes:
    return axes_or_new(ax, 6.5, 0.7 + 5.3 * height_over_width(area.bounds, area.crs))


def draw_events(ax: Axes, xy: Array, *, faint: bool = False) -> None:
    """Black dots, ringed in white while they are few enough, show on any colour."""
    if len(xy) > _MOST_DOTS:
        xy = np.random.default_rng(0).choice(xy, _MOST_DOTS, replace=False)
    options = dots(len(xy) * (4 if faint else 1))
    if len(xy) <= 5000:
        options |= {"edgecolors": "white", "linewidths": 0.12 * options["s"] ** 0.5}
    ax.scatter(*xy.T, color="black", **options)


def shown_layers(layers: Covariates, domain: Domain) -> Covariates:
    """Worked out together, and no finer than a page shows them."""
    grid = domain.grid.coarsened(_PIXELS_ON_A_PAGE)
    source = ArraySource(layers.values_on(grid).reshape(-1, *grid.shape), grid)
    return Covariates({name: Layer(source, band) for band, name in enumerate(layers.names)})


def display_values(single: Covariates, domain: Domain) -> tuple[Array, Grid]:
    """One layer within the domain, on a grid no larger than a screen can show."""
    grid = domain.grid.coarsened(_MOST_PIXELS)
    if not grid.is_rotated:
        grid = Grid.from_bounds(grid.bounds, grid.shape, grid.crs)
    values = np.where(domain.in_window(grid.centres()), single.values_on(grid)[0], np.nan)
    return _in_one_piece(values.reshape(grid.shape), grid)


def _in_one_piece(values: Array, grid: Grid) -> tuple[Array, Grid]:
    """Cut a global map at its widest gap, if its own edges part a region that spans the seam."""
    filled, width = np.flatnonzero(np.isfinite(values).any(axis=0)), grid.shape[1]
    if not circles_the_globe(grid.bounds, grid.crs) or len(filled) < 2:
        return values, grid
    gaps = np.diff(filled)
    if gaps.max() <= max(width / 2, width + filled[0] - filled[-1]):
        return values, grid
    columns = slice(filled[gaps.argmax() + 1], filled[gaps.argmax()] + width + 1)
    rows = np.flatnonzero(np.isfinite(values).any(axis=1))
    span = slice(rows[0], rows[-1] + 1), columns
    return np.tile(values, 2)[span], grid.part(*span)


def color_limits(values: Array) -> tuple[float, float]:
    """A few extreme cells would otherwise wash the rest out."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 1.0
    low, high = np.percentile(finite, [0.5, 99.5])
    return (low, high) if low < high else (finite.min(), finite.max())


def draw_layer(
    single: Covariates,
    domain: Domain,
    ax: Axes | None,
    cmap: Any,
    label: str | None,
    *,
    outlined: bool = True,
    limits: tuple[float, float] | None = None,
    scale: float = 1.0,
) -> Axes:
    """Without a `label` there is no colour bar, and no scale bar."""
    values, grid = display_values(single, domain)
    ax = map_axes(ax, grid)
    options = image_options(ax, grid)
    [own] = single.layers.values()
    if own.classes is None:
        values = scale * values
        low, high = limits or color_limits(values)
        image = ax.imshow(values, cmap=cmap, vmin=low, vmax=high, **options)
        below, above = bool((values < low).any()), bool((values > high).any())
        extend = ("neither", "min", "max", "both")[below + 2 * above]
        if label is not None:
            draw_color_bar(ax, image, label, extend)
    else:
        draw_classes(ax, values, own, label or "", options)
    window = domain.window if outlined else None
    frame_map(ax, shown_bounds(domain, grid), domain.crs, window, scaled=label is not None)
    return ax


def draw_color_bar(ax: Axes, image: AxesImage, label: str, extend: str) -> Axes:
    bar_axes = ax.inset_axes((1.03, 0.08, 0.035, 0.84))
    # Each tick is written in full, as a shared power of ten would sit on the title.
    ax.figure.colorbar(
        image, cax=bar_axes, extend=extend, label=literal(fill(label, 28)), format="{x:.8g}"
    )
    bar_axes.tick_params(labelsize="small")
    return bar_axes


def draw_change(single: Covariates, areas: pd.Series, unit: str, ax: Axes | None) -> Axes:
    """Each class keeps its colour and its key, even where it has no cell."""
    domain = Domain(single)
    values, grid = display_values(single, domain)
    ax, colors = map_axes(ax, grid), [_CHANGE_COLORS[name] for name in areas.index]
    ax.imshow(values, cmap=ListedColormap(colors), vmin=0.5, vmax=4.5, **image_options(ax, grid))
    ax.legend(
        [Patch(color=color) for color in colors],
        [
            f"{name}: {area:,.0f}" if area >= 100 else f"{name}: {area:.3g}"
            for name, area in areas.items()
        ],
        title=fill(f"Area ({unit})", 16),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        alignment="left",
        frameon=False,
        fontsize="small",
    )
    frame_map(ax, shown_bounds(domain, grid), domain.crs, None)
    return ax


def image_options(ax: Axes, grid: Grid) -> dict[str, Any]:
    if grid.is_rotated:
        turn = Affine2D(np.vstack([np.reshape(grid.transform, (2, 3)), [0, 0, 1]])) + ax.transData
        return {"extent": (0, *grid.shape[::-1], 0), "interpolation": "nearest", "transform": turn}
    xmin, ymin, xmax, ymax = grid.bounds
    return {"extent": (xmin, xmax, ymin, ymax), "interpolation": "nearest"}


def shown_bounds(domain: Domain, grid: Grid) -> Bounds:
    return grid.bounds if circles_the_globe(domain.bounds, domain.crs) else domain.bounds


def _places(events: Any, crs: CRS | None) -> Array:
    if isinstance(events, Covariates):
        raise ValueError("Layers hold no events, so events= must be a scene or points; got True.")
    if hasattr(events, "_survey"):
        return reproject(survey_of(events).events.xy, survey_of(events).crs, crs)
    points = read_points(events)
    return reproject(point_coordinates(points), as_crs(points.crs), crs)


def draw_on_map(ax: Axes, xy: Array, crs: CRS | None, *, faint: bool = False) -> None:
    west, east = ax.get_xlim()
    xy = wrap_longitudes(xy, (west, -90, east, 90)) if is_geographic(crs) else xy
    draw_events(ax, xy, faint=faint)


def _ends(limits: Any, name: str, per: str | None) -> tuple[float, float]:
    given = list(limits) if np.iterable(limits) else []
    if given and all(isinstance(other, Covariates) for other in given):
        maps = [other.select(name) for other in given]
        ends = [
            np.multiply(color_limits(display_values(m, Domain(m))[0]), area_factor(per, m.crs))
            for m in maps
        ]
        return float(np.min(ends)), float(np.max(ends))
    if (
        len(given) == 2
        and all(isinstance(end, Real) for end in given)
        and -np.inf < given[0] < given[1] < np.inf
    ):
        return given[0], given[1]
    raise ValueError(
        f"limits must be (low, high) with low < high, or a list of Covariates; got {limits!r}."
    )


def area_factor(per: str | None, crs: CRS | None) -> float:
    """From an intensity's own unit, the square of the map's or m² for lon/lat, to `per`."""
    if per is None:
        return 1.0
    if (area := _SQUARE_METRES.get(per.replace("2", "²"))) is None:
        raise ValueError(f"per must be 'm2', 'ha' or 'km2'; got {per!r}.")
    if crs is None:
        raise ValueError(f"per={per!r} needs a CRS to tell the map's unit; the layer has none.")
    return area if crs.is_geographic else area / crs.axis_info[0].unit_conversion_factor ** 2
