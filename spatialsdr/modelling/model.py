"""All that is needed to predict, and nothing of the scene that it was learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._sizes import FITTED_ROWS
from .._types import Array
from .cleaning import Cleaning
from .design import Design
from .gradients import Gradients
from .intensity import Surface
from .searched import SearchedRange

# What each kind of surface can map, beside its predictors and extrapolation.
_MAPS = {"intensity": ("intensity", "suitability"), "mark": ("expected",)}


@dataclass(frozen=True, eq=False)
class Core:
    """A model is its `gradients`, which are read, and its `surface`, which maps."""

    cleaning: Cleaning
    searched: SearchedRange
    gradients: Gradients
    surface: Surface
    notes: list[str]
    clamps: bool = True
    #: Whether it came from a file of format 1, whose arrays hold values of single events.
    is_migrated: bool = False

    @property
    def design(self) -> Design:
        return self.cleaning.design

    @property
    def maps(self) -> tuple[str, ...]:
        return _MAPS[self.surface.kind]

    @property
    def heading(self) -> str:
        own, mapper = self.gradients.method, self.surface.method
        maps = "" if own == mapper else f"; {mapper} maps the {self.surface.name}"
        return f"{own} gives {', '.join(self.gradients.names)}{maps}"

    def names_of(self, kinds: Sequence[str]) -> list[str]:
        """The columns that `outputs` gives."""
        for kind in kinds:
            if kind not in self.maps and any(kind in maps for maps in _MAPS.values()):
                raise ValueError(
                    f"A model of {self._subject} has no {kind}; it maps {' and '.join(self.maps)}."
                )
        several = {"predictors": self.gradients.names, "expected": [self.surface.name]}
        return [name for kind in kinds for name in several.get(kind, [kind])]

    def outputs(self, kinds: Sequence[str], X: Array, density_factor: float = 1.0) -> Array:
        """Several kinds of map for rows of the design's columns; they share their work."""
        # Cleaning copies its rows several times.
        starts = range(0, max(len(X), 1), FITTED_ROWS)
        parts = (_Rows(self, X[at : at + FITTED_ROWS], density_factor) for at in starts)
        results = [np.column_stack([getattr(part, kind) for kind in kinds]) for part in parts]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def values(self, X: Array) -> Array:
        """The log intensity, or the mark."""
        return self.outputs(["values"], X)[:, 0]

    def threshold(self, omission: float) -> float:
        self.names_of(["suitability"])
        response = self.surface.responses[0]
        return float(response.suitability(response.threshold(omission)))

    @property
    def _subject(self) -> str:
        surface = self.surface
        return "where events are" if surface.kind == "intensity" else repr(surface.name)


@dataclass
class _Rows:
    """Each kind of map on some rows."""

    core: Core
    X: Array
    density_factor: float

    @cached_property
    def predictors(self) -> Array:
        predictors = self.core.gradients.predictors
        # A weighted sum means the same beyond the range, but a kernel fades to its mean.
        return predictors(self.core.cleaning(self.X) if predictors.is_linear else self._held)

    @cached_property
    def values(self) -> Array:
        surface, own = self.core.surface, self.core.gradients.predictors.kernel
        width, kernel = surface.responses[0].link.width, surface.predictors.kernel
        if own and kernel and own.landmarks is kernel.landmarks:
            return surface.values(self.predictors[:, :width], self._aside)[:, 0]
        return surface.values(surface.predictors.first(width)(self._held), self._aside)[:, 0]

    @cached_property
    def members(self) -> Array:
        """The values of the fit, and of each refit."""
        return self.core.surface.values(self.core.surface.predictors(self._held), self._aside)

    @property
    def intensity(self) -> Array:
        return np.exp(self.values) * self.density_factor

    @property
    def suitability(self) -> Array:
        return self.core.surface.responses[0].suitability(self.values)

    @property
    def expected(self) -> Array:
        return self.values

    @property
    def extrapolation(self) -> Array:
        return self.core.searched.beyond(self.core.design, self.X).sum(axis=1)

    @cached_property
    def _held(self) -> Array:
        return self.core.cleaning(self.X, self.core.searched.limits if self.core.clamps else None)

    @property
    def _aside(self) -> Array | None:
        return self.core.cleaning.set_aside(self.X) if self.core.surface.offsets.any() else None
