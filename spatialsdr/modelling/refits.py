"""Fits to resampled blocks of the map, which keeps clumps and patches whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.stats import t as student

from .._messages import require_count, require_level
from .._parallel import run_each
from .._types import Array
from ..reduction.algebra.whitening import fit_whitening
from ..reduction.index.logistic import summing_matrix
from ..reduction.links.rising import RisingLink
from ..reduction.links.smooth import Link
from ..reduction.pipelines import final_step, last_inputs, predictors_of, selects
from ..reduction.predictors import Predictors
from ..spatial.plots import plot_numbers
from .recipe import Learned, Recipe
from .sample import Sample
from .survey import Survey

#: How many refits a model carries.
#: With the fit's, their verdicts on a cell fill 31 bits, so that two maps' fit in one integer.
MAP_REFITS = 30
# The numbers of blocks among which the default is chosen.
_BLOCK_COUNTS = (16, 32, 64, 128, 256)
_LEVELLED_OFF = 0.9
_FEWEST_BLOCKS = 5

Member = tuple[Predictors, Link | RisingLink]


@dataclass(frozen=True)
class Blocks:
    """Rows in squares of side `size`; or, with no coordinates and so no size, in random lots.

    Each block lies in one of the separate `plots`, and those are resampled too.
    """

    labels: Array
    is_event: Array
    size: float
    plots: Array

    @classmethod
    def of(cls, survey: Survey, xy: Array, is_event: Array, size: float) -> Self:
        plots = plot_numbers(survey.domain, survey.plots, xy) if survey.has_maps else 0
        if np.isnan(size):
            labels = np.random.default_rng(0).permutation(len(xy)) % min(_BLOCK_COUNTS[-1], len(xy))
        else:
            labels = survey.folds(size).square_numbers(xy)
        keys, labels = np.unique(plots * len(xy) + labels, return_inverse=True)
        if (count := len(np.unique(labels[is_event]))) < _FEWEST_BLOCKS:
            raise ValueError(
                f"Intervals need events in at least {_FEWEST_BLOCKS} blocks; with "
                f"block_size={size:g} they are in {count}. Smaller blocks may do, "
                "unless the events are one clump."
            )
        return cls(labels, is_event, size, np.unique(keys // len(xy), return_inverse=True)[1])

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def draws(self, n_resamples: int, seed: int) -> Array:
        """(resamples, blocks) drawn with replacement. Fewer resamples are the first of more."""
        n_resamples = require_count("n_resamples", n_resamples, least=10, most=100_000)
        kinds = [kind for kind in (self.is_event, ~self.is_event) if kind.any()]
        sums = np.array([np.bincount(self.labels, kind) for kind in kinds])
        generator, draws = np.random.default_rng(seed), list[Array]()
        sizes = np.bincount(self.plots)
        starts = np.cumsum(sizes) - sizes
        while len(draws) < n_resamples:
            sources = generator.integers(len(sizes), size=len(sizes))[self.plots]
            drawn = starts[sources] + generator.integers(sizes[sources])
            if sums[:, drawn].sum(axis=1).min() >= 2:
                draws.append(drawn)
        return np.array(draws)

    def copies(self, draws: Array) -> Array:
        """How often each resample holds each block."""
        return np.array([np.bincount(drawn, minlength=self.count) for drawn in draws])

    def resample(self, rows: Sample, drawn: Array) -> Sample:
        """The drawn blocks, thinned where they lie, then moved so that copies do not coincide."""
        sums, xy = summing_matrix(self.labels), rows.coordinates
        members = sums[drawn]
        slots = np.repeat(np.arange(len(drawn)), np.diff(members.indptr))
        kept = rows.sampling.kept(rows.take(members.indices))
        taken, middles = members.indices[kept], sums @ xy / np.bincount(self.labels)[:, None]
        return replace(
            rows.take(taken),
            coordinates=xy[taken] + (middles - middles[drawn])[slots[kept]],
            sampling=replace(rows.sampling, thin=False),
        )

    def multiplier(self, level: float) -> float:
        """Standard errors in half an interval: Student's t, as few blocks may hold the events."""
        events = np.bincount(self.labels, self.is_event)
        events = np.bincount(self.plots, events) if self.plots.any() else events
        effective = max(events.sum() ** 2 / (events @ events), 3)
        quantile = student.ppf((1 + require_level(level)) / 2, effective - 1)
        return float(quantile * np.sqrt(effective / (effective - 1)))


