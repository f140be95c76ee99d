"""Named layers, each on its own grid."""

import json
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from ..._display import Displayed
from ..._messages import listing, require_extra
from ..._types import Array, Bounds
from ..geometry.crs import as_crs, crs_name
from ..geometry.grid import Grid
from ..geometry.window import checked_bounds
from .missing import Nodata, blank_missing, nodata_for
from .overlay import common_bounds, leading_crs, map_grid, share_crs
from .source import ArraySource, Layer, Source

Categorical = str | Iterable[str] | Mapping[str, Mapping[float, str]]
# Layers with more cells than this between them stay in their files.
_CELLS_IN_MEMORY = 50_000_000


class Covariates(Displayed):
    """Named layers, each on its own grid and in its own CRS.

    Make them with `read_covariates` or `from_arrays`; ``a | b`` joins two sets.

    Examples
    --------
    >>> layers = Covariates.from_arrays({"pH": [[4.0, 5.0], [6.0, 7.0]]}, bounds=(0, 0, 20, 20))
    >>> layers.at([[5, 15], [10, 10], [30, 5]])["pH"].tolist()
    [4.0, 5.0, nan]
    """

    def __init__(self, layers: Mapping[str, Layer], *, preferred_crs: CRS | None = None) -> None:
        if not layers:
            raise ValueError("Covariates need at least one layer; got none.")
        self._layers = share_crs(layers)
        self._crs = leading_crs(self._layers.values(), preferred_crs)
        self._uncut: Covariates | None = None

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, Any],
        bounds: Bounds,
        crs: Any = None,
        *,
        categorical: Categorical = (),
        nodata: Nodata = None,
    ) -> "Covariates":
        """Layers from 2-D arrays that fill `bounds`, with row 0 to the north.

        Parameters
        ----------
        arrays : {name: 2-D array}
            Shapes may differ. NaN and masked cells are missing; arrays of text are categorical.
        bounds : (xmin, ymin, xmax, ymax)
            The outer edges of the outer cells.
        crs : optional
            Anything pyproj accepts, such as ``"EPSG:32632"``.
        categorical, nodata
            As in `read_covariates`.
        """
        bounds, crs = checked_bounds(bounds), as_crs(crs)
        layers = {}
        for name, array in arrays.items():
            array = np.ma.asarray(array)
            if array.ndim != 2 or not array.size:
                raise ValueError(f"Layer {name!r} must be a 2-D array; got shape {array.shape}.")
            grid = Grid.from_bounds(bounds, array.shape, crs)
            layers[str(name)] = array_layer(str(name), array, grid, nodata)
        return cls(mark_categorical(layers, categorical))

    @property
    def layers(self) -> Mapping[str, Layer]:
        return MappingProxyType(self._layers)

    @property
    def names(self) -> list[str]:
        """The layers' names, in order."""
        return list(self._layers)

    @property
    def categorical(self) -> list[str]:
        """The names of the categorical layers."""
        return [name for name, layer in self._layers.items() if layer.classes is not None]

    @property
    def class_names(self) -> dict[str, Mapping[float, str] | None]:
        return {name: layer.classes for name, layer in self._layers.items()}

    @property
    def crs(self) -> CRS | None:
        """The CRS of `at`, `bounds` and maps: the finest projected layer's, if any."""
        return self._crs

    @cached_property
    def bounds(self) -> Bounds:
        """The rectangle that all layers share."""
        return common_bounds(self._layers, self._crs)

    @cached_property
    def grid(self) -> Grid:
        return map_grid(self._layers, self.bounds, self._crs)

    def at(self, xy: Any, *, crs: Any = None) -> pd.DataFrame:
        """The layers' values at (n, 2) coordinates, NaN off the data.

        A point on a cell line belongs to the cell to its north and east. The coordinates are in
        `crs`, by default the layers' own.
        """
        values = self.values_at(checked_coordinates(xy), as_crs(crs))
        table = pd.DataFrame(values.T, columns=self.names, copy=False)
        for name in self.categorical:
            codes = np.unique(table[name].dropna())
            names = {code: self._layers[name].class_name(code) for code in codes}
            table[name] = pd.Categorical(
                table[name].map(names), list(dict.fromkeys(names.values()))
            )
        return table

    def select(self, names: str | Iterable[str]) -> "Covariates":
        """The named layers, in the order given."""
        names = [names] if isinstance(names, str) else list(names)
        names = require_layers(names, self._layers)
        return Covariates({name: self._layers[name] for name in names}, preferred_crs=self._crs)

    def rename(self, mapping: Mapping[str, str]) -> "Covariates":
        """The same layers, with some renamed by ``{old: new}``."""
        if not isinstance(mapping, Mapping) or not all(
            isinstance(name, str) and name for name in mapping.values()
        ):
            raise ValueError(f"rename takes {{old name: new name}}, as text; got {mapping!r:.80}.")
        mapping = dict(zip(require_layers(mapping, self._layers), mapping.values(), strict=True))
        layers = uniquely_named(
            (mapping.get(name, name), own) for name, own in self._layers.items()
        )
        return Covariates(layers, preferred_crs=self._crs)

    def describe(self) -> pd.DataFrame:
        """Each layer's kind, size, cell size (metres, where there is a CRS) and CRS."""
        rows = [
            (
                "numeric" if layer.classes is None else "categorical",
                "{} x {}".format(*layer.grid.shape),
                layer.grid.resolution,
                crs_name(layer.grid.crs),
            )
            for layer in self._layers.values()
        ]
        return pd.DataFrame(rows, self.names, ["kind", "rows x columns", "cell size", "crs"])

    def to_arrays(self) -> dict[str, Array]:
        """Each layer as a 2-D array on the finest grid; categorical layers give their codes."""
        values = self.values_on(self.grid).reshape(-1, *self.grid.shape)
        return dict(zip(self.names, np.array(values), strict=True))

    def to_xarray(self) -> Any:
        """An xarray Dataset on the finest grid, georeferenced by rioxarray (the xarray extra).

        A categorical layer holds its codes, and names them in its ``classes`` attribute.
        """
        require_extra("xarray", "rioxarray")
        import xarray
        from rasterio import Affine

        grid = self.grid
        dataset = xarray.Dataset({name: (("y", "x"), v) for name, v in self.to_arrays().items()})
        if not grid.is_rotated:
            dataset = dataset.assign_coords(x=grid.top_centres()[:, 0], y=grid.side_centres()[:, 1])
        for name, layer in self._layers.items():
            dataset[name].attrs |= {"units": layer.unit} if layer.unit else {}
        for name in self.categorical:
            dataset[name].attrs["classes"] = json.dumps(dict(self._layers[name].classes or {}))
        dataset = dataset.rio.write_transform(Affine(*grid.transform))
        return dataset if grid.crs is None else dataset.rio.write_crs(grid.crs)

    def values_at(self, xy: Array, crs: CRS | None = None) -> Array:
        """A (layers, n) array of values and class codes."""
        cells: dict[Hashable, tuple[Array, Array]] = {}

        def look_up(source: Source, bands: list[int]) -> Array:
            key = source.grid.key
            if key not in cells:
                cells[key] = source.grid.cells(xy, crs or self._crs)
            return source.at_cells(bands, *cells[key])

        return self._gather(look_up).astype(float, copy=False)

    def values_on(self, grid: Grid) -> Array:
        """A (layers, cells) array of values and class codes at a grid's cell centres."""
        return self._gather(lambda source, bands: source.on(bands, grid))

    def loaded(self, bounds: Bounds | None = None) -> "Covariates":
        """The layers read into memory, within `bounds` alone, if they are small enough."""
        spans = {
            source: source.grid.whole
            if bounds is None
            # The margin keeps the cells to the north and east of points on the edge.
            else source.grid.span(bounds, self._crs, margin=1)
            for source in self._by_source
            if not isinstance(source, ArraySource)
        }
        grids = {source: source.grid.part(*span) for source, span in spans.items()}
        cells = sum(grid.size * len(self._by_source[source]) for source, grid in grids.items())
        if not spans or cells > _CELLS_IN_MEMORY:
            return self
        layers = dict(self._layers)
        for source, span in spans.items():
            names = self._by_source[source]
            held = ArraySource(source.read([layers[n].band for n in names], span), grids[source])
            layers |= {n: replace(layers[n], source=held, band=b) for b, n in enumerate(names)}
        in_memory = Covariates(layers, preferred_crs=self._crs)
        in_memory._uncut = self._uncut if bounds is None else self.uncut
        return in_memory

    @property
    def uncut(self) -> "Covariates":
        return self if self._uncut is None else self._uncut

    @cached_property
    def _by_source(self) -> dict[Source, list[str]]:
        groups: dict[Source, list[str]] = {}
        for name, layer in self._layers.items():
            groups.setdefault(layer.source, []).append(name)
        return groups

    def _gather(self, read: Callable[[Source, list[int]], Array]) -> Array:
        """Read each source once, however many of its bands are layers."""
        rows: dict[str, Array] = {}
        for source, names in self._by_source.items():
            values = read(source, [self._layers[name].band for name in names])
            if len(names) == len(self):
                return values
            rows.update(zip(names, values, strict=True))
        return np.stack([rows[name] for name in self._layers])

    def __or__(self, other: "Covariates") -> "Covariates":
        if not isinstance(other, Covariates):
            return NotImplemented
        layers = uniquely_named([*self._layers.items(), *other._layers.items()])
        return Covariates(layers)

    def __len__(self) -> int:
        return len(self._layers)

    def _heading(self) -> str:
        return f"layers {listing(self.names, 8)}; {crs_name(self._crs)}"

    def _shown(self) -> pd.DataFrame:
        return self.describe()


