"""All that is needed to predict, and nothing of the scene that it was learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._types import Array
from ..reduction.algebra.rows import map_rows
from ..reduction.predictors import Predictors
from .cleaning import Cleaning
from .design import Design
from .gradients import Gradients
from .intensity import Surface
from .searched import SearchedRange

# What each kind of surface can map, beside its predictors and extrapolation.
_MAPS = {
    "intensity": ("intensity", "suitability"),
    "probability": ("probability",),
    "mark": ("expected",),
}
#: The kinds of map that need a model's refits.
OF_REFITS = {"uncertainty", "members", "verdicts"}
#: The share of records that a threshold leaves out, unless another is asked for.
OMISSION = 0.1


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
        if "uncertainty" in kinds and not self.surface.has_refits:
            raise ValueError(
                "This model holds no refits: its events are at fewer than five places, or it was "
                "saved by spatialsdr 0.2.0."
            )
        several = {
            "predictors": self.gradients.names,
            "expected": [self.surface.name],
            "uncertainty": ["lower", "upper", "agreement"][: 2 + (self.surface.kind != "mark")],
            "novelty": ["similarity", "limiting"],
        }
        return [name for kind in kinds for name in several.get(kind, [kind])]

    def outputs(self, kinds: Sequence[str], X: Array, **options: Any) -> Array:
        """Several kinds of map for rows of the design's columns; they share their work."""
        core = self if OF_REFITS & {*kinds} else self._alone

        def of_block(block: Array) -> Array:
            rows = _Rows(core, block, **options)
            return np.column_stack([getattr(rows, kind) for kind in kinds])

        return map_rows(of_block, X)

    def values(self, X: Array) -> Array:
        """The log intensity, the log odds or the mark."""
        return self.outputs(["values"], X)[:, 0]

    def threshold(self, omission: float | str) -> float:
        return float(self.surface.scaled(self.cuts(omission)[0]))

    def cuts(self, omission: float | str) -> Array:
        """The threshold of the fit and of each refit, on the scale of their values."""
        responses, kind = self.surface.responses, self.surface.kind
        if kind == "mark":
            raise ValueError(f"A model of {self._subject} has no threshold.")
        if not isinstance(omission, str):
            return np.array([response.threshold(omission) for response in responses])
        if omission.lower() != "tss" or kind != "probability":
            raise ValueError(
                f"omission must be a share, or 'tss' where there are absences; got {omission!r}."
            )
        # Sensitivity and specificity sum to most where the chance is that of all the rows.
        return np.array([response.typical for response in responses])

    @cached_property
    def _alone(self) -> "Core":
        surface, first = self.surface, self.surface.responses[0]
        predictors = surface.predictors.first(first.link.width)
        return replace(self, surface=replace(surface, predictors=predictors, responses=[first]))

    @property
    def _subject(self) -> str:
        surface = self.surface
        return "where events are" if surface.kind == "intensity" else repr(surface.name)


@dataclass
class _Rows:
    """Each kind of map on some rows."""

    core: Core
    X: Array
    density_factor: float = 1.0
    #: For the fit and each refit, the least value that counts as suitable.
    cuts: Array | None = None

    @cached_property
    def predictors(self) -> Array:
        predictors = self.core.gradients.predictors
        # A weighted sum means the same beyond the range, but a kernel fades to its mean.
        if predictors.is_linear:
            return predictors(self.core.cleaning(self.X))
        return self._of_kernel_or_columns(predictors)

    @cached_property
    def values(self) -> Array:
        return self.core.surface.lowered(self.members[:, :1], self._doubt)[:, 0]

    @cached_property
    def members(self) -> Array:
        """The values of the fit and of each refit, with no ceiling."""
        surface = self.core.surface
        return surface.values(self._of_kernel_or_columns(surface.predictors), self._aside)

    @property
    def verdicts(self) -> Array:
        """A bit for the fit and then each refit, set where it calls the row suitable."""
        return self._is_suitable @ 2.0 ** np.arange(self._is_suitable.shape[1])

    @property
    def suitable(self) -> Array:
        return 1.0 * self._is_suitable[:, 0]

    @property
    def intensity(self) -> Array:
        return np.exp(self.values) * self.density_factor

    @property
    def suitability(self) -> Array:
        return self.core.surface.scaled(self.values)

    probability = expected = suitability

    @property
    def uncertainty(self) -> Array:
        surface = self.core.surface
        half = surface.band(self.members)
        poverty = (1 + surface.responses[0].typical - self.values).clip(0)
        low = self.values - half - surface.stretch * poverty
        # What is doubted may yet be habitat.
        ends = [surface.scaled(it) for it in (low, self.members[:, 0] + half)]
        if surface.kind != "mark":
            ends.append(self._is_suitable[:, 1:].mean(axis=1))
        return np.column_stack(ends)

    @property
    def novelty(self) -> Array:
        similarities = self.core.searched.similarities(self.core.design, self.X)
        return np.column_stack([similarities.min(axis=1), 1 + similarities.argmin(axis=1)])

    @property
    def extrapolation(self) -> Array:
        return self.core.searched.beyond(self.core.design, self.X).sum(axis=1)

    def _of_kernel_or_columns(self, predictors: Predictors) -> Array:
        """Predictors on one kernel are worked out together, since that is nearly all the cost."""
        own, mapping = self.core.gradients.predictors, self.core.surface.predictors
        if not (own.kernel and mapping.kernel and own.kernel.landmarks is mapping.kernel.landmarks):
            return predictors(self._held)
        return self._both[:, : own.count] if predictors is own else self._both[:, own.count :]

    @cached_property
    def _both(self) -> Array:
        return self.core.gradients.predictors.beside([self.core.surface.predictors])(self._held)

    @cached_property
    def _doubt(self) -> Array:
        core, ceiling = self.core, self.core.surface.ceiling
        if ceiling is None or not core.clamps:
            return np.zeros(len(self.X))
        return ceiling.doubt(core.searched.distances(core.design, self.X), self._held)

    @cached_property
    def _is_suitable(self) -> Array:
        cuts = self.core.cuts(OMISSION) if self.cuts is None else self.cuts
        cuts = cuts[: len(self.core.surface.responses)]
        return self.core.surface.lowered(self.members, self._doubt) >= cuts

    @cached_property
    def _held(self) -> Array:
        return self.core.cleaning(self.X, self.core.searched.limits if self.core.clamps else None)

    @property
    def _aside(self) -> Array | None:
        return self.core.cleaning.set_aside(self.X) if self.core.surface.offsets.any() else None
