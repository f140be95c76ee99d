"""The half of a model that maps: from predictors, through a link, to the log intensity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, logsumexp

from .._sizes import FITTED_ROWS
from .._types import Array
from ..reduction.algebra.ranks import coarse_step
from ..reduction.links.rising import RisingLink
from ..reduction.links.smooth import Link
from ..reduction.pipelines import final_step
from ..reduction.predictors import Predictors
from ..spatial.sampling.thinning import spread_sample
from .ceiling import Ceiling, Effort, lowered
from .recipe import Learned
from .refits import Member
from .searched import SearchedRange
from .survey import Survey

_SHARES = np.linspace(0, 1, 101)
# A rare class starts with this many events, found just as expected, so that a few say little.
_PRIOR = 5
_COMPARED_ROWS = 1000
# A doubted place is held this far below the log intensity at this percentile of the events.
_BELOW_FLOOR, _FLOOR = 0.15, 10
# Tuned on simulations: the factor on the refits' spread; what they all miss alike, as a share of
# their usual spread; and the stretch for one event, which falls with the root of their number.
_WIDER, _SLACK, _STRETCH = 1.1, 0.8, 3.0
# A fit to few events is smoothed most, so the factor gains this over their number.
_FEW = 15


@dataclass(frozen=True, eq=False)
class Response:
    """The log intensity is the `link` plus a `level`.

    `typical` is its mean where events are expected, and `percentiles` are its values from 0 to 100%
    of the events. For an outcome these are log odds, and `typical` is that of all the rows.
    """

    link: Link | RisingLink
    level: float
    typical: float
    percentiles: Array

    def threshold(self, omission: float) -> Array:
        """On the scale of the log intensity."""
        if not 0 <= omission <= 1:
            raise ValueError(f"omission must be a share from 0 to 1; got {omission!r}.")
        return np.asarray(np.interp(omission, _SHARES, self.percentiles))


@dataclass(frozen=True, eq=False)
class Surface:
    """The response of a fit, then those of any refits. Each takes the next of the `predictors`.

    A column's entry in `offsets` is added where the cleaning set its value aside.
    `kind` is "intensity", or else "probability" or "mark" of the column called `name`.
    A 95% band reaches so many times the refits' spread, with `slack` for what they all miss.
    Smoothing flatters poor places, so below it reaches further by a `stretch` of their poverty.
    """

    method: str
    predictors: Predictors
    responses: list[Response]
    offsets: Array
    kind: str = "intensity"
    name: str = "intensity"
    ceiling: Ceiling | None = None
    reach: float = 0.0
    slack: float = 0.0
    stretch: float = 0.0

    @property
    def has_refits(self) -> bool:
        return len(self.responses) > 1

    def scaled(self, values: Array) -> Array:
        """From the fit's own values to suitability, probability or the mark."""
        if self.kind == "intensity":
            return -np.expm1(-np.exp(values - self.responses[0].typical))
        return np.asarray(expit(values)) if self.kind == "probability" else values

    def unscaled(self, value: float) -> Array:
        """For the fit and each refit, the value that has this suitability or probability."""
        typical = np.array([response.typical for response in self.responses])
        with np.errstate(divide="ignore"):
            is_chance = self.kind == "probability"
            return 0 * typical + logit(value) if is_chance else typical + np.log(-np.log1p(-value))

    def lowered(self, values: Array, doubt: Array) -> Array:
        """For a column of `values` from each of the first responses."""
        if self.ceiling is None:
            return values
        levels = np.array([response.level for response in self.responses[: values.shape[1]]])
        return lowered(values, self.ceiling.floor + levels, doubt[:, None])

    def band(self, members: Array) -> Array:
        """Half the width of the 95% band, on the scale of the values."""
        if self.kind == "intensity":
            members = members - [response.typical for response in self.responses]
        squares = ((members[:, 1:] - members[:, :1]) ** 2).mean(axis=1)
        return self.reach * np.sqrt(squares + self.slack**2)

    def values(self, predictors: Array, aside: Array | None) -> Array:
        """A column for each response, from the (n, k) predictors."""
        links = [response.link for response in self.responses]
        if isinstance(links[0], RisingLink):
            # Refits of a kernel share its link.
            values = links[0](predictors.reshape(-1, 1)).reshape(predictors.shape)
        else:
            parts = np.hsplit(predictors, np.cumsum([link.width for link in links])[:-1])
            values = np.column_stack([link(own) for link, own in zip(links, parts, strict=True)])
        values += [response.level for response in self.responses]
        return values if aside is None else values + (aside @ self.offsets)[:, None]