def array_layer(name: str, array: Array, grid: Grid, nodata: Nodata) -> Layer:
    """A layer from a copy of a plain or masked array of numbers or text."""
    data, hidden = np.ma.getdata(array), np.ma.getmaskarray(array)
    classes = None
    if data.dtype.kind == "O" and pd.api.types.infer_dtype(data.ravel()) != "string":
        data = pd.to_numeric(data.ravel()).reshape(data.shape)
    if data.dtype.kind in "OUT":
        codes, names = pd.factorize(pd.Series(data.ravel()).mask(hidden.ravel()), sort=True)
        data, hidden = codes.reshape(data.shape), codes.reshape(data.shape) < 0
        classes = {float(code): str(text) for code, text in enumerate(names)}
    values = data.astype(np.result_type(data.dtype, np.float32))
    values[hidden] = np.nan
    blank_missing(values, name, stated=nodata_for(name, nodata), classes=classes)
    return Layer(ArraySource(values[None], grid), classes=classes)


def mark_categorical(layers: Mapping[str, Layer], categorical: Categorical) -> dict[str, Layer]:
    names = [categorical] if isinstance(categorical, str) else list(categorical)
    marked = dict(layers)
    for typed, name in zip(names, require_layers(names, layers), strict=True):
        given = categorical[typed] if isinstance(categorical, Mapping) else {}
        classes = {**(layers[name].classes or {}), **{float(c): str(t) for c, t in given.items()}}
        marked[name] = replace(layers[name], classes=classes)
    return marked


