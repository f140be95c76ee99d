"""The range of the layers that a fit has seen, and how other layers stand to it."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from .._messages import listing, tell
from .._sizes import FEW_ROWS
from .._types import Array
from ..reduction.algebra.ranks import coarse_step, rounded_out
from ..spatial.domain import Domain
from ..spatial.sampling.background import Background, Listed, Searched
from .design import Design
from .survey import Survey

# Each takes a layer back to the units of the fit: times a factor, plus a shift.
_CONVERSIONS = [
    *((10.0**power, 0.0) for power in (1, 2, 3, 4)),
    *((factor, 0.0) for factor in (0.3048, 25.4, 12, 86_400)),
    (1.0, 273.15),
    (10.0, -2731.5),
    (1.8, 32.0),
]
_CONVERSIONS += [(1 / factor, -shift / factor) for factor, shift in _CONVERSIONS]
_FEWEST_JUDGED = 10
_SHARES, _RANKED_VALUES = np.linspace(0, 1, 201), 1_000_000


@dataclass(frozen=True, eq=False)
class SearchedRange:
    """The (2, columns) `limits` of the places searched.

    `area` is the window's, in its unit of area, which holds `area_unit` m². Either may be unknown.
    `knots` are the (columns, 201) quantiles of what was really searched, such as a target group.
    """

    limits: Array
    area: float | None = None
    area_unit: float | None = None
    knots: Array | None = None

    @classmethod
    def of(cls, survey: Survey) -> Self:
        """Stray cells do not widen the range, and records only by coarse steps."""
        sources = survey.window if survey.has_records else survey.background, survey.background
        if survey.response is not None:
            sources = survey.window, Listed(survey.kept.expanded(), survey.crs, {})
        design, (limits, ends) = survey.design, (_ends(survey, source) for source in sources)
        knots = sources[1].once("knots", lambda: _knots(design, sources[1]))
        knots = np.where(design.is_numeric, [ends[0], *knots[1:-1].clip(*ends), ends[1]], knots).T
        knots[:, -1] = np.maximum(knots[:, -1], design.encode(survey.events.values).max(axis=0))
        limits = limits.clip(*survey.cleaning.outliers.limits)
        if not isinstance(survey.window, Searched):
            return cls(limits, knots=knots)
        return cls(limits, survey.window.area, area_unit(survey.domain), knots)

    def similarities(self, design: Design, X: Array) -> Array:
        """(n, layers) as in Elith's MESS. A class has 100, or -100 if it was never searched."""
        if self.knots is None:
            raise ValueError("This model was saved by spatialsdr 0.2.0. Fit it again for novelty.")
        columns = []
        for name, own in design.slices.items():
            if design.classes[name] is not None:
                columns.append(2 * (X[:, own] @ self.knots[own, -1]) - 1)
                continue
            values, knots = X[:, own.start], self.knots[own.start]
            above = np.searchsorted(knots, values).clip(1, len(knots) - 1)
            part = (values - knots[above - 1]) / np.diff(knots).clip(1e-300)[above - 1]
            below = (above - 1 + part.clip(0, 1)) / (len(knots) - 1)
            inside = np.minimum(values - knots[0], knots[-1] - values) / (np.ptp(knots) or 1)
            columns.append(np.where(inside < 0, inside, 2 * np.minimum(below, 1 - below)))
        return 100 * np.column_stack(columns)

    def distances(self, design: Design, X: Array) -> Array:
        """How far each row lies beyond what was searched, in ranges of its most unlike number."""
        furthest = np.zeros(len(X))
        if self.knots is not None and len(X):
            low, high = self.knots[:, [0, -1]].T
            is_passed = (X.min(axis=0) < low) | (X.max(axis=0) > high)
            for at in np.flatnonzero(is_passed & design.is_numeric & (low < high)):
                beyond = np.maximum(low[at] - X[:, at], X[:, at] - high[at]) / (high[at] - low[at])
                furthest = np.maximum(furthest, beyond)
        return furthest

    def beyond(self, design: Design, X: Array) -> Array:
        """(n, layers): which rows are out of a layer's range, or of a class that was not seen."""
        # Layers that were saved in single precision are still the same layers.
        (low, high), slack = self.limits, 2e-7 * np.abs(self.limits).max(axis=0)
        outside = (low - slack > X) | (high + slack < X)
        return np.column_stack(
            [
                outside[:, own.start] if design.classes[name] is None else ~X[:, own].any(axis=1)
                for name, own in design.slices.items()
            ]
        )

    def check(self, design: Design, X: Array, domain: Domain | None, check_units: bool) -> None:
        """Warn of rows beyond the range, which are those of a `domain` or of a table."""
        if check_units:
            self._require_same_units(design, X, domain)
        if (beyond := self.beyond(design, X)).any():
            shares = beyond.mean(axis=0)
            names = np.array(list(design.classes))[np.argsort(-shares, kind="stable")]
            tell(
                f"{beyond.any(axis=1).mean():.2%} of the cells go beyond the scene's range in "
                f"{listing(names[: np.count_nonzero(shares)])}. "
                "The extrapolation(...) method maps them."
            )

    def density_factor(self, domain: Domain) -> float:
        """From events in the fit's unit of area to events in the domain's."""
        unit = area_unit(domain)
        return unit / self.area_unit if unit and self.area_unit else 1.0

    def _require_same_units(self, design: Design, X: Array, domain: Domain | None) -> None:
        """Refuse a layer that misses its range, where a usual change of units would mend that."""
        is_as_large = False
        if domain is not None and self.area:
            is_as_large = 0.5 < domain.area * self.density_factor(domain) / self.area < 2
        for name in design.numeric if len(X) >= _FEWEST_JUDGED else ():
            at = design.slices[name].start
            values, (low, high) = X[:: len(X) // 5000 + 1, at], self.limits[:, at]
            if low < high and (change := _conversion(values, low, high, is_as_large)):
                factor, shift = change
                remedy = f"times {factor:.4g}" * (factor != 1) + f" {shift:+.5g}" * (shift != 0)
                raise ValueError(
                    f"{name!r} was fitted from {low:.4g} to {high:.4g}, and here runs from "
                    f"{values.min():.4g} to {values.max():.4g}. It seems to be in other units: "
                    f"{remedy.strip()} would bring it back. Convert it with derive.transform, or "
                    "pass check_units=False if the values are right."
                )


def _ends(survey: Survey, source: Background) -> Array:
    """The (2, columns) range of a source, which the records widen to round values."""

    def ends_of(blocks: list[Array]) -> Array:
        ends = np.array([(v.min(axis=1), v.max(axis=1)) for v in blocks if v.size], dtype=float)
        return np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])

    def of_cells() -> Array:
        # A sample joins them, as small searched places may hold the centre of no cell.
        blocks = chain(source.blocks(), [source.sample()])
        return ends_of([ends_of([values]).T for _, values in blocks if values.size])

    ends, own = source.once("ends", of_cells), ends_of([survey.kept.values, survey.typical.values])
    out = rounded_out(own[0], own[1], coarse_step(np.ptp([*ends, *own], axis=0).clip(1e-9) / 16))
    # An end that is an event's own value would give its place away.
    is_own = (ends_of([survey.events.values]) == ends) & isinstance(source, Listed)
    ends = np.where(is_own | [own[0] < ends[0], own[1] > ends[1]], out, ends)
    design, limits = survey.design, np.outer([0, 1], np.ones(len(survey.design.columns)))
    limits[:, design.is_numeric] = ends[:, [it is None for it in design.classes.values()]]
    return limits


