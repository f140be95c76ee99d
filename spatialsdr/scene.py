"""A point pattern with its covariates and window."""

import sys
from typing import Any, overload

import geopandas as gpd
import pandas as pd
from shapely.geometry.base import BaseGeometry

from ._display import Displayed
from ._messages import noting
from .fit import SceneFit
from .io.covariates import as_covariates, as_thinning
from .io.points import read_points
from .io.standards import non_events
from .io.vectors import read_window
from .mark_fit import MarkFit
from .modelling.marks import require_pairing
from .modelling.recipe import Recipe
from .modelling.sample import Sample, Sampling
from .modelling.survey import Survey
from .spatial.assembly import assemble_domain
from .spatial.geometry.crs import as_crs
from .spatial.sampling.background import Background
from .spatial.sampling.events import locate_events, point_coordinates
from .spatial.sampling.repeats import one_in_each_cell


class SpatialScene(Survey, Displayed):
    """A point pattern, its covariate maps and its window. A scene never changes.

    Parameters
    ----------
    points : path, DataFrame, GeoDataFrame or (n, 2) array
        Whatever `read_points` takes.
    covariates : Covariates
        Or whatever `read_covariates` takes.
    window : path, shapely or geopandas object, or (xmin, ymin, xmax, ymax), optional
        Where events were looked for. By default a spatstat pattern's own window, and otherwise
        wherever every layer has a value.
    window_layer : str, optional
        The window's layer, in a file with several layers of polygons.
    all_rows : bool
        Also keep the rows that a Darwin Core or ForestGEO table marks as no event: absences,
        records at 0°, 0°, trees that are not alive, and further stems of a tree.
    count : str or None
        The column that says how many events a row stands for. By default a column named
        "count", if there is one.
    bias : layer, optional
        Relative sampling effort. Dummies follow it, so that the fit does not.
    target_group : points, optional
        Records gathered in the same way as the events, to serve as the dummies. Their counts
        are read as the events' are.
    buffer : float, optional
        Keep only the part of the window within this distance of a record, in map units or, for
        lon/lat, metres. For regional records on continental or global layers.
    snap : float, optional
        Move a record that is off the layers or the window to the nearest valid cell, if that is
        within this distance, in the units of `buffer`. ``points["snap_distance"]`` says how far.
    one_per_cell : bool
        Keep one record in each cell of the finest grid, and count it once. Each subset or group
        is thinned on its own, so species do not displace one another. This and `snap` apply to a
        target group too.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> scene = sdr.datasets.load_gorillas()
    >>> scene.subset("season == 'dry'").sample()
    <Sample: 275 events, 2,000 dummies, 26 columns>
    """

    def __init__(
        self,
        points: Any,
        covariates: Any,
        *,
        window: Any = None,
        window_layer: str | None = None,
        all_rows: bool = False,
        count: str | None = "auto",
        bias: Any = None,
        target_group: Any = None,
        buffer: float | None = None,
        snap: float | None = None,
        one_per_cell: bool = False,
    ) -> None:
        rows = read_points(points)
        if rows.empty:
            raise ValueError("A scene needs points; the table has no rows.")
        if window is None and window_layer is not None:
            raise ValueError(f"window_layer={window_layer!r} needs a file as window=.")
        with noting() as notes:
            if window is None and "window" in rows.attrs:
                window = gpd.GeoSeries.from_wkt([rows.attrs["window"]], crs=rows.crs)
            outline = None if window is None else read_window(window, layer=window_layer)
            domain = assemble_domain(
                as_covariates(covariates), outline, point_coordinates(rows), as_crs(rows.crs)
            )
            effort = None if bias is None else as_covariates(bias)
            events = locate_events(
                rows,
                domain,
                count=count,
                effort=Background(domain, effort).effort,
                marked={} if all_rows else non_events(rows),
                snap=snap,
            )
            if buffer is not None:
                domain = domain.near(events.xy, buffer)
            if one_per_cell:
                events = one_in_each_cell(events, domain.grid)
            records = None
            if target_group is not None:
                group, label = read_points(target_group), "target-group records"
                found = locate_events(
                    group,
                    domain,
                    count=count if count is None or count in group.columns else "auto",
                    marked={} if all_rows else non_events(group),
                    snap=snap,
                    label=label,
                )
                if one_per_cell:
                    found = one_in_each_cell(found, domain.grid, label)
                records = found.expanded()
        super().__init__(
            events, Background(domain, effort, records), [*rows.attrs.get("notes", ()), *notes]
        )

    @property
    def points(self) -> gpd.GeoDataFrame:
        """The rows kept, under their own index, in the scene's CRS."""
        return self._events.points.copy()

    @property
    def dropped(self) -> gpd.GeoDataFrame:
        """The other rows as they were given, each with a ``reason``."""
        return self._events.dropped.copy()

    @property
    def window(self) -> BaseGeometry:
        """The window's outline, in the scene's CRS."""
        return self.domain.window

    def subset(self, query: str) -> "SpatialScene":
        """The scene with the rows that a pandas query selects, such as ``"sp == 'laetth'"``."""
        caller = sys._getframe(1)
        return self.with_events(
            self._events.matching(query, caller.f_globals | dict(caller.f_locals))
        )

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
            By default four for each event, from 2,000 to 100,000.
        method : {"halton", "sobol", "uniform", "pixels"}
            Scrambled quasi-random points, random points, or every valid cell's centre.
        thin : bool or layer
            Keep each dummy with probability 1 − intensity / its maximum. True uses a kernel
            estimate from the events. This makes even random events look separate from dummies,
            so judge a thinned fit by `evaluate` alone.
        bandwidth : float, optional
            Of that kernel, in map units or, for lon/lat, metres. By default Scott's rule.
        corners : bool
            Add the window's corners as further dummies.
        """
        sampling = Sampling(n_dummies, method, as_thinning(thin), bandwidth, corners, random_state)
        return self.draw(sampling).thinned()

    @overload
    def fit(self, estimator: Any, sample: Sample | None = None) -> SceneFit: ...

    @overload
    def fit(self, estimator: Any, *, mark: str) -> MarkFit: ...

    def fit(
        self, estimator: Any, sample: Sample | None = None, *, mark: str | None = None
    ) -> SceneFit | MarkFit:
        """Fit a copy of an estimator or Pipeline to a sample.

        Without one, SIR, SAVE, DR, NNIR and TSE get every valid pixel as their dummies (a large
        quasi-random sample on a huge raster), IndexModel gets twelve for each event (6,000 to
        20,000, or the default count if that is more), and the others get ``self.sample()``.
        Every check of the fit repeats its dummies, thinning and seed.

        With `PSVM`, `mark` names a column of numbers to explain instead, such as the trees'
        diameters, and the result is a `MarkFit`.
        """
        require_pairing(estimator, mark)
        if mark is not None:
            if sample is not None:
                raise ValueError(f"mark={mark!r} is fitted without dummies, so it takes no sample.")
            return MarkFit(self, estimator, mark)
        if sample is None:
            return SceneFit(self, Recipe.default(estimator, self)).completed()
        if not isinstance(sample, Sample) or list(sample.X.columns) != self.design.columns:
            raise ValueError(f"sample must come from this scene's sample(); got {sample!r:.80}.")
        return SceneFit(self, Recipe(estimator, sample.sampling), sample).completed()

    def _heading(self) -> str:
        events, dropped = self.n_events, len(self._events.dropped)
        return f"{events:,} events, {dropped:,} rows dropped; {self.covariates._heading()}"

    def _shown(self) -> pd.DataFrame:
        return self.covariates.describe()
