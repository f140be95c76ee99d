"""The columns that estimators see: numeric layers as they are, a 0/1 column for each class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._messages import listing
from .._types import Array
from .covariates import Covariates
from .domain import Domain
from .source import Layer

_MOST_CLASSES = 250


@dataclass(frozen=True)
class Design:
    """For each layer, None or its classes as {name: codes}."""

    classes: dict[str, dict[str, list[float]] | None]

    @classmethod
    def of(cls, domain: Domain, events: Array) -> "Design":
        """Fix the classes from the whole domain, so that every sample and fold has them all."""
        covariates = domain.covariates
        classes: dict[str, dict[str, list[float]] | None] = dict.fromkeys(covariates.names)
        rows = {name: covariates.names.index(name) for name in covariates.categorical}
        codes = {name: np.unique(events[row]) for name, row in rows.items()}
        for _, values in domain.pixels() if rows else ():
            for name, row in rows.items():
                codes[name] = np.union1d(codes[name], pd.unique(values[row]))
                if len(codes[name]) > _MOST_CLASSES:
                    raise ValueError(
                        f"A categorical layer may have {_MOST_CLASSES} classes; {name!r} has more. "
                        "Is it numeric?"
                    )
        for name in rows:
            found: dict[str, list[float]] = {}
            for code in codes[name].tolist():
                found.setdefault(covariates.layers[name].class_name(code), []).append(code)
            classes[name] = found
        design = cls(classes)
        if (twice := pd.Index(design.columns).duplicated()).any():
            raise ValueError(f"{listing(np.array(design.columns)[twice])} is a layer and a class.")
        return design

    @property
    def columns(self) -> list[str]:
        return [column for columns in self.columns_by_layer.values() for column in columns]

    @property
    def columns_by_layer(self) -> dict[str, list[str]]:
        return {
            name: [name] if classes is None else [f"{name}={label}" for label in classes]
            for name, classes in self.classes.items()
        }

    @property
    def numeric(self) -> list[str]:
        return [name for name, classes in self.classes.items() if classes is None]

    def encode(self, values: Array) -> pd.DataFrame:
        """The table for a (layers, n) array. A class that the domain lacks has every column 0."""
        if len(self.numeric) < len(self.classes):
            rows = []
            for row, classes in zip(values, self.classes.values(), strict=True):
                rows += [row] if classes is None else [np.isin(row, c) for c in classes.values()]
            values = np.stack(rows, dtype=float)
        return pd.DataFrame(values.T, columns=self.columns, copy=False)

    def recoded(self, covariates: Covariates) -> "Design":
        """The same columns for other layers, whose classes may have other codes."""
        return Design(
            {
                name: None if classes is None else _recode(classes, covariates.layers[name])
                for name, classes in self.classes.items()
            }
        )


def _recode(classes: dict[str, list[float]], layer: Layer) -> dict[str, list[float]]:
    """Match classes by name where both layers have names, and by code otherwise."""
    named = layer.classes or {}
    recoded = {}
    for label, codes in classes.items():
        by_name = [code for code, text in named.items() if text == label]
        had_no_name = label == f"{codes[0]:.10g}"
        recoded[label] = by_name or [code for code in codes if had_no_name or code not in named]
    return recoded
