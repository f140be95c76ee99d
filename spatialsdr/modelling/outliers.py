"""Values so far from the rest of their layer that a few cells would decide every moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._messages import Note
from .._types import Array
from ..reduction.algebra.whitening import standardization
from ..spatial.sampling.events import Events, Places
from .design import Design

# A fence stands this many deviations beyond the outer 2%: 7.8 from the mean of a Gaussian layer.
_TAIL, _DEVIATIONS = 0.02, 6.0
# A value is a mistake if it lies beyond a fence by so many times the distance between the fences:
# the first after a gap, and the second at the end of an unbroken tail.
_MARGINS = 1, 30
# However small a class or a tail is, it is habitat if it holds this share and number of events.
_TELLING_SHARE, _TELLING_COUNT = 0.1, 8
_FEW_CELLS = 3
_SIDES = np.array([-1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Outliers:
    """Holds columns within (2, columns) `limits`.

    A value beyond `credible` is a mistake, and the other columns predict it: by its `mean`, and
    by a column of `stand_ins` if there are any.
    """

    limits: Array
    credible: Array
    mean: Array
    stand_ins: Array

    @classmethod
    def none(cls, n_columns: int) -> Self:
        endless = np.outer(_SIDES, np.full(n_columns, np.inf))
        return cls(endless, endless.copy(), np.zeros(n_columns), np.zeros((n_columns, 0)))

    @classmethod
    def of(cls, design: Design, extremes: "Extremes", events: Events) -> tuple[Self, list[str]]:
        step, notes = cls.none(len(design.columns)), list[str]()
        for layer, (name, columns) in enumerate(design.slices.items()):
            if design.classes[name] is None:
                held = step.limits[:, columns.start] = extremes.limits_for(layer, events)
                credible = held + extremes.margins[:, layer] * _SIDES
                step.credible[:, columns.start] = credible
                notes += extremes.notes(name, layer, held, credible)
        return step, notes

    def predicting(self, window: Array, numeric: Array) -> Self:
        """Held at a limit, a mistake would still stand far out against layers that follow it."""
        sound = ~self._is_wild(window).any(axis=1)
        X = window[sound if sound.sum() > 1 else slice(None)].clip(*self.limits)
        mean, inverse_scale, correlation = standardization(X[:, numeric])
        precision = np.linalg.inv(correlation + 1e-4 * np.eye(len(mean)))
        slopes = np.zeros((len(numeric), len(numeric)))
        standard = np.eye(len(mean)) - precision / np.diag(precision)
        slopes[np.ix_(numeric, numeric)] = (
            inverse_scale[:, None] * standard * X[:, numeric].std(axis=0, ddof=1)
        )
        return replace(self, mean=X.mean(axis=0), stand_ins=slopes[:, self._watched])

    def __call__(self, given: Array, within: Array | None = None) -> Array:
        """Held `within` a further lower and upper limit too, if those are given."""
        limits = self.limits if within is None else within.clip(*self.limits)
        if not np.isfinite(limits).any():
            return given
        X = given.clip(*limits)
        if (watched := self._watched).size and (rows := np.flatnonzero((given != X).any(1))).size:
            is_wild = self._is_wild(given[rows])
            guesses = self.mean[watched]
            if self.stand_ins.size:
                guesses = guesses + (X[rows] - self.mean) @ self.stand_ins
            cells = np.ix_(rows, watched)
            X[cells] = np.where(is_wild, guesses, X[cells]).clip(*limits[:, watched])
        return X

    @property
    def _watched(self) -> Array:
        return np.flatnonzero(np.isfinite(self.credible).any(axis=0))

    def _is_wild(self, X: Array) -> Array:
        values, (low, high) = X[:, self._watched], self.credible[:, self._watched]
        return (values < low) | (values > high)


@dataclass(frozen=True)
class Extremes:
    """What lies beyond each layer's fences. Arrays are (2, layers): below, then above.

    `limits` are the last values within the fences, and infinite where nothing lies beyond.
    `worst` are the furthest values, found at `xy`. Those `margins` past a limit are mistakes.
    """

    limits: Array
    margins: Array
    counts: Array
    worst: Array
    xy: Array

    @classmethod
    def of(cls, typical: Array, cells: Iterable[Places], *, whole: bool) -> Self:
        """From an even sample, and blocks of places that may be the `whole` map."""
        bars, signs = _fences(typical), _SIDES[:, None]
        # Signed so that on both sides the larger is the further out.
        outer, (inner, worst) = bars * signs, np.full((2, *bars.shape), -np.inf)
        counts, where = np.zeros(bars.shape, dtype=int), np.full((*bars.shape, 2), np.nan)
        widths, has_tail = np.ptp(bars, axis=0), np.full(bars.shape, not whole)
        for xy, values in (block for block in cells if block.values.size):
            ends = np.array([values.min(axis=1), values.max(axis=1)], dtype=float) * signs
            for at in zip(*np.nonzero(ends > outer), strict=True):
                signed = values[at[1]] * signs[at[0]]
                counts[at] += (signed > outer[at]).sum()
                past = signed - outer[at]
                has_tail[at] |= ((past > widths[at[1]] / 3) & (past <= widths[at[1]])).any()
                if ends[at] > worst[at]:
                    worst[at], where[at] = ends[at], xy[signed.argmax()]
                ends[at] = signed[signed <= outer[at]].max(initial=-np.inf)
            inner = np.maximum(inner, ends)
        within = np.where(np.isfinite(inner), inner, outer)
        limits = np.where(counts > 0, within, np.inf) if whole else outer
        return cls(
            limits * signs, widths * np.choose(has_tail, _MARGINS), counts, worst * signs, where
        )

    def limits_for(self, layer: int, events: Events) -> Array:
        """The limits, moved out where the tail is habitat."""
        limits, values, counts = self.limits[:, layer].copy(), events.values[layer], events.counts
        for side in np.flatnonzero(np.isfinite(limits)):
            sign, at = 2 * side - 1, (side, layer)
            beyond = counts @ (sign * values > sign * limits[side])
            if is_telling(beyond, counts.sum()) and not 0 < self.counts[at] <= _FEW_CELLS:
                own = _fences(np.repeat(values, counts)[None])[side, 0]
                limits[side] = own if sign * own < sign * self.worst[at] else sign * np.inf
        return limits

    def notes(self, name: str, layer: int, limits: Array, credible: Array) -> Iterator[str]:
        for side in np.flatnonzero(np.isfinite(limits) & (self.counts[:, layer] > 0)):
            (x, y), worst = self.xy[side, layer], self.worst[side, layer]
            beyond = ("below", "above")[side]
            place = "" if np.isnan(x) else f" at ({x:.8g}, {y:.8g})"
            fate = f"Values {beyond} {limits[side]:.6g} are held at that"
            if not credible[0] <= worst <= credible[1] and credible[side] != limits[side]:
                fate += (
                    f", and those {beyond} {credible[side]:.6g} are estimated from the other layers"
                )
            yield Note.of(
                f"{name!r} reaches {worst:.6g}{place}, far from its other values. {fate}.",
                shared=f"{name!r} has values far from its others. {fate}.",
            )


def is_telling(events: Array, total: int) -> Array:
    return events >= max(_TELLING_SHARE * total, _TELLING_COUNT)


def _fences(values: Array) -> Array:
    """The lower and upper fence, (2, layers), for (layers, n) values."""
    ends = np.array(
        [
            np.quantile(values, _TAIL, axis=1, method="lower"),
            np.quantile(values, 1 - _TAIL, axis=1, method="higher"),
        ]
    )
    spread = values.clip(ends[0, :, None], ends[1, :, None]).std(axis=1)
    # The second term keeps the rounding error of a constant layer inside.
    return ends + _SIDES[:, None] * (_DEVIATIONS * spread + 1e-6 * np.abs(ends))
