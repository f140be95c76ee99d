"""Spatial cross-validation on a chessboard."""

from collections.abc import Iterator
from copy import copy
from typing import Any, ClassVar

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial import KDTree
from sklearn.model_selection import BaseCrossValidator

from ..._messages import require_length
from ..._types import Array
from ..domain import Domain
from ..geometry.crs import METRES_PER_DEGREE, is_geographic, positions
from ..layers.covariates import checked_coordinates
from .background import Background

_SQUARES = 50
_MOST_POLYGONS = 1_000_000
_FEWEST_EVENTS = 5
#: With events at no more places than this, places are left out in place of squares.
FEW_EVENTS = 25
_FEWEST_PLACES, _MOST_FOLDS = 3, 8


class ChessboardSplit(BaseCrossValidator):
    """Folds by the colours of a chessboard; a scikit-learn splitter.

    The (n, 2) coordinates travel as ``groups``. A point on a line belongs to the square to its
    north and east.

    Parameters
    ----------
    cell_size : float
        The side of a square, in map units, or in metres if `geographic`.
    origin : (x, y)
        A corner of one square.
    n_colors : {2, 4}
        The number of folds. With four, no two squares of a colour touch.
    geographic : bool
        Whether the coordinates are longitude and latitude.
    min_events : int
        The fewest events that a fold may hold, where ``y`` is given.

    Examples
    --------
    >>> ChessboardSplit(10).colors([[5, 5], [15, 5], [15, 15], [10, 0]]).tolist()
    [0, 1, 0, 1]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        cell_size: float,
        origin: tuple[float, float] = (0, 0),
        *,
        n_colors: int = 2,
        geographic: bool = False,
        min_events: int = 1,
    ) -> None:
        if n_colors not in (2, 4):
            raise ValueError(f"n_colors must be 2 or 4; got {n_colors!r}.")
        self.cell_size = require_length("cell_size", cell_size)
        self.origin = origin
        self.n_colors = n_colors
        self.geographic = geographic
        self.min_events = min_events

    def squares(self, coordinates: Any) -> Array:
        """The (column, row) of each point's square."""
        xy = checked_coordinates(coordinates)
        if np.isnan(xy).any():
            raise ValueError("Coordinates on a chessboard must be finite; got NaN or infinity.")
        across, up = (xy - self.origin).T
        rows = np.floor(up / self._height + 1e-9)
        return np.column_stack([np.floor(across / self._width(rows) + 1e-9), rows]).astype(np.int64)

    def square_numbers(self, coordinates: Any) -> Array:
        """0, 1, 2, ... for the squares that hold points."""
        return np.unique(self.squares(coordinates) @ [2**32, 1], return_inverse=True)[1]

    def colors(self, coordinates: Any) -> Array:
        """The fold of each point."""
        columns, rows = self.squares(coordinates).T
        return (columns + rows) % 2 if self.n_colors == 2 else columns % 2 + 2 * (rows % 2)

    def balanced(self, events: Any) -> "ChessboardSplit | None":
        """This board, with squares halved until each fold has a fair part of the events."""
        board = copy(self)
        fair = max(self.min_events, 0.4 * len(events) / self.n_colors)
        for _ in range(12):
            if np.bincount(board.colors(events), minlength=self.n_colors).min() >= fair:
                return board
            board.cell_size /= 2
        return None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_colors

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield training and test indices, with each colour held out in turn."""
        if groups is None or len(groups) != len(X):
            raise ValueError("ChessboardSplit needs the (n, 2) coordinates of the rows as groups=.")
        colors = self.colors(groups)
        is_event = np.ones(len(colors), bool) if y is None else np.asarray(y) == np.max(y)
        labelled = y is not None and len(np.unique(y)) <= 2
        self._check_folds(np.asarray(groups), colors, is_event if labelled else None)
        for color in range(self.n_colors):
            yield np.flatnonzero(colors != color), np.flatnonzero(colors == color)

    def polygons(self, domain: Domain) -> gpd.GeoDataFrame:
        """The squares, cut to a domain's window, each with its ``fold``."""
        xmin, ymin, xmax, ymax = domain.bounds
        if (xmax - xmin) * (ymax - ymin) > _MOST_POLYGONS * self._height**2:
            raise ValueError(
                f"Squares of {self.cell_size:g} are too many to draw. Take larger ones."
            )
        (_, bottom), (_, top) = self.squares([[xmin, ymin], [xmin, ymax]])
        squares = []
        for row in range(bottom, top + 1):
            width, south = self._width(np.array(row)), self.origin[1] + row * self._height
            first, last = np.floor((np.array([xmin, xmax]) - self.origin[0]) / width)
            west = self.origin[0] + np.arange(first, last + 1) * width
            squares.extend(shapely.box(west, south, west + width, south + self._height))
        folds = self.colors(shapely.get_coordinates(shapely.centroid(squares)))
        cut = shapely.intersection(squares, domain.window)
        board = gpd.GeoDataFrame({"fold": folds}, geometry=cut, crs=domain.crs)
        return board[shapely.area(cut) > 0].reset_index(drop=True)

    @property
    def _height(self) -> float:
        return self.cell_size / (METRES_PER_DEGREE if self.geographic else 1)

    def _width(self, rows: Array) -> Array | float:
        """On the sphere, each row of squares is measured along its own middle parallel."""
        if not self.geographic:
            return self.cell_size
        middle = np.clip(self.origin[1] + (rows + 0.5) * self._height, -89, 89)
        return self._height / np.cos(np.radians(middle))

    def _check_folds(self, xy: Array, colors: Array, is_event: Array | None) -> None:
        rows = np.ones(len(xy), bool) if is_event is None else is_event
        counts = np.bincount(colors[rows], minlength=self.n_colors)
        if counts.min() >= self.min_events:
            return
        better = self.balanced(xy[rows])
        remedy = (
            f"Try cell_size={better.cell_size:g}."
            if better
            else "They are too few, or at too few places."
        )
        what = "points" if is_event is None else "events"
        raise ValueError(
            f"Each fold needs at least {self.min_events} {what}; "
            f"squares of {self.cell_size:g} give {counts.tolist()}. {remedy}"
        )