class Calibration:
    """Sets a link's level so that over the window it adds up to the number of events.

    From tables, it makes the mean over the background 1. An outcome's chances add up to its events.
    """

    def __init__(self, survey: Survey, learned: Learned, searched: SearchedRange) -> None:
        self.survey, self.learned, self.searched = survey, learned, searched
        self.total = survey.n_events if survey.has_maps else 1
        self.area = survey.window.area if survey.has_maps else 1

    @cached_property
    def surface(self) -> Surface:
        survey, learned, link = self.survey, self.learned, self.learned.link
        method, predictors = type(final_step(learned.estimator)).__name__, learned.predictors
        predictors = predictors.first(link.width)
        if survey.mark is not None:
            response, none = Response(link, 0.0, 0.0, np.zeros(0)), np.zeros(0)
            return Surface(method, predictors, [response], none, "mark", survey.mark)
        if isinstance(link, RisingLink):
            # A kernel flatters the events that it has seen.
            at_events = link(final_step(learned.estimator).unseen_[:, None])
        else:
            at_events = np.repeat(self._values(survey.events.values), survey.events.counts)
        X, shares, values = self._window
        percentiles, ceiling = _blurred_percentiles(at_events, values, shares), None
        if survey.kind == "intensity":
            ceiling = Ceiling(float(percentiles[_FLOOR]) - _BELOW_FLOOR, Effort.of(survey))
            if not survey.is_even:
                cleaned = survey.cleaning(X, self.searched.limits)
                doubt = ceiling.doubt(self.searched.distances(survey.design, X), cleaned)
                values = lowered(values, ceiling.floor, doubt)
        level, typical = self._scale(values, shares)
        responses = [Response(link, level, typical, percentiles + level)]
        names = survey.kind, survey.response or survey.kind
        return Surface(method, predictors, responses, self._offsets, *names, ceiling)

    def with_refits(self, members: Sequence[Member], reach: float) -> Surface:
        surface, (own,) = self.surface, self.surface.responses
        reach *= _WIDER + _FEW / max(self.survey.n_events, 2 * _FEW)
        predictors = surface.predictors.beside([it.first(link.width) for it, link in members])
        responses = [
            replace(own, link=link, level=0.0) for link in (own.link, *(m[1] for m in members))
        ]
        surface = replace(surface, predictors=predictors, responses=responses, reach=reach)
        if surface.kind == "mark":
            return surface
        # Rows of the window, most of them where events are expected, are enough to compare by.
        X, shares, values = self._window
        pull = 0.7 * (surface.kind == "intensity")
        chances = shares * (1 - pull + pull * np.exp(values - logsumexp(values, b=shares)))
        order = np.argsort(values, kind="stable")
        marks = (np.arange(_COMPARED_ROWS) + 0.5) / _COMPARED_ROWS * chances.sum()
        rows = order[np.searchsorted(np.cumsum(chances[order]), marks)]
        X, shares = X[rows], shares[rows] / chances[rows] / _COMPARED_ROWS
        cleaning = self.survey.cleaning
        aside = cleaning.set_aside(X) if surface.offsets.any() else None
        first, *others = surface.values(predictors(cleaning(X, self.searched.limits)), aside).T
        level, typical = self._scale(first, shares)
        below = np.interp(own.percentiles - own.level, *_expected_below(first, shares))
        responses = [own]
        for (_, link), column in zip(members, others, strict=True):
            scale = np.subtract(self._scale(column, shares), (level, typical))
            moved = np.interp(below, *_expected_below(column, shares)[::-1])
            moved -= np.interp(below, *_expected_below(first, shares)[::-1])
            percentiles = np.maximum.accumulate(own.percentiles + moved + scale[0])
            responses.append(
                Response(link, own.level + scale[0], own.typical + scale[1], percentiles)
            )
        surface = replace(surface, responses=responses)
        moved = np.array([first, *others]).T + [response.level for response in responses]
        slack = _SLACK * float(np.median(surface.band(moved))) / surface.reach
        stretch = _STRETCH / self.survey.n_events**0.5
        return replace(surface, slack=slack, stretch=stretch)

    def _scale(self, values: Array, shares: Array) -> tuple[float, float]:
        """The level and the typical value, for rows with these shares of the window."""
        if self.survey.kind == "probability":
            share = self.survey.mean_response
            ends = -50 - values.max(), 50 - values.min()
            level = brentq(lambda level: shares @ expit(values + level) - share, *ends)
            return float(level), float(logit(share))
        mean = values.max() + np.log(shares @ np.exp(values - values.max()))
        level = np.log(self.total / self.area) - mean
        return float(level), float(shares * np.exp(values - mean) @ values + level)

    def _smooth(self, X: Array) -> Array:
        return self.learned(self.survey.cleaning(X, self.searched.limits))

    def _values(self, values: Array) -> Array:
        X = self.survey.design.encode(values)
        return self._smooth(X) + self.survey.cleaning.set_aside(X) @ self._offsets

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        survey = self.survey
        if survey.response is None:
            values, shares = survey.window.cells()
        else:
            rows = (
                spread_sample(survey.kept.xy, FITTED_ROWS)
                if survey.window.is_placed
                else slice(None)
            )
            values, shares = survey.kept.values[:, rows], survey.kept.counts[rows]
            shares = shares / shares.sum()
        X = self.survey.design.encode(values)
        return X, shares, self._smooth(X)

    @cached_property
    def _window(self) -> tuple[Array, Array, Array]:
        """Rows of the window, their shares of it, and their log intensity but for its level."""
        X, shares, smooth = self._cells
        if not self._offsets.any():
            return X, shares, smooth
        return X, shares, smooth + self.survey.cleaning.set_aside(X) @ self._offsets

    @cached_property
    def _offsets(self) -> Array:
        """The log of the events found over those expected, where the cleaning set a value aside."""
        survey, aside = self.survey, self.survey.cleaning.set_aside
        if survey.is_even:
            X, shares, smooth = self._cells
        else:
            values, shares = survey.background.cells()
            X, smooth = survey.design.encode(values), None
        if not (is_aside := aside(X)).any():
            return np.zeros(X.shape[1])
        smooth = self._smooth(X) if smooth is None else smooth
        expected = shares * np.exp(smooth - logsumexp(smooth, b=shares)) @ is_aside
        found = survey.events.counts @ aside(survey.design.encode(survey.events.values))
        return np.log((found + _PRIOR) / (survey.n_events * expected + _PRIOR))


