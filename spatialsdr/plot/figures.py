"""Whole figures made of several panels, and rendering them."""

from io import BytesIO
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .frame import height_over_width
from .maps import predictor
from .style import new_figure

if TYPE_CHECKING:
    from ..fit import SceneFit


def predictor_maps(fit: "SceneFit") -> Figure:
    """A map of each predictor, with the events on top."""
    shape = height_over_width(fit.scene.domain.bounds, fit.scene.crs)
    figure, axes = panels(len(fit.names), 2, 5.6, 0.7 + 4.5 * shape)
    for ax, name in zip(axes, fit.names, strict=True):
        predictor(fit, name, ax=ax)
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