def uniquely_named(named: Iterable[tuple[str, Layer]]) -> dict[str, Layer]:
    layers: dict[str, Layer] = {}
    for name, layer in named:
        if name in layers:
            raise ValueError(
                f"Two layers are named {name!r}. Name them apart with rename, "
                "or by reading {name: path}."
            )
        layers[name] = layer
    return layers


def require_layers(names: Iterable[str], layers: Mapping[str, Any]) -> list[str]:
    """The names as the layers spell them."""
    spellings = {composed(name): name for name in layers}
    names = [name if name in layers else spellings.get(composed(name), name) for name in names]
    if unknown := [name for name in names if name not in layers]:
        raise ValueError(f"No layer is named {listing(unknown)}; the layers are {listing(layers)}.")
    return names


def composed(name: str) -> str:
    """A Mac's file names hold é as e and an accent, where a keyboard gives one character."""
    return unicodedata.normalize("NFC", str(name))


def checked_coordinates(xy: Any) -> Array:
    coordinates = np.atleast_2d(np.asarray(xy, dtype=float))
    if coordinates.ndim != 2 or coordinates.shape[1] != 2:
        raise ValueError(f"Coordinates must have shape (n, 2); got {np.shape(xy)}.")
    return np.where(np.isfinite(coordinates), coordinates, np.nan)