def _expected_below(values: Array, shares: Array) -> tuple[Array, Array]:
    """The values in order, and the share of the expected events below each."""
    order = np.argsort(values, kind="stable")
    expected = (shares * np.exp(values - values.max()))[order]
    return values[order], (np.cumsum(expected) - expected / 2) / expected.sum()


def _blurred_percentiles(events: Array, window: Array, shares: Array) -> Array:
    """Percentiles of the events that tell only how many lie in each of some bins.

    The fewer the events, the wider the bins. Within one they are taken to lie as the window's
    cells do, so that a threshold falls on a class's own value where a map has few.
    """
    if not np.ptp(events) and not np.ptp(window):
        return np.full(len(_SHARES), events[0])
    width = coarse_step(2 * max(events.std(), window.std() / 4) / np.sqrt(len(events)))
    bins, counts = np.unique(np.floor(events / width), return_counts=True)
    is_near = np.isin(np.floor(window / width), bins)
    # A bin's edges stand in where it holds no cell.
    values = np.concatenate([window[is_near], bins * width, (bins + 1 - 1e-9) * width])
    weights = np.concatenate([shares[is_near], np.full(2 * len(bins), 1e-12)])
    which = np.searchsorted(bins, np.floor(values / width))
    weights *= (counts / np.bincount(which, weights))[which]
    return np.quantile(values, _SHARES, weights=weights, method="inverted_cdf")