class PlacesOut(ChessboardSplit):
    """For few events: each fold holds out a place or a few, and a random part of the dummies.

    Events within a quarter of a square of one another are one place.
    """

    def __init__(self, board: ChessboardSplit, events: Array, crs: CRS | None) -> None:
        super().__init__(board.cell_size, board.origin, geographic=board.geographic)
        self.crs, self.events = crs, positions(np.unique(events, axis=0), crs)
        if len(self.events) < _FEWEST_PLACES:
            raise ValueError(
                f"Held-out scores need events at {_FEWEST_PLACES} places; got {len(self.events)}."
            )
        tree = linkage(self.events, "single")
        apart = min(self.cell_size / 4, tree[1 - _FEWEST_PLACES, 2] * (1 - 1e-9))
        self.places = fcluster(tree, apart, "distance") - 1
        self.n_colors = min(int(self.places.max()) + 1, _MOST_FOLDS)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        folds = np.random.default_rng(0).permutation(len(X))
        nearest = KDTree(self.events).query(positions(groups[y], self.crs))[1]
        folds[y] = self.places[nearest]
        for fold in range(self.n_colors):
            is_out = folds % self.n_colors == fold
            yield np.flatnonzero(~is_out), np.flatnonzero(is_out)


def usual_side(window: Background) -> float:
    return float(f"{np.sqrt(window.area / _SQUARES):.2g}")


def scene_board(
    window: Background, events: Array, cell_size: float | None, n_colors: int
) -> ChessboardSplit:
    """The board for a scene; without a size, one that shares the events out fairly."""
    if not window.is_placed or np.isnan(events).any():
        raise ValueError(
            "This holds out or resamples squares of the map, so every table needs x and y."
        )
    board = ChessboardSplit(
        usual_side(window) if cell_size is None else cell_size,
        window.corner,
        n_colors=n_colors,
        geographic=is_geographic(window.crs),
        min_events=_FEWEST_EVENTS,
    )
    return (cell_size is None and board.balanced(events)) or board
