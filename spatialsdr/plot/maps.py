"""Maps of layers and predictors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._messages import listing
from .._types import Array
from ..modelling.fit import Fit
from ..modelling.survey import Survey
from ..spatial.domain import Domain
from ..spatial.geometry.grid import Grid
from ..spatial.layers.covariates import Covariates
from .classes import draw_classes
from .frame import frame_map, height_over_width
from .style import axes_or_new, dots, literal

_MOST_PIXELS = 1_000_000


def layer(
    source: Covariates | Survey,
    name: str | None = None,
    *,
    ax: Axes | None = None,
    cmap: str = "viridis",
    compact: bool = False,
) -> Axes:
    """Map one layer, by default the first, of a scene or of any :class:`Covariates`.

    `compact` puts the name above the map instead of along the colour bar. `cmap` is for numbers;
    classes get colours that stay apart, and a legend.
    """
    layers = source if isinstance(source, Covariates) else source.covariates
    name = layers.names[0] if name is None else name
    single = layers.select(name)
    domain = Domain(single) if isinstance(source, Covariates) else source.domain
    ax = draw_layer(
        single, domain, ax, cmap, "" if compact else name, outlined=source is not layers
    )
    if compact:
        ax.set_title(literal(name), loc="left", fontsize="medium")
    return ax


def predictor(
    fit: Fit,
    name: str = "SP1",
    *,
    ax: Axes | None = None,
    events: bool = True,
    cmap: str = "viridis",
) -> Axes:
    """Map one sufficient predictor, with the events on top."""
    if name not in fit.names:
        raise ValueError(f"The fit has predictors {listing(fit.names)}; got {name!r}.")
    ax = draw_layer(fit.predictors().select(name), fit.survey.domain, ax, cmap, name)
    ax.set_title(f"Sufficient predictor {name.removeprefix('SP')}", loc="left")
    if events:
        draw_events(ax, fit.survey.events.xy)
    return ax


def map_axes(ax: Axes | None, domain: Domain) -> Axes:
    return axes_or_new(ax, 6.5, 0.7 + 5.3 * height_over_width(domain.bounds, domain.crs))


def draw_events(ax: Axes, xy: Array) -> None:
    """Black dots, ringed in white while they are few enough, show on any colour."""
    options = dots(len(xy))
    if len(xy) <= 5000:
        options |= {"edgecolors": "white", "linewidths": 0.12 * options["s"] ** 0.5}
    ax.scatter(*xy.T, color="black", **options)


def display_values(single: Covariates, domain: Domain) -> tuple[Array, Grid]:
    """One layer within the domain, on a north-up grid no larger than a screen can show."""
    grid = domain.grid.coarsened(_MOST_PIXELS)
    grid = Grid.from_bounds(grid.bounds, grid.shape, grid.crs)
    values = np.where(domain.in_window(grid.centres()), single.values_on(grid)[0], np.nan)
    return values.reshape(grid.shape), grid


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
    cmap: str,
    label: str,
    *,
    outlined: bool = True,
) -> Axes:
    ax = map_axes(ax, domain)
    values, grid = display_values(single, domain)
    xmin, ymin, xmax, ymax = grid.bounds
    options: dict[str, Any] = {"extent": (xmin, xmax, ymin, ymax), "interpolation": "nearest"}
    [own] = single.layers.values()
    if own.classes is None:
        low, high = color_limits(values)
        image = ax.imshow(values, cmap=cmap, vmin=low, vmax=high, **options)
        below, above = bool((values < low).any()), bool((values > high).any())
        extend = ("neither", "min", "max", "both")[below + 2 * above]
        bar_axes = ax.inset_axes((1.03, 0.08, 0.035, 0.84))
        ax.figure.colorbar(image, cax=bar_axes, extend=extend, label=literal(label))
        bar_axes.tick_params(labelsize="small")
    else:
        draw_classes(ax, values, own, label, options)
    frame_map(ax, domain.bounds, domain.crs, domain.window if outlined else None)
    return ax
