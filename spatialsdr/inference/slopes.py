"""Slopes of the log intensity beside a hidden field, and errors that hold under clumping."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from .._messages import listing
from .._types import Array
from ..modelling.survey import Survey
from ..reduction.algebra.whitening import standardization
from ..spatial.sampling.events import Events
from ..spatial.sampling.thinning import spread_sample
from .lattice import Lattice

MOST_COLUMNS, _MOST_ROWS = 100, 200_000
# Neighbouring waves vary together, so they are worth fewer degrees of freedom than their number.
_FREEDOM_PER_WAVE = 0.5


@dataclass(frozen=True)
class Regressors:
    """The columns whose slopes are wanted. A slope times its `unit` is a log ratio.

    `table` has a row for each: its ``deviation``, or the class that it is compared ``against``.
    """

    survey: Survey
    table: pd.DataFrame
    means: Array
    deviations: Array

    @classmethod
    def of(cls, survey: Survey, layers: list[str]) -> "Regressors":
        lattice, design = Lattice.of(survey), survey.design
        columns = design.named(survey.encode(lattice.values))
        described: dict[str, dict[str, Any]] = {}
        for layer in layers:
            names = design.columns_by_layer[layer]
            commonest = None if design.classes[layer] is None else columns[names].mean().idxmax()
            for name in names:
                if name != commonest and standardization(columns[[name]].to_numpy())[1][0]:
                    deviation = np.nan if commonest else columns[name].std()
                    described[name] = {"deviation": deviation, "against": commonest or ""}
        if not 0 < len(described) <= MOST_COLUMNS:
            raise ValueError(
                f"This takes 1 to {MOST_COLUMNS} covariates that vary in the window; "
                f"{listing(layers, 5)} give {len(described)}. Name the layers to use."
            )
        table = pd.DataFrame.from_dict(described, orient="index").rename_axis("covariate")
        own = columns[table.index].astype(float)
        return cls(survey, table, own.mean().to_numpy(), own.std().to_numpy())

    @property
    def units(self) -> Array:
        return np.where(self.table["against"] == "", 1, 1 / self.deviations)

    def standardised(self, values: Array) -> Array:
        """The (columns, n) values, for (layers, n) ones."""
        X = self.survey.design.named(self.survey.encode(values))[self.table.index].to_numpy(
            dtype=float
        )
        return np.ascontiguousarray(((X - self.means) / self.deviations).T)


@dataclass(frozen=True)
class Slopes:
    """Estimates, and their `errors` wave by wave: (p, waves), whose squares sum to the variance.

    Errors of two patterns on one lattice can be subtracted, which allows for shared clumps.
    `unseen` is the further variance, of clumping that the fit itself has taken up.
    """

    values: Array
    errors: Array
    unseen: Array

    @classmethod
    def of(cls, columns: Regressors, events: Events) -> "Slopes":
        """The variance is that of the slopes' response to the residuals, over all shifts."""
        lattice, records = (
            Lattice.of(columns.survey),
            columns.survey.typical if columns.survey.has_records else None,
        )
        events = events.take(spread_sample(events.xy, _MOST_ROWS), np.arange(0))
        X = columns.standardised(lattice.values)
        # Points keep their own values, since the lattice may be coarser than the layers.
        searched = np.arange(len(lattice.effort)), lattice.effort, X
        if records is not None:
            own = columns.standardised(records[1])
            searched = lattice.rows_at(records[0]), np.ones(len(records[0])), own
        found = lattice.rows_at(events.xy), events.counts, columns.standardised(events.values)
        rows, weights, values = map(np.hstack, zip(found, searched, strict=True))
        is_event, weights = np.arange(len(rows)) < len(events.xy), weights * (rows >= 0)
        fit = lattice.regression(weights * is_event, weights * ~is_event, values, rows)
        laplace, falls = fit.sensitivity()
        residuals, level, *along = (lattice.by_cell(rows, w) for w in (fit.residuals, *falls))
        # The intercept takes up the mean of each.
        laplace, falls = laplace[1:, 1:], along - np.outer(np.sum(along, 1) / level.sum(), level)
        pulls = lattice.spectra(laplace @ X, mirrored=True).reshape(len(X), -1)
        pulls *= lattice.wave_weights
        errors = pulls * lattice.spectra(residuals, mirrored=False).conj().ravel()
        seen = (errors @ errors.conj().T).real
        # Fitting the slopes took the part of the residuals that lay along the layers.
        taken = lattice.spectra(falls, mirrored=False).reshape(len(X), -1)
        covariance = seen
        for _ in range(2):
            lost = ((covariance @ taken) * taken.conj()).real.sum(axis=0)
            covariance = seen + (pulls * lost @ pulls.conj().T).real
        variances = np.maximum(np.diag(covariance), np.diag(laplace))
        units = columns.units
        unseen = (variances - np.diag(seen)) * units**2
        return cls(fit.slopes[1:] * units, errors * units[:, None].astype(np.float32), unseen)

    def __sub__(self, other: "Slopes") -> "Slopes":
        return Slopes(
            self.values - other.values, self.errors - other.errors, self.unseen + other.unseen
        )

    def ratios(self, level: float) -> pd.DataFrame:
        """``ratio``, ``lower``, ``upper`` and ``pvalue``."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1; got {level!r}.")
        parts = np.abs(self.errors).astype(float) ** 2
        error = np.sqrt(parts.sum(axis=1) + self.unseen)
        # Satterthwaite's: a variance that rests on a few long waves is itself uncertain.
        freedom = (
            _FREEDOM_PER_WAVE * parts.sum(axis=1) ** 2 / (parts**2).sum(axis=1).clip(1e-300)
        ).clip(3)
        reach = student.ppf((1 + level) / 2, freedom) * error
        return pd.DataFrame(
            {
                "ratio": np.exp(self.values),
                "lower": np.exp(self.values - reach),
                "upper": np.exp((self.values + reach).clip(max=700)),
                "pvalue": 2 * student.sf(np.abs(self.values) / error, freedom),
            }
        )