class Refits:
    """One sequence of resamples of a fit's rows. Each refit is made when first asked for."""

    def __init__(
        self, survey: Survey, recipe: Recipe, learned: Learned, size: float | None, seed: int
    ) -> None:
        self.recipe, self.learned, self.seed, rows = recipe, learned, seed, learned.rows
        size = default_size(survey, rows) if size is None else size
        self.blocks = Blocks.of(survey, rows.coordinates, rows.is_event, size)
        self._predictors: list[Predictors] = []
        self._links: list[Link | RisingLink] = []

    def predictors(self, count: int, n_jobs: int | None = None) -> list[Predictors]:
        """Each weights the same features as the fit."""
        draws = self.blocks.draws(count, self.seed)[len(self._predictors) :]
        if len(draws):
            self._predictors += self._stepped(draws) or run_each(
                self._refit, list(draws), n_jobs=n_jobs, label="Refits"
            )
        return self._predictors[:count]

    def members(self, count: int, n_jobs: int | None = None) -> list[Member]:
        """The refits with their links."""
        predictors = self.predictors(count, n_jobs)
        copies = self.blocks.copies(self.blocks.draws(count, self.seed))
        for at in range(len(self._links), count):
            self._links.append(self._link(predictors[at], copies[at]))
        return list(zip(predictors, self._links, strict=False))

    def _stepped(self, draws: Array) -> list[Predictors] | None:
        """One step from the fit, where the estimator can take it."""
        learned, step = self.learned, final_step(self.learned.estimator)
        # A linear fit's intervals should allow for the choice of its columns.
        if not hasattr(step, "reweighted") or (
            selects(learned.estimator) and learned.predictors.is_linear
        ):
            return None
        rows, copies = learned.rows, self.blocks.copies(draws)
        kept = rows.sampling.kept(rows)
        seen = rows.take(kept)
        lasts = step.reweighted(
            last_inputs(learned.estimator, seen.X),
            seen.y,
            copies[:, self.blocks.labels[kept]],
            is_window=seen.is_window,
            coordinates=seen.true_positions,
        )
        return lasts and [predictors_of(learned.estimator, seen.X, last) for last in lasts]

    def _refit(self, drawn: Array) -> Predictors:
        rows, fitted = self.learned.rows, self.learned.predictors
        refit = self.recipe.learn(self.blocks.resample(rows, drawn), self.learned).predictors
        if fitted.is_linear and refit.is_linear:
            return replace(fitted, weights=refit.weights, offset=np.zeros(refit.count))
        X, inverse = self._projection
        weights = inverse @ refit(X)
        return replace(fitted, weights=weights[:-1], offset=-weights[-1])

    @cached_property
    def _projection(self) -> tuple[Array, Array]:
        """Some rows, and what turns values there into weights on the fit's features and a level."""
        X = self.learned.rows.X.to_numpy()
        X = X[:: len(X) // 5000 + 1]
        features = np.column_stack([self.learned.predictors.features(X), np.ones(len(X))])
        return X, np.linalg.pinv(features, 1e-8)

    def _link(self, predictors: Predictors, copies: Array) -> Link | RisingLink:
        link, rows = self.learned.link, self.learned.rows
        if isinstance(link, RisingLink):
            # It was learned from rows as if unseen, and a step leaves the predictor on its scale.
            return link
        taken = np.repeat(np.arange(len(rows)), copies[self.blocks.labels] * ~rows.is_window)
        values, y = predictors(rows.X.to_numpy())[taken], rows.y[taken]
        return Link.fit(values, y, like=link) if rows.is_dummy.any() else Link.of_marks(values, y)


def default_size(survey: Survey, rows: Sample) -> float:
    """The smallest size past which larger blocks show no more variance in the gradients.

    They are those of a straight-line fit, whose misfit is patchy too: a closer fit would hide the
    error of the simpler estimators.
    """
    if rows.true_positions is None:
        return np.nan
    rows = rows.compared
    X, centred = rows.X.to_numpy(), rows.y - rows.y.mean()
    whitened = fit_whitening(X).apply(X)
    residuals = centred - whitened @ (centred @ whitened) / (len(X) - 1)
    gradients = residuals[:, None] * whitened
    sizes = [float(f"{np.sqrt(survey.window.area / count):.3g}") for count in _BLOCK_COUNTS]
    variances = []
    for size in sizes:
        labels = survey.folds(size).square_numbers(rows.coordinates)
        if len(np.unique(labels[rows.is_event])) < 2 * _FEWEST_BLOCKS and size != sizes[-1]:
            variances.append(0.0)
            continue
        sums = summing_matrix(labels) @ gradients
        variances.append(float((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)))
    enough = np.array(variances) >= _LEVELLED_OFF * max(variances)
    return sizes[np.flatnonzero(enough)[-1]]
