"""The separate plots of a domain, which may each have a density of their own."""

import numpy as np
import shapely
from scipy import ndimage

from .._types import Array
from .domain import Domain
from .geometry.grid import Span

# Pieces are one plot if they lie closer than this share of their size, as across a river.
_GAP = 0.03
# A piece with less than this share of a typical one's area joins its neighbour, as an islet does.
_SCRAP = 0.1
_MOST_PLOTS, _CELLS = 100, 250_000


def plot_spans(domain: Domain) -> list[Span]:
    """Rectangles of the domain's grid that do not overlap, and that hold all of it."""
    boxes, areas = _pieces(domain)
    while len(boxes) > 1:
        count = len(boxes)
        grown = shapely.buffer(boxes, _GAP * np.sqrt(shapely.area(boxes)), join_style="mitre")
        groups = shapely.get_parts(shapely.union_all(grown))
        member, group = shapely.STRtree(groups).query(shapely.centroid(boxes), "intersects")
        boxes, areas = _joined(boxes[member], areas[member], group)
        if len(boxes) < count:
            continue
        if not (is_scrap := areas < _SCRAP * areas @ areas / areas.sum()).any():
            break
        hosts = np.flatnonzero(~is_scrap)
        nearest = np.where(
            is_scrap, hosts[shapely.STRtree(boxes[hosts]).nearest(boxes)], range(count)
        )
        boxes, areas = _joined(boxes, areas, nearest)
    if not 1 < len(boxes) <= _MOST_PLOTS:
        return [domain.grid.whole]
    edges = sorted(shapely.bounds(boxes).astype(int).tolist())
    return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in edges]


def plot_numbers(domain: Domain, spans: list[Span], xy: Array) -> Array:
    """The plot that each point is in, or else nearest to."""
    if len(spans) == 1:
        return np.zeros(len(xy), dtype=np.intp)
    rows, columns = domain.grid.cells(xy)
    gaps = [
        np.abs(rows - rows.clip(down.start, down.stop - 1))
        + np.abs(columns - columns.clip(across.start, across.stop - 1))
        for down, across in spans
    ]
    return np.asarray(np.argmin(gaps, axis=0))


def _pieces(domain: Domain) -> tuple[Array, Array]:
    """The box of each patch of valid cells, in columns and rows of the grid, and its area."""
    parts, boxes, areas = shapely.get_parts(domain.window), [], []
    for part in parts if len(parts) <= 10 * _MOST_PLOTS else [domain.window]:
        down, across = domain.grid.span(part.bounds)
        fine = domain.grid.part(down, across)
        if not fine.size:
            continue
        grid = fine.coarsened(
            max(min(_CELLS, 10 * _CELLS // len(domain.covariates)) // len(parts), 100)
        )
        labels, _ = ndimage.label(domain.valid_cells(grid)[0].reshape(grid.shape), np.ones((3, 3)))
        scale = np.divide(fine.shape, grid.shape)
        for rows, columns in ndimage.find_objects(labels):
            top, left = np.floor(scale * (rows.start, columns.start)) + np.array(
                [down.start, across.start]
            )
            bottom, right = np.ceil(scale * (rows.stop, columns.stop) - 1e-9) + np.array(
                [down.start, across.start]
            )
            boxes.append(shapely.box(left, top, right, bottom))
        areas += list(np.bincount(labels.ravel())[1:] * scale.prod())
    return np.array(boxes), np.array(areas)


def _joined(boxes: Array, areas: Array, groups: Array) -> tuple[Array, Array]:
    groups = np.unique(groups, return_inverse=True)[1]
    order = np.argsort(groups, kind="stable")
    together = shapely.multipolygons(boxes[order], indices=groups[order])
    return shapely.envelope(together), np.bincount(groups, areas)
