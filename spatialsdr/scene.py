"""A point pattern with its covariates and window."""

import sys
from copy import copy
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from ._display import Displayed
from .fit import SceneFit, fit_scene
from .io.covariates import as_covariates
from .io.points import read_points
from .io.vectors import read_window
from .reduction.pipelines import final_step
from .spatial.assembly import assemble_domain
from .spatial.background import Background
from .spatial.covariates import Covariates
from .spatial.crs import as_crs
from .spatial.design import Design
from .spatial.domain import Domain
from .spatial.events import Events, locate_events, point_coordinates
from .spatial.folds import ChessboardSplit, scene_board
from .spatial.sample import Sample


class SpatialScene(Displayed):
    """A point pattern, its covariate maps and its window. A scene never changes.

    Parameters
    ----------
    points : path, DataFrame, GeoDataFrame or (n, 2) array
        Whatever :func:`read_points` takes.
    covariates : Covariates
        Or whatever :func:`read_covariates` takes.
    window : path, shapely or geopandas object, or (xmin, ymin, xmax, ymax), optional
        Where events were looked for. By default, wherever every layer has a value.
    count : str or None
        The column that says how many events a row stands for. By default a column named
        "count", if there is one.
    bias : layer, optional
        Relative sampling effort. Dummies follow it, so that the fit does not.
    target_group : points, optional
        Records gathered in the same way as the events, to serve as the dummies.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> scene = sdr.datasets.load_gorillas()
    >>> scene.subset("season == 'dry'").sample()
    <Sample: 275 events, 2,000 dummies, 26 columns>
    """

    __slots__ = ("_background", "_design", "_events")

    def __init__(
        self,
        points: Any,
        covariates: Any,
        *,
        window: Any = None,
        count: str | None = "auto",
        bias: Any = None,
        target_group: Any = None,
    ) -> None:
        rows = read_points(points)
        if rows.empty:
            raise ValueError("A scene needs points; the table has no rows.")
        outline = None if window is None else read_window(window)
        domain = assemble_domain(
            as_covariates(covariates), outline, point_coordinates(rows), as_crs(rows.crs)
        )
        records = None
        if target_group is not None:
            group = locate_events(read_points(target_group), domain, label="target-group records")
            records = group.expanded()
        self._background = Background(
            domain, None if bias is None else as_covariates(bias), records
        )
        self._events = locate_events(rows, domain, count=count, effort=self._background.effort)
        self._design = Design.of(domain, self._events.values)

    @property
    def points(self) -> gpd.GeoDataFrame:
        """The rows kept, under their own index, in the scene's CRS."""
        return self._events.points.copy()

    @property
    def dropped(self) -> gpd.GeoDataFrame:
        """The other rows as they were given, each with a ``reason``."""
        return self._events.dropped.copy()

    @property
    def n_events(self) -> int:
        """The number of events: the rows kept, times their counts."""
        return int(self._events.counts.sum())

    @property
    def covariates(self) -> Covariates:
        """The layers; large files are cut to the window."""
        return self.domain.covariates

    @property
    def window(self) -> BaseGeometry:
        """The window's outline, in the scene's CRS."""
        return self.domain.window

    @property
    def crs(self) -> CRS | None:
        """The CRS of the scene's coordinates and maps."""
        return self.domain.crs

    @property
    def domain(self) -> Domain:
        return self._background.domain

    @property
    def background(self) -> Background:
        return self._background

    @property
    def design(self) -> Design:
        return self._design

    @property
    def events(self) -> Events:
        return self._events

    def subset(self, query: str) -> "SpatialScene":
        """The scene with the rows that a pandas query selects, such as ``"sp == 'laetth'"``."""
        caller = sys._getframe(1)
        return self.with_events(
            self._events.matching(query, caller.f_globals | dict(caller.f_locals))
        )

    def with_events(self, events: Events) -> "SpatialScene":
        twin = copy(self)
        twin._events = events
        return twin

    def with_dummy_pool(self, n_events: int) -> "SpatialScene":
        twin = copy(self)
        twin._background = self._background.pooled(n_events)
        return twin

    def sample(
        self,
        n_dummies: int | None = None,
        *,
        method: str = "halton",
        thin: Any = False,
        bandwidth: float | None = None,
        corners: bool = False,
        random_state: int = 0,
    ) -> Sample:
        """Label the covariates at the events and at dummy points.

        Parameters
        ----------
        n_dummies : int, optional
            By default four for each event, and at least 2,000.
        method : {"halton", "sobol", "uniform", "pixels"}
            Scrambled quasi-random points, random points, or every valid cell's centre.
        thin : bool or layer
            Keep each dummy with probability 1 − intensity / its maximum. True uses a kernel
            estimate from the events. This makes even random events look separate from dummies,
            so judge a thinned fit by :func:`evaluate` alone.
        bandwidth : float, optional
            Of that kernel, in map units or, for lon/lat, metres. By default Scott's rule.
        corners : bool
            Add the window's corners as further dummies.
        """
        dummies = self._background.draw(
            self.n_events, n_dummies, method, random_state, corners=corners
        )
        sample = Sample.of(self._events.expanded(), dummies, self._design, self.crs)
        return sample.thinned(as_thinning(thin), bandwidth=bandwidth, random_state=random_state)

    def folds(self, cell_size: float | None = None, *, n_colors: int = 2) -> ChessboardSplit:
        """A chessboard anchored at the window's lower-left corner.

        By default the domain gets about 50 squares, or smaller ones where the events would fall
        mostly on one colour.
        """
        return scene_board(self.domain, self._events.expanded_xy, cell_size, n_colors)

    def fit(self, estimator: Any, sample: Sample | None = None) -> SceneFit:
        """Fit a copy of an estimator or Pipeline to a sample.

        Without one, SIR, SAVE, DR, NNIR and TSE get every valid pixel as their dummies (a large
        quasi-random sample on a huge raster), IndexModel gets twelve for each event (6,000 to
        20,000, or the default count if that is more), and
        the others get ``self.sample()``.
        """
        return fit_scene(
            self, estimator, self.default_sample(estimator) if sample is None else sample
        )

    def default_sample(self, estimator: Any) -> Sample:
        step = final_step(estimator)
        if getattr(step, "whitens_by_window", False):
            n_dummies, method = self._background.census()
            return self.sample(n_dummies, method=method)
        if getattr(step, "wants_more_dummies", False):
            return self.sample(self._background.generous_count(self.n_events))
        return self.sample()

    def _heading(self) -> str:
        events, dropped = self.n_events, len(self._events.dropped)
        return f"{events:,} events, {dropped:,} rows dropped; {self.covariates._heading()}"

    def _shown(self) -> pd.DataFrame:
        return self.covariates.describe()


def as_thinning(thin: Any) -> bool | Covariates:
    return bool(thin) if isinstance(thin, bool | np.bool_) else as_covariates(thin)
