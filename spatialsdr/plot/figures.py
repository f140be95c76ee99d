"""Whole figures made of several panels, and rendering them."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..inference.community import Community
from ..inference.curves import LayerCurves, ResponseCurves
from ..inference.diagnosis import Diagnosis
from ..modelling.fit import fit_of
from ..modelling.survey import survey_of
from ..spatial.domain import Domain
from ..spatial.layers.covariates import Covariates
from .curves import layer_curve, response
from .frame import height_over_width
from .groups import niches
from .maps import area_factor, draw_layer, layer, predictor
from .points import scatter
from .residuals import pair_correlation, unexplained
from .style import literal, new_figure


def predictor_maps(fit: Any) -> Figure:
    """A map of each predictor, with the events on top."""
    fit = fit_of(fit, of_gradients=True)
    shape, names = height_over_width(fit.survey.domain.bounds, fit.survey.crs), fit.gradients.names
    figure, axes = panels(len(names), 2, 5.6, 0.7 + 4.5 * shape)
    for ax, name in zip(axes, names, strict=True):
        predictor(fit, name, ax=ax)
    return figure


def habitat_maps(intensity: Covariates, suitability: Covariates, domain: Domain) -> Figure:
    """The intensity, in a unit of area that suits the window, beside the suitability."""
    height = 0.7 + 4.1 * height_over_width(domain.bounds, domain.crs)
    figure, (left, right) = panels(2, 2, 5.2, height)
    per = None
    if domain.crs is not None:
        per = "km²" if domain.area > 10 * area_factor("km²", domain.crs) else "ha"
    label, scale = f"events per {per or 'square map unit'}", area_factor(per, domain.crs)
    draw_layer(intensity, domain, left, "magma", label, scale=scale)
    draw_layer(suitability, domain, right, "viridis", "suitability", limits=(0, 1))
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


def gradients(result: Community) -> Figure:
    """Maps of a community's gradients, and each group's place along them."""
    if (layers := result.gradients) is None:
        raise ValueError("There are no gradients, as no group could be tested.")
    figure = new_figure(12, 5.5)
    grid = figure.add_gridspec(len(layers), 2)
    for row, name in enumerate(layers.names):
        layer(layers, name, ax=figure.add_subplot(grid[row, 0]), compact=True)
    niches(result, ax=figure.add_subplot(grid[:, 1]))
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
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight")
    plt.close(figure)
    return buffer.getvalue()
