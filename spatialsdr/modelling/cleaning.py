"""The one step that keeps a rare class, a stray cell or rounding error from writing the result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._messages import listing
from .._types import Array
from ..reduction.algebra.whitening import redundant_columns, standardization
from .collinearity import slight_combinations
from .design import Design
from .extremes import Extremes, fences

# A class is rare if it would hold few events by chance, within these shares of the window.
_FEW_EVENTS, _RARE_SHARES = 20, (0.005, 0.02)
_MOST_POOLED = 0.2
# However small a class or a tail is, it is habitat if it holds this share and number of events.
_TELLING_SHARE, _TELLING_COUNT = 0.1, 8
_FEW_CELLS = 3
_SIDES = np.array([-1.0, 1.0])
# With more layers than this, collinearity is expected and screening deals with it.
_MOST_COMPARED = 200


@dataclass(frozen=True, eq=False)
class Cleaning:
    """Turns a design's columns into those that estimators see; on ordinary layers, the same.

    Columns are held within `limits`, which empties those of rare classes. A row left without a
    class, or of one never seen, gets the other classes' `shares`, and so has no effect. A value
    beyond `credible` is a mistake, and the other columns predict it, by a column of `stand_ins`.
    Last, ``(X - mean) @ slight @ restored`` is taken away.
    """

    design: Design
    limits: Array
    credible: Array
    shares: Array
    mean: Array
    stand_ins: Array
    slight: Array
    restored: Array
    notes: list[str]

    @classmethod
    def of(
        cls, design: Design, extremes: Extremes, window: Array, events: Array, counts: Array
    ) -> "Cleaning":
        """From (layers, n) values in an even sample of the window, and at the events."""
        rows, at_events = design.encode(window), design.encode(events)
        size, mean = rows.shape[1], rows.to_numpy().mean(axis=0)
        credible = np.outer(_SIDES, np.full(size, np.inf))
        limits, shares = credible.copy(), np.zeros(size)
        notes, own = list[str](), counts @ at_events.to_numpy()
        for layer, (name, columns) in enumerate(design.slices.items()):
            if design.classes[name] is None:
                held = limits[:, columns.start] = _limits(extremes, layer, events[layer], counts)
                credible[:, columns.start] = held + extremes.margins[:, layer] * _SIDES
                notes += _clamped(name, extremes, layer, held, credible[:, columns.start])
                continue
            rare = _rare(mean[columns], own[columns], counts.sum())
            limits[1, columns] = np.where(rare, 0, np.inf)
            common = (mean[columns] + 1e-12) * ~rare
            shares[columns] = common / common.sum()
        is_pooled = (limits[1] == 0) & ~rows.columns.isin(design.numeric)
        if is_pooled.any():
            notes.append(
                f"Too rare to shape a predictor, so pooled with the other classes: "
                f"{listing(rows.columns[is_pooled])}. They still count in the intensity."
            )
        none = np.zeros((size, 0))
        steps = cls(design, limits, credible, shares, mean, none, none, none.T, notes)
        if not 0 < len(design.numeric) <= _MOST_COMPARED:
            return replace(steps, mean=np.median(rows, axis=0))
        steps = steps._with_stand_ins(rows)
        return steps._without_rounding(steps(rows), steps(at_events), counts)

    def __call__(self, table: pd.DataFrame, within: Array | None = None) -> pd.DataFrame:
        """The cleaned table, held `within` a further lower and upper limit if those are given."""
        limits = self.limits if within is None else within.clip(*self.limits)
        only_holds = not (self.slight.size or self.shares.any())
        if only_holds and not np.isfinite(limits).any():
            return table
        given = table.to_numpy(dtype=float)
        if only_holds and ((given >= limits[0]) & (given <= limits[1])).all():
            return table
        X = given.clip(*limits)
        if (watched := self._watched).size:
            is_wild = self._is_wild(given)
            rows = np.flatnonzero(is_wild.any(axis=1))
            guesses = self.mean[watched]
            if self.stand_ins.size:
                guesses = guesses + (X[rows] - self.mean) @ self.stand_ins
            cells = np.ix_(rows, watched)
            X[cells] = np.where(is_wild[rows], guesses, X[cells]).clip(*limits[:, watched])
        for columns in self._class_columns:
            classless = X[:, columns].sum(axis=1) == 0
            X[classless, columns] = self.shares[columns]
        if self.slight.size:
            X -= (X - self.mean) @ self.slight @ self.restored
        return pd.DataFrame(X, table.index, table.columns, copy=False)

    def set_aside(self, table: pd.DataFrame) -> Array:
        """Which cells of the table are of a rare class, or beyond their column's limits."""
        X = table.to_numpy()
        return (self.limits[0] > X) | (self.limits[1] < X)

    def basis_before(self, basis: Array) -> Array:
        """The weights on a design's columns, given those on the cleaned ones."""
        basis = basis - self.slight @ (self.restored @ basis)
        for columns in self._class_columns:
            basis[columns][self.limits[1, columns] == 0] = self.shares[columns] @ basis[columns]
        return basis

    @property
    def _class_columns(self) -> Iterator[slice]:
        slices = self.design.slices
        return (slices[name] for name in self.design.categorical)

    @property
    def _watched(self) -> Array:
        return np.flatnonzero(np.isfinite(self.credible).any(axis=0))

    def _is_wild(self, X: Array) -> Array:
        values, (low, high) = X[:, self._watched], self.credible[:, self._watched]
        return (values < low) | (values > high)

    def _with_stand_ins(self, window: pd.DataFrame) -> "Cleaning":
        """Held at a limit, a mistake would still stand far out against layers that follow it."""
        given, numeric = window.to_numpy(), window.columns.isin(self.design.numeric)
        sound = ~self._is_wild(given).any(axis=1)
        X = given[sound if sound.sum() > 1 else slice(None)].clip(*self.limits)
        mean, inverse_scale, correlation = standardization(X[:, numeric])
        precision = np.linalg.inv(correlation + 1e-4 * np.eye(len(mean)))
        slopes = np.zeros((len(numeric), len(numeric)))
        standard = np.eye(len(mean)) - precision / np.diag(precision)
        slopes[np.ix_(numeric, numeric)] = (
            inverse_scale[:, None] * standard * X[:, numeric].std(axis=0, ddof=1)
        )
        return replace(self, mean=X.mean(axis=0), stand_ins=slopes[:, self._watched])

    def _without_rounding(
        self, window: pd.DataFrame, events: pd.DataFrame, counts: Array
    ) -> "Cleaning":
        names, numeric = np.array(self.design.numeric), window.columns.isin(self.design.numeric)
        X = window.to_numpy()[:, numeric]
        at_events = np.repeat(events.to_numpy()[:, numeric], counts, axis=0)
        found, back = slight_combinations(X, at_events)
        slight, restored = np.zeros((2, len(numeric), len(back)))
        slight[numeric], restored[numeric] = found, back.T
        notes = [*self.notes, *_doubts(names, np.vstack([X, events.to_numpy()[:, numeric]]))]
        if len(back):
            involved = np.einsum("jr,rj->j", found, back) > 0.01
            notes.append(
                f"{listing(names[involved])} nearly repeat one another. What little they differ "
                "by is taken for rounding and left out, so they share their loadings."
            )
        return replace(self, slight=slight, restored=restored.T, notes=notes)


