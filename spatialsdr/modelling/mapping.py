"""Maps: a function of the covariates, applied to a domain's cells as they are read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._types import Array
from ..reduction.algebra.rows import map_rows
from ..spatial.domain import Domain
from ..spatial.geometry.grid import Span
from ..spatial.layers.covariates import Covariates
from ..spatial.layers.source import ComputedSource, Layer
from .design import Design

RowFunction = Callable[[Array], Array]


class MappedSource(ComputedSource):
    """The columns that a function gives for each valid cell; NaN elsewhere."""

    def __init__(self, domain: Domain, design: Design, function: RowFunction) -> None:
        self.domain, self.design, self.function, self.grid = domain, design, function, domain.grid
        self.depth = len(design.columns)

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        block = self.grid.part(*span)
        return self._apply(bands, block.size, *self.domain.valid_cells(block))

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        centres = self.grid.place(rows + 0.5, columns + 0.5)
        return self._apply(bands, len(rows), *self.domain.valid(centres))

    def _apply(self, bands: Sequence[int], size: int, valid: Array, values: Array) -> Array:
        count = values.shape[1]
        if count:
            results = map_rows(lambda rows: self.function(self.design.encode(rows.T)), values.T)
            results = results.reshape(count, -1).T
            if list(bands) != list(range(len(results))):
                results = results[list(bands)]
            if count == size:
                return results
        mapped = np.full((len(bands), size), np.nan)
        if count:
            mapped[:, valid] = results
        return mapped


def mapped_layers(
    domain: Domain,
    design: Design,
    function: RowFunction,
    names: Sequence[str],
    classes: Mapping[str, Mapping[Any, str]] | None = None,
) -> Covariates:
    """Layers that are worked out only when, and only where, they are read."""
    source = MappedSource(domain, design, function)
    return Covariates(
        {
            name: Layer(source, band, classes=(classes or {}).get(name))
            for band, name in enumerate(names)
        }
    )
