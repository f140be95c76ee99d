"""Resampling by spatial blocks, which keeps clumps and patches whole."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import t as student

from .._messages import require_count
from .._types import Array
from ..modelling.sample import Sample
from ..modelling.survey import Survey
from ..reduction.algebra.whitening import fit_whitening
from ..reduction.index.logistic import summing_matrix

# The numbers of blocks among which the default is chosen.
_BLOCK_COUNTS = (16, 32, 64, 128, 256)
_LEVELLED_OFF = 0.9
_FEWEST_BLOCKS = 5


@dataclass(frozen=True)
class Blocks:
    """A sample cut into squares of side `size`: each row's block, and each block's rows."""

    sample: Sample
    size: float
    labels: Array

    @classmethod
    def of(cls, scene: Survey, sample: Sample, size: float | None) -> "Blocks":
        size = default_size(scene, sample) if size is None else size
        blocks = cls(sample, size, scene.folds(size).square_numbers(sample.coordinates))
        if blocks.with_events < _FEWEST_BLOCKS:
            raise ValueError(
                f"Intervals need events in at least {_FEWEST_BLOCKS} blocks; with "
                f"block_size={size:g} they are in {blocks.with_events}. Smaller blocks may do, "
                "unless the events are one clump."
            )
        return blocks

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def with_events(self) -> int:
        return len(np.unique(self.labels[self.sample.y == 1]))

    def draws(self, n_resamples: int, seed: int) -> list[Array]:
        """Blocks drawn with replacement, passing over draws without both events and dummies."""
        n_resamples = require_count("n_resamples", n_resamples, least=10, most=100_000)
        events, dummies = (np.bincount(self.labels, self.sample.y == label) for label in (1, 0))
        generator = np.random.default_rng(seed)
        draws: list[Array] = []
        while len(draws) < n_resamples:
            drawn = generator.integers(self.count, size=self.count)
            if min(events[drawn].sum(), dummies[drawn].sum()) >= 2:
                draws.append(drawn)
        return draws

    def rows(self, drawn: Array) -> tuple[Array, Array]:
        """The rows of the drawn blocks, and which draw each belongs to."""
        members = summing_matrix(self.labels)[drawn]
        return members.indices, np.repeat(np.arange(len(drawn)), np.diff(members.indptr))

    def resample(self, drawn: Array) -> Sample:
        """The drawn blocks, thinned where they lie, then moved so that copies do not coincide."""
        rows, slots = self.rows(drawn)
        kept = self.sample.sampling.kept(self.sample.take(rows))
        rows, slots, xy = rows[kept], slots[kept], self.sample.coordinates
        middles = summing_matrix(self.labels) @ xy / np.bincount(self.labels)[:, None]
        moved = xy[rows] + (middles - middles[drawn])[slots]
        return replace(self.sample.take(rows), coordinates=moved)

    def multiplier(self, level: float) -> float:
        """Standard errors in half an interval: Student's t, as few blocks may hold the events."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1; got {level!r}.")
        events = np.bincount(self.labels, self.sample.y)
        effective = max(events.sum() ** 2 / (events @ events), 3)
        return float(
            student.ppf((1 + level) / 2, effective - 1) * np.sqrt(effective / (effective - 1))
        )


def default_size(scene: Survey, sample: Sample) -> float:
    """The smallest size past which larger blocks show no more variance in the gradients.

    They are those of a straight-line fit, whose misfit is patchy too: a closer fit would hide the
    error of the simpler estimators.
    """
    X, centred = sample.X.to_numpy(), sample.y - sample.y.mean()
    whitened = fit_whitening(X).apply(X)
    residuals = centred - whitened @ (centred @ whitened) / (len(X) - 1)
    gradients = residuals[:, None] * whitened
    sizes = [float(f"{np.sqrt(scene.domain.area / count):.3g}") for count in _BLOCK_COUNTS]
    variances = []
    for size in sizes:
        labels = scene.folds(size).square_numbers(sample.coordinates)
        if len(np.unique(labels[sample.y == 1])) < 2 * _FEWEST_BLOCKS and size != sizes[-1]:
            variances.append(0.0)
            continue
        sums = summing_matrix(labels) @ gradients
        variances.append(float((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)))
    enough = np.array(variances) >= _LEVELLED_OFF * max(variances)
    return sizes[np.flatnonzero(enough)[-1]]