def _is_telling(events: Array, total: int) -> Array:
    return events >= max(_TELLING_SHARE * total, _TELLING_COUNT)


def _rare(shares: Array, events: Array, total: int) -> Array:
    small = shares < np.clip(_FEW_EVENTS / total, *_RARE_SHARES)
    # A layer of many small classes keeps most of them.
    among_smallest = (shares <= shares[:, None]) @ shares <= _MOST_POOLED
    return small & among_smallest & ~_is_telling(events, total)


def _limits(extremes: Extremes, layer: int, events: Array, counts: Array) -> Array:
    limits = extremes.limits[:, layer].copy()
    for side in np.flatnonzero(np.isfinite(limits)):
        sign, at = 2 * side - 1, (side, layer)
        beyond = counts @ (sign * events > sign * limits[side])
        if _is_telling(beyond, counts.sum()) and not 0 < extremes.counts[at] <= _FEW_CELLS:
            own = fences(np.repeat(events, counts)[None])[side, 0]
            limits[side] = own if sign * own < sign * extremes.worst[at] else sign * np.inf
    return limits


def _clamped(
    name: str, extremes: Extremes, layer: int, limits: Array, credible: Array
) -> Iterator[str]:
    for side in np.flatnonzero(np.isfinite(limits) & (extremes.counts[:, layer] > 0)):
        (x, y), worst = extremes.xy[side, layer], extremes.worst[side, layer]
        beyond, place = ("below", "above")[side], "" if np.isnan(x) else f" at ({x:.8g}, {y:.8g})"
        fate = f"Values {beyond} {limits[side]:.6g} are held at that"
        if not credible[0] <= worst <= credible[1] and credible[side] != limits[side]:
            fate += f", and those {beyond} {credible[side]:.6g} are estimated from the other layers"
        yield f"{name!r} reaches {worst:.6g}{place}, far from its other values. {fate}."


def _doubts(names: Array, rows: Array) -> Iterator[str]:
    """Layers that a fit copes with, but that the user should know about."""
    constant, collinear = redundant_columns(rows)
    if constant.any():
        yield f"Constant in the window, so left out: {listing(names[constant])}."
    if collinear.any():
        yield (
            f"{listing(names[collinear])} are exact combinations of one another. "
            "The fit allows for it, but their loadings cannot be told apart; leave one out."
        )
    whole = ~(rows[:100] % 1).any(axis=0)
    coded = [
        name
        for name, column in zip(names[whole], rows.T[whole], strict=True)
        if not (column % 1).any() and 2 < len(np.unique(column)) <= 15
    ]
    if coded:
        yield (
            f"Only a few whole numbers occur in {listing(coded)}, and they are taken as amounts. "
            "If they are class codes, read them with categorical=."
        )
