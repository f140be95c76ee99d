"""Maps of events, dummies and folds."""

import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from shapely.plotting import patch_from_polygon

from ..modelling.sample import Sample, Sampling
from ..modelling.survey import Survey
from ..spatial.sampling.folds import ChessboardSplit
from .frame import frame_map
from .maps import draw_events, map_axes
from .style import DUMMY, EVENT, dot_legend, dots

_FOLD_COLORS = ["#E6E6E6", "#8CC4E6", "#F6DDA8", "#9A9A9A"]
_REMOVED = "#56B4E9"


def sample(scene: Survey, sample: Sample | None = None, *, ax: Axes | None = None) -> Axes:
    """Map the events, the dummies, and any dummies that thinning removed."""
    sample, ax = scene.draw(Sampling()) if sample is None else sample, map_axes(ax, scene.domain)
    groups = {
        "thinned out": (sample.removed, _REMOVED),
        "dummies": (sample.coordinates[sample.y == 0], DUMMY),
        "events": (sample.coordinates[sample.y == 1], EVENT),
    }
    groups = {name: group for name, group in groups.items() if len(group[0])}
    for name, (xy, color) in groups.items():
        ax.scatter(*xy.T, color=color, **dots(len(xy) if name == "events" else len(sample)))
    dot_legend(ax, {name: color for name, (_, color) in reversed(groups.items())})
    frame_map(ax, scene.domain.bounds, scene.crs, scene.domain.window)
    return ax


def chessboard(
    scene: Survey, board: ChessboardSplit | None = None, *, ax: Axes | None = None
) -> Axes:
    """Map the folds, by default ``scene.folds()``, with the events on top."""
    board, ax = scene.folds() if board is None else board, map_axes(ax, scene.domain)
    squares = board.polygons(scene.domain).explode()
    squares = squares[squares.geom_type == "Polygon"]
    patches = [patch_from_polygon(shapely.orient_polygons(square)) for square in squares.geometry]
    colors = [_FOLD_COLORS[fold] for fold in squares["fold"]]
    ax.add_collection(PatchCollection(patches, facecolors=colors, linewidths=0))
    draw_events(ax, scene.events.xy)
    dot_legend(
        ax, {f"fold {fold}": _FOLD_COLORS[fold] for fold in range(board.n_colors)}, marker="s"
    )
    frame_map(ax, scene.domain.bounds, scene.crs, scene.domain.window)
    return ax
