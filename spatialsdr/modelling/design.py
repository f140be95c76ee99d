"""The columns that estimators see: numeric layers as they are, a 0/1 column for each class."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._messages import listing
from .._types import Array
from ..spatial.layers.covariates import require_layers
from ..spatial.layers.source import class_name
from ..spatial.sampling.background import ClassNames

_MOST_CLASSES = 250


@dataclass(frozen=True)
class Design:
    """For each layer, None or its classes as {name: codes}."""

    classes: dict[str, dict[str, list[float]] | None]

    @classmethod
    def of(cls, layers: ClassNames, blocks: Iterable[Array]) -> "Design":
        """Fix the classes from all (layers, n) values, so that every sample and fold has them."""
        classes: dict[str, dict[str, list[float]] | None] = dict.fromkeys(layers)
        rows = {name: row for row, name in enumerate(layers) if layers[name] is not None}
        codes = {name: np.empty(0) for name in rows}
        for values in blocks if rows else ():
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
                found.setdefault(class_name(layers[name], code), []).append(code)
            classes[name] = found
        design = cls(classes)
        if (twice := pd.Index(design.columns).duplicated()).any():
            raise ValueError(f"{listing(np.array(design.columns)[twice])} is a layer and a class.")
        return design

    @cached_property
    def columns(self) -> list[str]:
        return [column for columns in self.columns_by_layer.values() for column in columns]

    @cached_property
    def columns_by_layer(self) -> dict[str, list[str]]:
        return {
            name: [name] if classes is None else [f"{name}={label}" for label in classes]
            for name, classes in self.classes.items()
        }

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each layer's columns stand."""
        ends = np.cumsum([0, *map(len, self.columns_by_layer.values())]).tolist()
        return dict(zip(self.classes, map(slice, ends, ends[1:]), strict=True))

    @cached_property
    def numeric(self) -> list[str]:
        return [name for name, classes in self.classes.items() if classes is None]

    @property
    def categorical(self) -> list[str]:
        return [name for name, classes in self.classes.items() if classes is not None]

    @cached_property
    def is_numeric(self) -> Array:
        """For each column, whether it is a layer's own values."""
        return np.isin(self.columns, self.numeric)

    def encode(self, values: Array) -> Array:
        """(n, columns) for a (layers, n) array. A class that the domain lacks has no column."""
        if len(self.numeric) < len(self.classes):
            rows = []
            for row, classes in zip(values, self.classes.values(), strict=True):
                rows += [row] if classes is None else [np.isin(row, c) for c in classes.values()]
            values = np.stack(rows, dtype=float)
        return np.asarray(values.T, dtype=float)

    def named(self, X: Array) -> pd.DataFrame:
        return pd.DataFrame(X, columns=self.columns, copy=False)

    def layers_named(self, names: str | Iterable[str] | None) -> list[str]:
        """The layers that a user named, once each; None is all."""
        if names is None:
            return list(self.classes)
        names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
        require_layers(names, self.classes)
        return names

    def recoded(self, layers: ClassNames) -> "Design":
        """The same columns for other layers, whose classes may have other codes."""
        return Design(
            {name: _recode(name, own, layers[name]) for name, own in self.classes.items()}
        )


def _recode(
    name: str, classes: dict[str, list[float]] | None, named: Mapping[float, str] | None
) -> dict[str, list[float]] | None:
    """Match classes by name; a code without one is its own name."""
    if classes is None:
        if named is not None:
            raise ValueError(f"{name!r} was fitted as amounts, but here it holds classes.")
        return None
    named = named or {}
    numbers = dict(zip(classes, pd.to_numeric(list(classes), errors="coerce"), strict=True))
    is_word = np.isnan(list(numbers.values()))
    if is_word.all() and not named:
        raise ValueError(
            f"{name!r} was fitted as the classes {listing(classes)}, but here it holds numbers, "
            "which may count them differently. Give the names: in a table as text, and for "
            f"layers with categorical={{{name!r}: {{code: name}}}}."
        )
    if named and not is_word.any() and classes.keys().isdisjoint(named.values()):
        raise ValueError(
            f"{name!r} was fitted as the codes {listing(classes)}, but here its classes are "
            f"{listing(named.values())}. Name them alike in both, with categorical=."
        )
    recoded = {}
    for label, codes in classes.items():
        by_name = [code for code, text in named.items() if text == label]
        if np.isnan(numbers[label]):
            # Where only some classes are named, the rest can only be told by their codes.
            own = [] if by_name else codes
        else:
            own = codes if label == class_name(None, codes[0]) else [float(numbers[label])]
        recoded[label] = by_name + [code for code in own if code not in named]
    return recoded
