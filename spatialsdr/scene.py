"""A point pattern with its covariates and window."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from ._display import Displayed
from ._messages import Note, listing, noting, require_length, tell
from .fit import SceneFit, completed
from .io.covariates import as_covariates, as_thinning
from .io.points import read_points
from .io.standards import non_events
from .io.tables.values import as_table, rows_with_values
from .io.vectors import read_window
from .model import Model
from .modelling.fit import Fit
from .modelling.recipe import Recipe
from .modelling.sample import Sample, Sampling
from .modelling.survey import Setting, Survey
from .reduction import KernelWPSVM
from .spatial.assembly import assemble_domain
from .spatial.domain import Domain
from .spatial.geometry.crs import as_crs
from .spatial.layers.covariates import Covariates
from .spatial.layers.missing import Nodata
from .spatial.sampling.background import Background, Listed, Searched
from .spatial.sampling.events import locate_events, point_coordinates
from .spatial.sampling.folds import ChessboardSplit
from .spatial.sampling.thinning import one_in_each_cell


class SpatialScene(Displayed):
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
    outcome : str, optional
        A column that says what happened at each place, such as "died" or "present". Rows with 1 or
        True are the events, and are compared with those that have 0 or False.
    bias : layer, optional
        Relative sampling effort. Dummies follow it, so that the fit does not.
    target_group : points, optional
        Records gathered in the same way as the events, to serve as the dummies. Their counts
        are read as the events' are.
    buffer : float, optional
        Keep only the part of the window within this distance of a record, in map units or, for
        lon/lat, metres. For regional records on continental or global layers. Each subset or
        group gets the buffer of its own records.
    snap : float, optional
        Move a record that is off the layers or the window to the nearest valid cell, if that is
        within this distance, in the units of `buffer`. ``points["snap_distance"]`` says how far.
    one_per_cell : bool
        Keep one record in each cell of the finest grid, and count it once. Each subset or group
        is thinned on its own, so species do not displace one another. This and `snap` apply to a
        target group too.
    clean : bool
        Deal with stray cells, rare classes and rounding between layers. False takes the layers as
        they are.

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
        outcome: str | None = None,
        bias: Any = None,
        target_group: Any = None,
        buffer: float | None = None,
        snap: float | None = None,
        one_per_cell: bool = False,
        clean: bool = True,
    ) -> None:
        rows = read_points(points)
        if rows.empty:
            raise ValueError("A scene needs points; the table has no rows.")
        if window is None and window_layer is not None:
            raise ValueError(f"window_layer={window_layer!r} needs a file as window=.")
        if bias is not None and target_group is not None:
            raise ValueError("Give a bias layer or a target group, not both.")
        if outcome is not None:
            _refuse_beside_outcome(bias=bias, target_group=target_group, one_per_cell=one_per_cell)
            # An absence has a count of 0.
            count = None if count == "auto" else count
        group = None if target_group is None else read_points(target_group)
        with noting() as notes:
            if window is None and "window" in rows.attrs:
                window = gpd.GeoSeries.from_wkt([rows.attrs["window"]], crs=rows.crs)
            outline = None if window is None else read_window(window, layer=window_layer)
            domain = assemble_domain(
                as_covariates(covariates), outline, point_coordinates(rows), as_crs(rows.crs)
            )
            if buffer is not None:
                _require_reach(buffer, domain)
            even = Searched(domain)
            searched = even if bias is None else Searched(domain, as_covariates(bias))
            marked = {} if all_rows else non_events(rows, has_outcome=outcome is not None)
            events = locate_events(
                rows, domain, count=count, effort=searched.effort, marked=marked, snap=snap
            )
            background: Background = searched
            if group is not None:
                label = "target-group records"
                found = locate_events(
                    group,
                    domain,
                    count=count if count is None or count in group.columns else "auto",
                    marked={} if all_rows else non_events(group),
                    snap=snap,
                    label=label,
                )
                if one_per_cell:
                    total, found = found.counts.sum(), one_in_each_cell(found, domain.grid)
                    if (left := len(found.xy)) < total:
                        tell(f"With one record a cell, the {total:,} {label} count as {left:,}.")
                background = Listed(found.expanded(), even.crs, even.class_names)
        read = [
            note for it in (rows, group) if it is not None for note in it.attrs.get("notes", ())
        ]
        told = (*_unshared(read), *notes)
        setting = Setting(
            even, background, told, buffer, snap, one_per_cell, clean, outcome=outcome
        )
        self._survey = Survey(events, setting)
        for note in self._survey.own_notes:
            tell(note)

    @classmethod
    def from_tables(
        cls,
        events: Any,
        background: Any = None,
        *,
        outcome: str | None = None,
        categorical: str | Iterable[str] = (),
        target_group: Any = None,
        layers: Iterable[str] | None = None,
        nodata: Nodata = None,
        clean: bool = True,
    ) -> Self:
        """A scene without maps, from tables of the layers' values: MaxEnt's "samples with data".

        With coordinates in every table it serves held-out scores, importance, intervals and
        curves. The shift test, effects and maps of the scene need a scene of maps.

        Parameters
        ----------
        events, background : DataFrame or path
            A row for each record, and for each point of an even sample of the study area.
            Rows that lack a value are dropped, with a warning.
        outcome : str, optional
            As in `SpatialScene`. The first table then holds all the sites, and is the only one.
        categorical : names
            Layers of class codes. Those that hold text need no mention.
        target_group : DataFrame or path, optional
            Records gathered in the same way as the events, to serve as the dummies.
        layers : names, optional
            By default the columns of `background`, but for coordinates, identifiers, and labels or
            flags that tell the tables apart.
        nodata, clean
            As in `read_covariates` and `SpatialScene`.
        """
        if outcome is not None:
            _refuse_beside_outcome(background=background, target_group=target_group)
        elif background is None:
            raise ValueError("Give a background, or name the column of absences as outcome=.")
        given = {"events": events, "background": background, "target_group": target_group}
        classed = [categorical] if isinstance(categorical, str) else list(categorical)
        with noting() as reading:
            tables = {
                name: as_table(it, name, nodata) for name, it in given.items() if it is not None
            }
        with noting() as notes:
            parts, classes, crs = rows_with_values(tables, layers, classed, nodata, outcome)
        rows, *others = parts.values()
        sources = [Listed(own.expanded(), crs, classes) for own in others or [rows]]
        told = (*_unshared(reading), *notes)
        survey = Survey(rows, Setting(sources[0], sources[-1], told, clean=clean, outcome=outcome))
        for note in survey.own_notes:
            tell(note)
        return cls._of(survey)

    @classmethod
    def _of(cls, survey: Survey) -> Self:
        scene = cls.__new__(cls)
        scene._survey = survey
        return scene

    @property
    def points(self) -> gpd.GeoDataFrame:
        """The rows kept, under their own index, in the scene's CRS."""
        return self._survey.kept.points.copy()

    @property
    def dropped(self) -> gpd.GeoDataFrame:
        """The other rows as they were given, each with a ``reason``."""
        return self._survey.kept.dropped.copy()

    @property
    def n_events(self) -> int:
        """The number of events: the rows kept that have any outcome, times their counts."""
        return self._survey.n_events

    @property
    def covariates(self) -> Covariates:
        """The layers; large files are cut to the window."""
        return self._survey.covariates

    @property
    def crs(self) -> CRS | None:
        """The CRS of the scene's coordinates and maps."""
        return self._survey.crs

    @property
    def window(self) -> BaseGeometry:
        """The window's outline, in the scene's CRS."""
        return self._survey.domain.window

    @property
    def notes(self) -> list[str]:
        """Whatever was dropped, changed or assumed about the data, a sentence or two each."""
        return self._survey.notes

    @property
    def caution(self) -> str | None:
        """A warning, if the records are from a small part of layers that were given no window."""
        return self._survey.caution

    def folds(self, cell_size: float | None = None, *, n_colors: int = 2) -> ChessboardSplit:
        """A chessboard anchored at the window's lower-left corner. The checks use four colours.

        By default the domain gets about 50 squares, or smaller ones where the events would fall
        mostly on one colour.
        """
        return self._survey.folds(cell_size, n_colors=n_colors)

    def subset(self, query: str) -> "SpatialScene":
        """The scene with the rows that a pandas query selects, such as ``"sp == 'laetth'"``."""
        caller = sys._getframe(1)
        rows = self._survey.rows.matching(query, caller.f_globals | dict(caller.f_locals))
        return self._of(self._survey.selected(rows))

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
        return self._survey.draw(sampling).thinned()

    def fit(
        self,
        estimator: Any,
        sample: Sample | None = None,
        *,
        mark: str | None = None,
        random_state: int | None = None,
    ) -> SceneFit:
        """Fit a copy of an estimator or Pipeline to a sample.

        Without one, SIR, SAVE, DR, NNIR and TSE get every valid pixel as their dummies (a large
        quasi-random sample on a huge raster), IndexModel gets twelve for each event (6,000 to
        8,000, or the default count if that is more), and the others get ``self.sample()``.
        Every check of the fit repeats its dummies, thinning and seed. `random_state` draws other
        dummies, and changes nothing else.

        With `PSVM`, `mark` names a column of numbers to explain instead, such as the trees'
        diameters, and the result is a `MarkFit`.
        """
        survey = self._survey.of_mark(mark)
        if sample is None:
            recipe = Recipe.default(estimator, survey)
        elif mark is not None:
            raise ValueError(f"mark={mark!r} is fitted without dummies, so it takes no sample.")
        else:
            recipe = Recipe(estimator, _own_sampling(sample, survey))
        if random_state is not None:
            recipe = replace(recipe, sampling=replace(recipe.sampling, seed=random_state))
        return completed(self, Fit(survey, recipe))

    def _heading(self) -> str:
        survey, names = self._survey, listing(self._survey.design.classes, 8)
        layers = survey.covariates._heading() if survey.has_maps else f"tables of {names}"
        among = f" among {survey.kept.counts.sum():,}" * (survey.response is not None)
        dropped = f"{len(survey.kept.dropped):,} rows dropped"
        return f"{self.n_events:,} events{among}, {dropped}; {layers}"

    def _shown(self) -> pd.DataFrame | None:
        return self.covariates.describe() if self._survey.has_maps else None


