"""What the rows' own columns, such as species and diameter, explain of an outcome or a mark."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit
from scipy.stats import rankdata

from .._messages import listing
from .._types import Array
from ..modelling.responses import mark_values
from ..modelling.survey import Survey

_SPECIES = ("sp", "spcode", "species", "speciesid", "scientificname", "mnemonic", "latin", "taxon")
_MOST_CLASSES, _KNOTS, _MOST_STEPS = 1500, 8, 25
# Prior deviations, in log odds or the mark's deviations: of a class or a knot, and of the slope
# that a class has of its own.
_FREE, _OWN_SLOPE = 3.0, 0.5


@dataclass(frozen=True)
class Given:
    """What a test allows for first: `layers`, and `columns` of the points."""

    layers: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, survey: Survey, names: str | Iterable[str] | None) -> Self:
        """Unless `names` is None, several species are allowed for without being named."""
        named = [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))
        points, layers = survey.kept.points, survey.design.classes
        columns = [name for name in named if name not in layers and name in points]
        if columns and survey.kind == "intensity":
            raise ValueError(
                f"Only a scene with an outcome, or a fit of a mark, can be given columns of the "
                f"points, since empty places have no {listing(columns)}. See fit_each or subset."
            )
        if survey.response in columns:
            raise ValueError(f"{survey.response!r} is what is explained, so it cannot be given.")
        if names is not None and survey.kind != "intensity":
            species = [name for name in points if _is_species(name) and points[name].nunique() > 1]
            columns += [] if {*species} & {*columns} else species[:1]
        rest = [name for name in named if name not in columns]
        return cls(tuple(survey.design.layers_named(rest)), tuple(columns))

    @property
    def names(self) -> list[str]:
        return [*self.layers, *self.columns]


@dataclass(frozen=True)
class Baseline:
    """A ridge regression on a `basis`, with its `offset` and the `weights` of its last step."""

    basis: sparse.csr_array
    offset: Array
    weights: Array
    curvature: Array

    @classmethod
    def fit(
        cls,
        basis: sparse.csr_array,
        events: Array,
        trials: Array,
        *,
        is_mark: bool,
        beside: Array | None = None,
    ) -> "Baseline":
        """`beside` is what else explains the rows, with its level. It is no part of the offset."""
        share, values = events.sum() / trials.sum(), np.zeros(basis.shape[1])
        level = (share if is_mark else logit(share)) if beside is None else beside
        for _ in range(_MOST_STEPS):
            offset = level + basis @ values
            mean = offset if is_mark else expit(offset)
            weights = trials if is_mark else trials * mean * (1 - mean)
            curvature = (basis.T @ (basis * weights[:, None])).toarray() + np.eye(len(values))
            pull = basis.T @ (events - trials * mean) - values
            step = cho_solve(cho_factor(curvature), pull)
            if pull @ step < 0.01:
                break
            # A full step overshoots where a class is nearly all of one kind.
            values += step / (1 if is_mark else max(np.abs(basis @ step).max() / 3, 1))
        return cls(basis, offset - level, weights, curvature)

    def left_of(self, X: Array) -> Array:
        """(columns, rows) values less what the basis explains, whose slopes are then unbiased."""
        slopes = cho_solve(cho_factor(self.curvature), self.basis.T @ (X * self.weights).T)
        return np.asarray(X - (self.basis @ slopes).T)


def _is_species(name: object) -> bool:
    return "".join(filter(str.isalpha, str(name).lower())) in _SPECIES


def basis_of(columns: pd.DataFrame) -> sparse.csr_array:
    """A level for each class, a curve along each number's ranks, and a slope for each of both.

    Rows that lack a value are a class of their own.
    """
    count, classes, ranks, curves = len(columns), [], [], []

    def spread(codes: Array, values: Array | float = 1.0) -> sparse.csr_array:
        return sparse.csr_array((np.broadcast_to(values, count), (np.arange(count), codes)))

    for name, column in columns.items():
        if column.dropna().infer_objects().dtype.kind not in "iuf" or _is_species(name):
            classes.append(pd.factorize(column, use_na_sentinel=False)[0])
            if classes[-1].max() >= min(_MOST_CLASSES, count / 2):
                raise ValueError(
                    f"A given column may have {_MOST_CLASSES:,} classes, and half as many as there "
                    f"are rows; {name!r} has {classes[-1].max() + 1:,}. Is it numbers held as text?"
                )
            continue
        values = mark_values(columns, str(name))
        is_known = np.isfinite(values)
        share = np.where(
            is_known, (rankdata(values, nan_policy="omit") - 0.5) / is_known.sum(), 0.5
        )
        below, part = np.divmod(share * (_KNOTS - 1), 1)
        below = np.where(is_known, below, _KNOTS).astype(int)
        codes = np.concatenate([below, below + 1]), np.tile(np.arange(count), 2)
        curves.append(sparse.csr_array((np.concatenate([1 - part, part]), codes[::-1])))
        ranks.append((share - 0.5) * 12**0.5)
    parts = [_FREE * part for part in (*map(spread, classes), *curves)]
    parts += [spread(codes, _OWN_SLOPE * own) for codes in classes for own in ranks]
    return sparse.csr_array(sparse.hstack(parts))