def _knots(design: Design, source: Background) -> Array:
    """(201, columns) quantiles. Those of listed places are rounded to their own spacing."""
    values, shares = source.cells()
    rows = np.flatnonzero(shares)
    seen = design.encode(values[:, rows]).max(axis=0) if design.categorical else 0
    if (most := max(_RANKED_VALUES // len(design.columns), FEW_ROWS)) < len(rows):
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    X, shares = design.encode(values[:, rows]), shares[rows]
    if np.ptp(shares):
        knots = np.quantile(X, _SHARES, 0, weights=shares, method="inverted_cdf")
    else:
        knots = np.sort(X, axis=0)[np.rint(_SHARES * (len(X) - 1)).astype(int)]
    if isinstance(source, Listed):
        spacing = np.gradient(knots, axis=0)
        steps = coarse_step(spacing.clip(1e-12) / 2)
        knots = np.sort(np.where(spacing, np.round(knots / steps) * steps, knots), axis=0)
    return np.where(design.is_numeric, knots, np.outer(_SHARES == 1, seen))


def area_unit(domain: Domain) -> float | None:
    """The m² in the unit of area that a domain's intensity is given in; None without a CRS."""
    if domain.crs is None:
        return None
    return 1.0 if domain.is_geographic else domain.crs.axis_info[0].unit_conversion_factor ** 2


def _conversion(
    values: Array, low: float, high: float, is_as_large: bool
) -> tuple[float, float] | None:
    """A larger or smaller area has another spread in any units, so there it takes a clear miss."""
    width, spread = high - low, np.ptp(np.percentile(values, [1, 99]))

    def outside(converted: Array, margin: float) -> float:
        return float((np.abs(converted - (low + high) / 2) > (0.5 + margin) * width).mean())

    def misfit(factor: float) -> float:
        # The middle 98% of a layer spans about two thirds of its range.
        return abs(np.log(max(1.5 * factor * spread / width, 1e-12)))

    misses = outside(values, 0.1) > (0.25 if is_as_large else 0.9)
    if not misses and not (is_as_large and 0 < spread < 0.15 * width):
        return None
    is_off_zero = min(abs(low), abs(high)) > width / 2 and low * high > 0

    def mends(factor: float, shift: float) -> bool:
        if outside(factor * values + shift, 0.25) > 0.1:
            return False
        if factor == 1 or (misses and is_off_zero and abs(np.log10(factor)) >= 1):
            return misses
        return misfit(factor) < min(misfit(1) - 0.3, np.log(3 if misses else 1.6))

    found = [change for change in _CONVERSIONS if mends(*change)]
    return min(found, key=lambda change: misfit(change[0]), default=None)