def fit_tables(
    events: Any,
    background: Any = None,
    estimator: Any = None,
    *,
    random_state: int = 0,
    **options: Any,
) -> Model:
    """The model of ``SpatialScene.from_tables(events, background, **options)``.

    The estimator is by default `KernelWPSVM`, which predicts best.

    Examples
    --------
    >>> background = pd.DataFrame({"rain": np.linspace(500, 2500, 400)})
    >>> model = fit_tables(background[background["rain"] > 2000], background)
    >>> (model.predict(pd.DataFrame({"rain": [800, 2300]}))["suitability"] > 0.5).tolist()
    [False, True]
    """
    estimator = KernelWPSVM(random_state=random_state) if estimator is None else estimator
    scene = SpatialScene.from_tables(events, background, **options)
    return completed(scene, Fit.default(scene._survey, estimator, seed=random_state)).model


def _unshared(notes: Iterable[str]) -> list[str]:
    """A reader's notes may quote the records, and so stay out of a saved model."""
    return [
        Note.of(note, shared="A note on how the records were read is left out.") for note in notes
    ]


def _refuse_beside_outcome(**options: Any) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise ValueError(
                f"An outcome's rows are compared with one another, so {name}= has no use."
            )


def _require_reach(buffer: float, domain: Domain) -> None:
    grid = domain.grid
    side, unit = (grid.resolution, "m") if domain.is_geographic else (grid.cell_area**0.5, "units")
    if require_length("buffer", buffer) < side / 2:
        raise ValueError(
            f"buffer must be at least half a cell, or the records are compared with their own "
            f"cells. It is in {'metres' if domain.is_geographic else 'map units'}, and the cells "
            f"are {side:,.6g} {unit} wide; got {buffer:,g}."
        )


def _own_sampling(sample: Any, survey: Survey) -> Sampling:
    """How the sample was drawn, if drawing it again from this scene gives the same rows."""
    if isinstance(sample, Sample):
        own = survey.draw(sample.sampling).thinned()
        if own.X.equals(sample.X) and np.array_equal(own.coordinates, sample.coordinates, True):
            return sample.sampling
    raise ValueError(f"sample must come unchanged from this scene's sample(); got {sample!r:.80}.")
