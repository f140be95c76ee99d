"""What was observed: the events, where they were looked for, and the layers there."""

from collections.abc import Callable, Hashable
from copy import copy
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from pyproj import CRS

from ..spatial.domain import Domain
from ..spatial.layers.covariates import Covariates
from ..spatial.sampling.background import Background
from ..spatial.sampling.events import Events
from ..spatial.sampling.folds import ChessboardSplit, scene_board
from .design import Design
from .sample import Sample, Sampling

Result = TypeVar("Result")


class Survey:
    """Events, background, design and notes. It knows nothing of files or estimators."""

    def __init__(self, events: Events, background: Background, notes: list[str]) -> None:
        self._events, self._background, self._notes = events, background, notes
        cells = (values for _, values in background.domain.pixels())
        self._design = Design.of(self.covariates.class_names, chain([events.values], cells))
        self._results: dict[Hashable, Any] = {}

    @property
    def n_events(self) -> int:
        """The number of events: the rows kept, times their counts."""
        return int(self._events.counts.sum())

    @property
    def covariates(self) -> Covariates:
        """The layers; large files are cut to the window."""
        return self.domain.covariates

    @property
    def crs(self) -> CRS | None:
        """The CRS of the scene's coordinates and maps."""
        return self.domain.crs

    @property
    def notes(self) -> list[str]:
        """Whatever was dropped, changed or assumed about the data, a sentence or two each."""
        of_layers = (note for layer in self.covariates.layers.values() for note in layer.notes)
        return list(dict.fromkeys([*self._notes, *of_layers]))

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

    def folds(self, cell_size: float | None = None, *, n_colors: int = 2) -> ChessboardSplit:
        """A chessboard anchored at the window's lower-left corner.

        By default the domain gets about 50 squares, or smaller ones where the events would fall
        mostly on one colour.
        """
        return scene_board(self.domain, self._events.expanded_xy, cell_size, n_colors)

    def with_events(self, events: Events) -> Self:
        twin = copy(self)
        twin._events, twin._results = events, {}
        return twin

    def draw(self, sampling: Sampling) -> Sample:
        """The events and their dummies, before any thinning."""
        dummy_xy, dummy_values = self._background.draw(
            self.n_events,
            sampling.n_dummies,
            sampling.method,
            sampling.seed,
            corners=sampling.corners,
        )
        xy, values = self._events.expanded()
        X = self._design.encode(np.hstack([values, dummy_values], dtype=float))
        y = np.repeat([1, 0], [len(xy), len(dummy_xy)])
        return Sample(X, y, np.vstack([xy, dummy_xy]), self.crs, sampling=sampling)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """A result that depends on the survey alone, shared by every check that asks for it."""
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]
