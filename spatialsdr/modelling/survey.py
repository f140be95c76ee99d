"""What was observed: the events, where they were looked for, and the layers there."""

from collections.abc import Callable, Hashable
from copy import copy
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from pyproj import CRS

from .._types import Array
from ..spatial.domain import Domain
from ..spatial.geometry.crs import middle_lengths
from ..spatial.layers.covariates import Covariates
from ..spatial.sampling.background import Background
from ..spatial.sampling.events import Events
from ..spatial.sampling.folds import ChessboardSplit, scene_board
from .cleaning import Cleaning
from .design import Design
from .extremes import Extremes
from .sample import Sample, Sampling

Result = TypeVar("Result")


# Records are regional if they span under the first share of a domain wider than the metres given,
# or under the second share of any domain.
_REGIONAL_SHARES, _LANDSCAPE = (0.1, 0.02), 100_000


class Survey:
    """Events, background, design and notes. It knows nothing of files or estimators."""

    def __init__(self, events: Events, background: Background, notes: list[str]) -> None:
        self._events, self._background, self._notes = events, background, notes
        cells = (values for _, values in background.domain.pixels())
        self._design = Design.of(self.covariates.class_names, chain([events.values], cells))
        self._of_layers: dict[Hashable, Any] = {}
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
        return list(dict.fromkeys([*self._notes, *of_layers, *self.cleaning.notes]))

    @property
    def caution(self) -> str | None:
        """A warning, if the records are from a small part of layers that were given no window."""
        domain = self.domain
        if domain.has_window or not self._background.is_uniform:
            return None
        low, high = np.percentile(self._events.xy, [2, 98], axis=0)
        margin, xy = (high - low) / 4, self._typical[0]
        share = ((xy >= low - margin) & (xy <= high + margin)).all(axis=1).mean()
        sides = np.subtract(domain.bounds[2:], domain.bounds[:2])
        is_wide = (sides * middle_lengths(domain.bounds, self.crs)).max() > _LANDSCAPE
        if share >= _REGIONAL_SHARES[not is_wide]:
            return None
        return (
            f"The records span only about {max(share, 0.01):.0%} of the layers, and no window was "
            "given, so they are compared with places where perhaps nobody looked. Give the "
            "area searched as window=, or a distance around the records as buffer=."
        )

    @property
    def typical(self) -> Array:
        # The (layers, n) values at an even sample of the background.
        return self._typical[1]

    @property
    def cleaning(self) -> Cleaning:
        events = self._events
        return self.once(
            "cleaning",
            lambda: Cleaning.of(
                self._design, self._extremes, self.typical, events.values, events.counts
            ),
        )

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

    def encode(self, values: Array) -> pd.DataFrame:
        return self.cleaning(self._design.encode(values))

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
        X = self.encode(np.hstack([values, dummy_values], dtype=float))
        y = np.repeat([1, 0], [len(xy), len(dummy_xy)])
        return Sample(X, y, np.vstack([xy, dummy_xy]), self.crs, sampling=sampling)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """A result that depends on the survey alone, shared by every check that asks for it."""
        return _once(self._results, key, work)

    def once_for_layers(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """A result that does not depend on the events, so that subsets share it too."""
        return _once(self._of_layers, key, work)

    @property
    def _typical(self) -> tuple[Array, Array]:
        return self.once_for_layers("typical", lambda: self._background.draw(0, None, "halton", 0))

    @property
    def _extremes(self) -> Extremes:
        whole = self._background.has_few_pixels
        cells = self.domain.pixels() if whole else [self._typical]
        return self.once_for_layers(
            "extremes", lambda: Extremes.of(self.typical, cells, whole=whole)
        )


def _once(results: dict[Hashable, Any], key: Hashable, work: Callable[[], Result]) -> Result:
    if key not in results:
        results[key] = work()
    return results[key]


def require_scene(scene: Any) -> None:
    if not isinstance(scene, Survey):
        raise TypeError(
            f"This needs a SpatialScene, such as fit.scene; got {type(scene).__name__}."
        )
