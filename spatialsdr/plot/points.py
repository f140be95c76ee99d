"""Events and dummies: on the map, on the chessboard, and in the space of the predictors."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from shapely.plotting import patch_from_polygon

from ..modelling.fit import fit_of
from ..modelling.sample import Sample, Sampling
from ..modelling.survey import survey_of
from ..spatial.sampling.folds import ChessboardSplit
from .frame import frame_map
from .maps import draw_events, map_axes
from .style import DUMMY, EVENT, axes_or_new, dot_legend, dots, open_frame

_FOLD_COLORS = ["#E6E6E6", "#8CC4E6", "#F6DDA8", "#9A9A9A"]
_REMOVED = "#56B4E9"


def sample(scene: Any, sample: Sample | None = None, *, ax: Axes | None = None) -> Axes:
    """Map the events, the dummies, and any dummies that thinning removed."""
    scene = survey_of(scene)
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


def chessboard(scene: Any, board: ChessboardSplit | None = None, *, ax: Axes | None = None) -> Axes:
    """Map the folds, by default ``scene.folds()``, with the events on top."""
    scene = survey_of(scene)
    board, ax = scene.folds(n_colors=2) if board is None else board, map_axes(ax, scene.domain)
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


def scatter(fit: Any, *, ax: Axes | None = None) -> Axes:
    """Events against dummies in the first two predictors; histograms if there is only one.

    These are the rows that were fitted, so they look further apart than new ones would.
    """
    fit, ax = fit_of(fit, of_gradients=True), axes_or_new(ax, 5, 4.5)
    fit.require_dummies()
    events, dummies = fit.scores[fit.sample.is_event], fit.scores[fit.sample.is_dummy]
    legend = {"dummies": DUMMY, "events": EVENT}
    if len(fit.gradients.names) == 1:
        bins = np.histogram_bin_edges(fit.scores, 40).tolist()
        ax.hist(dummies[:, 0], bins, density=True, color=DUMMY, alpha=0.6)
        ax.hist(events[:, 0], bins, density=True, color=EVENT, histtype="step", linewidth=1.8)
        ax.set(xlabel="SP1", ylabel="density")
    else:
        for name, rows, most in (("dummies", dummies, 6000), ("events", events, 2000)):
            # More would only hide one another.
            shown = np.random.default_rng(0).permutation(rows)[:most]
            color = legend.pop(name)
            ax.scatter(*shown[:, :2].T, color=color, alpha=0.7, **dots(len(shown)))
            legend[name if len(rows) <= most else f"{most:,} of the {name}"] = color
        ax.set(xlabel="SP1", ylabel="SP2")
    dot_legend(ax, legend)
    open_frame(ax)
    return ax
