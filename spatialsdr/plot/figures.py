"""Whole figures made of several panels, and rendering them."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..inference.curves import LayerCurves, ResponseCurves
from ..inference.diagnosis import Diagnosis
from ..modelling.fit import fit_of
from ..modelling.survey import survey_of
from ..spatial.domain import Domain
from ..spatial.layers.covariates import Covariates
from .curves import layer_curve, response
from .frame import height_over_width
from .groups import niches
from .maps import color_limits, draw_change, draw_layer, draw_on_map, layer, predictor, shown_layers
from .points import scatter
from .residuals import pair_correlation, unexplained
from .style import COLORS, literal, new_figure, open_frame, wrapped


def predictor_maps(fit: Any) -> Figure:
    """A map of each predictor, with the events on top."""
    fit = fit_of(fit, of_gradients=True)
    shape, names = height_over_width(fit.survey.domain.bounds, fit.survey.crs), fit.gradients.names
    figure, axes = panels(len(names), 2, 5.6, 0.7 + 4.5 * shape)
    for ax, name in zip(axes, names, strict=True):
        predictor(fit, name, ax=ax)
    return figure


def habitat_maps(fit: Any) -> Figure:
    """The suitability, the probability or the mark, beside the two ends of its 95% band."""
    domain, core = survey_of(fit).domain, fit._refitted_core
    kinds = [core.maps[-1], *["uncertainty"] * core.surface.has_refits]
    maps = shown_layers(fit._maps(kinds, None, None, None), domain)
    names, shape = maps.names[:3], height_over_width(domain.bounds, domain.crs)
    figure = new_figure(10, min(0.6 + 5.4 * shape, 7))
    layout: Any = [[names[0], name] for name in names[1:]] or [names]
    axes = figure.subplot_mosaic(layout, width_ratios=[2, 1][: len(layout[0])])
    ends = (0.0, 1.0)
    if core.surface.kind != "intensity":
        ends = color_limits(maps.select(names).values_on(maps.grid))
    label = names[0] if core.surface.kind != "probability" else f"chance of {core.surface.name!r}"
    for name, ax in axes.items():
        own = label if name == names[0] else None
        draw_layer(maps.select(name), domain, ax, "viridis", own, limits=ends)
        if own is None:
            ax.set_title(f"{name} end of the 95% band", loc="left", fontsize="small")
        elif core.surface.kind == "intensity":
            draw_on_map(ax, survey_of(fit).events.xy, domain.crs, faint=True)
    return figure


def range_change(result: Any, *, ax: Axes | None = None) -> Axes | Figure:
    """Map a range's four classes, with their areas.

    For several futures, a Figure: how many of them suit each cell, and what each keeps and gains.
    """
    if result.table.index.nlevels == 1:
        return draw_change(result.layer, result.table["area"], result.unit, ax)
    if ax is not None:
        raise ValueError("Several futures take a figure of their own, so ax= has no use.")
    names, figure = result.layer.names, new_figure(10, 4.5)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    label, limits = "futures that are suitable", (-0.5, len(names) + 0.5)
    colors = colormaps["YlGnBu"].resampled(len(names) + 1)
    draw_layer(
        result.agreement,
        Domain(result.agreement),
        left,
        colors,
        label,
        outlined=False,
        limits=limits,
    )
    left.child_axes[0].set_yticks(range(0, len(names) + 1, len(names) // 10 + 1))
    for at, (change, color) in enumerate({"kept": COLORS[0], "gained": COLORS[1]}.items()):
        own, heights = result.table.xs(change, level=1), np.arange(len(names)) + 0.2 * at - 0.1
        right.hlines(heights, own["lower"], own["upper"], color=color)
        right.plot(own["percent of present range"], heights, "os"[at], color=color, label=change)
    right.set_yticks(range(len(names)), [wrapped(name, 20) for name in names])
    right.set(xlabel="percent of present range, with 95% interval", ylim=(len(names) - 0.5, -0.5))
    right.set_xlim(left=0)
    right.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    open_frame(right)
    return figure


def covariates(source: Any, *, most: int = 40) -> Figure:
    """A small map of each of the first `most` layers."""
    layers = source if isinstance(source, Covariates) else survey_of(source).covariates
    names, shape = layers.names[:most], height_over_width(layers.bounds, layers.crs)
    figure, axes = panels(len(names), 3 if len(names) <= 15 else 5, 3.6, 0.6 + 2.5 * shape)
    for ax, name in zip(axes, names, strict=True):
        layer(source, name, ax=ax, compact=True)
    if len(layers) > most:
        figure.suptitle(f"The first {most} of {len(layers)} layers")
    return figure


def scatters(fits: Mapping[str, Any]) -> Figure:
    """Events against dummies, a panel for each named fit."""
    figure, axes = panels(len(fits), 2 if len(fits) in (2, 4) else 3, 4.4, 3.8)
    for ax, (name, fit) in zip(axes, fits.items(), strict=True):
        scatter(fit, ax=ax).set_title(literal(name), loc="left")
    return figure


def responses(curves: ResponseCurves) -> Figure:
    """The response along each predictor."""
    names = curves.table["predictor"].unique()
    figure, axes = panels(len(names), 3, 4.6, 3.4)
    for ax, name in zip(axes, names, strict=True):
        response(curves, name, ax=ax)
    return figure


def layer_curves(curves: LayerCurves) -> Figure:
    """The response to each layer, under one legend."""
    names = curves.table["layer"].unique()
    figure, axes = panels(len(names), 3 if len(names) in (3, 5, 6, 9) else 4, 3.3, 2.8)
    for ax, name in zip(axes, names, strict=True):
        layer_curve(curves, name, ax=ax, legend=False)
    keys = max(axes, key=lambda ax: ax.get_xlabel() in curves.rugs).get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=2, frameon=False, fontsize="small")
    return figure


def diagnostics(result: Diagnosis) -> Figure:
    """The map of what a fit leaves unexplained, beside the pair correlation."""
    figure = new_figure(10, 3.8)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    unexplained(result, ax=left)
    pair_correlation(result, ax=right)
    return figure


def gradients(result: Any) -> Figure:
    """Maps of a community's gradients, and each group's place along them."""
    if (layers := result.gradients) is None:
        figure = new_figure(5, 1)
        figure.text(0.5, 0.5, "No gradient passed its test.", ha="center", va="center")
        return figure
    figure = new_figure(12, 5.5)
    rows, columns = min(len(layers), 2), -(-len(layers) // 2)
    grid = figure.add_gridspec(rows, columns + 1, width_ratios=[*[1] * columns, columns**0.5])
    for at, name in enumerate(layers.names):
        ax = figure.add_subplot(grid[at % 2, at // 2])
        draw_layer(layers.select(name), result._survey.domain, ax, "viridis", "")
        ax.set_title(name, loc="left", fontsize="medium")
    niches(result, ax=figure.add_subplot(grid[:, -1]))
    return figure


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = new_figure(columns * width, rows * height)
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def as_png(drawing: Axes | Figure, dpi: int = 150) -> bytes:
    """Render a figure, and close it."""
    import matplotlib.pyplot as plt

    figure = drawing.get_figure(root=True)
    assert figure is not None
    # Laid out here, since saving would draw the whole figure once more to do it.
    if (layout := figure.get_layout_engine()) is not None:
        layout.execute(figure)
        figure.set_layout_engine(None)
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    plt.close(figure)
    return buffer.getvalue()
