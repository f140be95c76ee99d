"""What was observed: the events, where they were looked for, and the layers there."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from .._messages import listing
from .._parallel import Remembering
from .._sizes import FEW_ROWS
from .._types import Array
from ..spatial.domain import Domain
from ..spatial.geometry.crs import middle_lengths
from ..spatial.geometry.grid import Span
from ..spatial.layers.covariates import Covariates
from ..spatial.plots import plot_spans
from ..spatial.sampling.background import Background, Listed, Searched
from ..spatial.sampling.events import Events, Places
from ..spatial.sampling.folds import FEW_EVENTS, ChessboardSplit, PlacesOut, scene_board, usual_side
from ..spatial.sampling.thinning import one_in_each_cell
from .cleaning import Cleaning
from .design import Design
from .outliers import Extremes
from .responses import mark_values, outcome_values
from .sample import DUMMY, EVENT, WINDOW, Sample, Sampling

# Records are regional if they span under the first share of a domain wider than the metres given,
# or under the second share of any domain.
_REGIONAL_SHARES, _LANDSCAPE = (0.1, 0.02), 100_000
_FEWEST_MARKS = 10


@dataclass(frozen=True)
class Setting:
    """What a scene shares with its subsets.

    The `window` is searched evenly. Dummies come from the `background`, which is the window
    itself, the window under a bias layer, or a target group. With an `outcome`, they are the
    rows that lack it.
    """

    window: Background
    background: Background
    notes: tuple[str, ...] = ()
    buffer: float | None = None
    snap: float | None = None
    one_per_cell: bool = False
    clean: bool = True
    mark: str | None = None
    outcome: str | None = None

    def near(self, xy: Array) -> tuple[Background, Background]:
        """The window and the background, within any buffer around these places."""
        window, background = self.window, self.background
        if self.buffer is None or not isinstance(window, Searched):
            return window, background
        near = Searched(window.domain.near(xy, self.buffer))
        if isinstance(background, Searched):
            return near, near if background is window else Searched(near.domain, background.bias)
        records = background.sample()
        if (is_near := near.domain.in_window(records.xy)).sum() < 2:
            raise ValueError(f"buffer={self.buffer:g} leaves none of the target group's records.")
        return near, Listed(records.take(is_near), near.crs, near.class_names)


class Survey(Remembering):
    """Some usable `rows` in a setting. It knows nothing of files or estimators.

    Of the rows, those `kept` are in use, and the `events` are those of them that have any outcome.
    """

    def __init__(self, rows: Events, setting: Setting, design: Design | None = None) -> None:
        self.rows, self.setting, self.mark = rows, setting, setting.mark
        self.window, self.background = setting.near(rows.xy)
        self.kept, self.own_notes = rows, list[str]()
        #: The name of the mark or the outcome.
        self.response = setting.outcome if self.mark is None else self.mark
        self.kind = "intensity" if self.response is None else "mark" if self.mark else "probability"
        if self.response is not None:
            self._keep_answered(self.response)
        if setting.one_per_cell:
            self._keep_one_per_cell()
        self.events = self.kept
        if self.kind == "probability":
            self._part_by_outcome()
        if design is None or setting.buffer is not None:
            listed = [self.background] if isinstance(self.background, Listed) else []
            places = chain.from_iterable(source.blocks() for source in (self.window, *listed))
            values = chain([rows.values], (block.values for block in places))
            design = Design.of(self.window.class_names, values)
        self.design = design

    def selected(self, rows: Events) -> "Survey":
        return Survey(rows, self.setting, self.design)

    def grouped(self, by: str, fewest: int) -> tuple[dict[Any, "Survey"], dict[Any, int]]:
        """A survey for each value of a column that has enough events; and the others' counts."""
        surveys, skipped = {}, {}
        for group, rows in self.rows.grouped(by).items():
            counts = [rows.counts.sum()]
            if self.response is not None:
                values = self._responses_of(rows)
                kinds = [np.isfinite(values)] if self.mark else [values == 1, values == 0]
                counts = [rows.counts @ kind for kind in kinds]
            least = max(fewest, _FEWEST_MARKS if self.mark else 2)
            own = self.selected(rows) if min(counts) >= least and pd.notna(group) else None
            if own is not None and own.n_events >= least:
                surveys[group] = own
            else:
                skipped[group] = own.n_events if own else int(counts[0])
        return surveys, skipped

    def of_mark(self, mark: str | None) -> "Survey":
        if mark is None:
            return self
        return Survey(self.rows, replace(self.setting, mark=mark, outcome=None), self.design)

    @property
    def n_events(self) -> int:
        return int(self.events.counts.sum())

    @cached_property
    def n_places(self) -> int:
        """How many distinct places the events are at."""
        return len(np.unique(self.events.xy @ [1, 1j]))

    @property
    def crs(self) -> CRS | None:
        return self.window.crs

    @property
    def has_maps(self) -> bool:
        return isinstance(self.window, Searched)

    @property
    def domain(self) -> Domain:
        if not isinstance(self.window, Searched):
            raise ValueError(
                "This needs maps of the layers, and the scene was made from tables of their "
                "values. Make it with SpatialScene(points, covariates)."
            )
        return self.window.domain

    @property
    def covariates(self) -> Covariates:
        return self.domain.covariates

    @property
    def plots(self) -> list[Span]:
        return self.window.once("plots", lambda: plot_spans(self.domain))

    @property
    def is_even(self) -> bool:
        """Whether all of the window was searched alike."""
        return self.background is self.window

    @property
    def has_records(self) -> bool:
        """Whether the dummies are records, and no sample of the window."""
        return not self.is_even and isinstance(self.background, Listed)

    @cached_property
    def responses(self) -> Array:
        """The mark, or the outcome, in each row that is kept."""
        return self._responses_of(self.kept)

    @cached_property
    def mean_response(self) -> float:
        """The mean of the mark, or the share of the rows that have the outcome."""
        return float(np.average(self.responses, weights=self.kept.counts))

    @property
    def notes(self) -> list[str]:
        layers = self.covariates.layers.values() if self.has_maps else ()
        of_layers = (note for layer in layers for note in layer.notes)
        notes = [*self.setting.notes, *self.own_notes, *of_layers, *self.cleaning_notes]
        return list(dict.fromkeys(notes))

    @property
    def caution(self) -> str | None:
        """A warning, if the records are from a small part of layers that were given no window."""
        if not self.has_maps or self.domain.has_window or not self.is_even or self.response:
            return None
        low, high = np.percentile(self.events.xy, [2, 98], axis=0)
        margin, xy, bounds = (high - low) / 4, self.typical.xy, self.domain.bounds
        share = ((xy >= low - margin) & (xy <= high + margin)).all(axis=1).mean()
        sides = np.subtract(bounds[2:], bounds[:2])
        is_wide = (sides * middle_lengths(bounds, self.crs)).max() > _LANDSCAPE
        if share >= _REGIONAL_SHARES[not is_wide]:
            return None
        return (
            f"The records span only about {max(share, 0.01):.0%} of the layers, and no window was "
            "given, so they are compared with places where perhaps nobody looked. Give the "
            "area searched as window=, or a distance around the records as buffer=."
        )

    @property
    def typical(self) -> Places:
        """A sample of the background."""
        return self.background.once("typical", self.background.sample)

    @property
    def reference(self) -> Background:
        """The places that say what is usual for a layer. Groups with an outcome share them."""
        return self.background if self.response is None else self.window

    @property
    def cleaning(self) -> Cleaning:
        return self._cleaning[0]

    @property
    def cleaning_notes(self) -> list[str]:
        return self._cleaning[1]

    def folds(self, cell_size: float | None = None, *, n_colors: int = 4) -> ChessboardSplit:
        key = "board", cell_size, n_colors
        return copy(
            self.once(key, lambda: scene_board(self.window, self.events.expanded_xy, *key[1:]))
        )

    def held_out(self, cell_size: float | None = None, n_colors: int = 4) -> ChessboardSplit:
        """What the checks hold out: the colours of the board or, of few events, their places."""
        board = self.folds(cell_size, n_colors=n_colors)
        if self.n_places > FEW_EVENTS:
            return board
        return PlacesOut(self.folds(cell_size or usual_side(self.window)), self.events.xy, self.crs)

    def encode(self, values: Array) -> Array:
        return self.cleaning(self.design.encode(values))

    def draw(self, sampling: Sampling, *, with_window: bool = False) -> Sample:
        """The events and their dummies, before any thinning; or the events and their marks."""
        parts = {EVENT: self.events.expanded()}
        if self.mark is None:
            count = sampling.n_dummies
            if count is None and sampling.method != "pixels":
                count = self.background.count_for(self.n_events, sampling.appetite)
            options = count, sampling.method, sampling.seed
            parts[DUMMY] = self.background.draw(*options, corners=sampling.corners)
        if with_window and self.has_records and self.response is None:
            parts[WINDOW] = self.window.draw(FEW_ROWS if self.has_maps else None)
        roles = np.repeat(list(parts), [len(part.xy) for part in parts.values()])
        X = self.encode(np.hstack([part.values for part in parts.values()], dtype=float))
        y = (
            (roles == EVENT) * 1
            if self.mark is None
            else np.repeat(self.responses, self.kept.counts)
        )
        xy = np.vstack([part.xy for part in parts.values()])
        return Sample(self.design.named(X), y, xy, self.crs, sampling=sampling, roles=roles)

    @cached_property
    def _cleaning(self) -> tuple[Cleaning, list[str]]:
        typical, window = self.reference.once("typical", self.reference.sample), self.window
        # For a mark or an outcome, it is among the rows that a class is rare or a layer constant.
        rows = typical if self.response is None else self.kept.expanded()
        if not self.setting.clean:
            return Cleaning.none(self.design, rows.values), []

        def of(*more: Places) -> Extremes:
            cells = chain(window.blocks(), more) if window.is_small else [typical]
            return Extremes.of(typical.values, cells, whole=window.is_small)

        if self.has_maps:
            extremes = self.reference.once("extremes", of)
        else:
            extremes = of(typical, self.events.expanded())
        where = "in the window" if self.response is None else "at the points"
        return Cleaning.of(self.design, extremes, rows.values, self.events, where)

    def _responses_of(self, rows: Events) -> Array:
        return (mark_values if self.mark else outcome_values)(rows.points, str(self.response))

    def _keep_answered(self, name: str) -> None:
        lacks = ~np.isfinite(self._responses_of(self.kept))
        if self.mark and (count := (~lacks).sum()) < _FEWEST_MARKS:
            raise ValueError(f"{name!r} needs at least {_FEWEST_MARKS} values; got {count}.")
        if lacks.any():
            strays = () if self.mark else self.kept.points[name][lacks].dropna().unique()
            self.kept = self.kept.without(lacks, f"no value in {name}")
            self.own_notes.append(
                f"Left out {lacks.sum():,} of {len(lacks):,} rows that have no "
                + (f"finite {name!r}." if self.mark else f"1 or 0 in {name!r}.")
                + (f" Some hold {listing(strays)}." if len(strays) else "")
            )

    def _part_by_outcome(self) -> None:
        is_event, kept = self.responses == 1, self.kept
        counts = kept.counts @ is_event, kept.counts @ ~is_event
        if min(counts) < 2:
            raise ValueError(
                f"An outcome needs at least 2 rows of each kind; {self.response!r} is true in "
                f"{counts[0]:,} and false in {counts[1]:,}."
            )
        self.events = kept.take(np.flatnonzero(is_event))
        others = Places(kept.xy, kept.values).take(
            np.repeat(range(len(is_event)), kept.counts * ~is_event)
        )
        self.background = Listed(others, self.crs, self.window.class_names)

    def _keep_one_per_cell(self) -> None:
        total, self.kept = self.kept.counts.sum(), one_in_each_cell(self.kept, self.domain.grid)
        if (left := self.kept.counts.sum()) < total:
            self.own_notes.append(
                f"With one record a cell, the {total:,} records count as {left:,}. See "
                "scene.dropped. Each subset or group is thinned on its own, from all its rows."
            )


def survey_of(source: Any) -> Survey:
    """The survey behind a scene, a fit or an analysis."""
    if not isinstance(survey := getattr(source, "_survey", source), Survey):
        raise TypeError(
            f"This needs a SpatialScene, a fit or an analysis; got {type(source).__name__}."
        )
    return survey
