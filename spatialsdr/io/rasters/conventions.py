"""What a variable's attributes mean by the CF conventions, whether GDAL or xarray gives them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from ..._types import Array
from ...spatial.geometry.crs import as_crs, metres_in
from ...spatial.geometry.grid import Grid
from ...spatial.layers.missing import Nodata, blank_missing, nodata_for
from ...spatial.layers.overlay import could_be_degrees

Attributes = Mapping[str, Any]
Names = dict[float, str]
# What a coordinate's name, units, standard name or axis may be.
_DEGREES = {
    "x": r"lon|long|lng|longitude|degrees?_?e(ast)?",
    "y": r"lat|latitude|degrees?_?n(orth)?",
}
_OTHERS = {
    "x": r"x|easting|projection_x_coordinate|grid_longitude",
    "y": r"y|northing|projection_y_coordinate|grid_latitude",
}
_MOST_METRES = 1e8


@dataclass(frozen=True)
class Coding:
    """How a band's stored numbers stand for values. Negative ones are short by `wrap`."""

    missing: tuple[float, ...] = ()
    valid: tuple[float, float] = (-np.inf, np.inf)
    wrap: float = 0
    scale: float = 1
    offset: float = 0
    classes: Names | None = None
    unit: str | None = None

    @classmethod
    def of(cls, attributes: Attributes, stored: np.dtype) -> "Coding":
        def numbers(key: str, default: Any = ()) -> Array:
            values = np.atleast_1d(attributes.get(key, default))
            return values if values.dtype.kind in "iuf" else np.empty(0)

        low, high = numbers("valid_min", -np.inf), numbers("valid_max", np.inf)
        limits = numbers("valid_range")
        limits = limits if len(limits) == 2 else np.array([*low, -np.inf][:1] + [*high, np.inf][:1])
        # The classic format has only signed types.
        span = 256.0**stored.itemsize
        is_unsigned = str(attributes.get("_Unsigned")).lower() == "true" or stored.kind == "u"
        is_unsigned |= stored == "int8" and limits[1] == 255
        wrap = span if is_unsigned and stored.kind in "iu" else 0

        def unwrapped(values: Array) -> list[float]:
            return [v + wrap if -wrap / 2 <= v < 0 else v for v in values.astype(float).tolist()]

        scale, offset = float(numbers("scale_factor", 1)[0]), float(numbers("add_offset", 0)[0])
        stated = [numbers(key) for key in ("valid_range", "valid_min", "valid_max")]
        if stored.kind in "iu" and any(own.size and own.dtype.kind == "f" for own in stated):
            # Limits of another type than the packed numbers are those of the unpacked.
            limits = np.sort((limits - offset) / scale) + np.array([-0.5, 0.5])
        elif stored.kind == "f":
            limits = limits.astype(stored)
        least, most = unwrapped(limits) if limits[0] >= 0 else limits.astype(float).tolist()
        codes = unwrapped(numbers("flag_values"))
        names = str(attributes.get("flag_meanings", "")).replace(",", " ").split()
        # Flags beyond the valid range only say why a cell is missing.
        is_coded = bool(names) and any(least <= code <= most for code in codes)
        classes = dict(zip(codes, names, strict=True)) if len(codes) == len(names) else {}
        missing = unwrapped(np.append(numbers("_FillValue"), numbers("missing_value")))
        unit = attributes.get("units")
        return cls(
            tuple(missing),
            (least, most),
            wrap,
            scale,
            offset,
            classes if is_coded else None,
            unit if isinstance(unit, str) else None,
        )

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def decode(self, values: Array, name: str, nodata: Nodata) -> None:
        """Turn stored numbers, given as floats, into values, in place."""
        if self.wrap:
            values[values < 0] += self.wrap
        if np.isfinite(self.valid).any():
            values[(values < self.valid[0]) | (values > self.valid[1])] = np.nan
        stated = nodata_for(name, nodata)
        blank_missing(values, name, stated=stated, declared=self.missing, classes=self.classes)
        if self.is_scaled:
            values *= self.scale
            values += self.offset


class Axis(NamedTuple):
    """A coordinate of one dimension."""

    name: str
    centres: Array
    attributes: Attributes

    @property
    def ascends(self) -> bool:
        return bool(self.centres[0] < self.centres[-1])


def is_axis(side: str, name: Any, attributes: Attributes) -> bool:
    """Whether a coordinate is that of `side`, which is "x" or "y"."""
    return _says(f"{_DEGREES[side]}|{_OTHERS[side]}", name, attributes)


def helper_names(attributes: Iterable[Attributes]) -> set[str]:
    """The variables that only describe others."""
    keys = ("bounds", "climatology", "coordinates")
    return {name for own in attributes for key in keys for name in str(own.get(key, "")).split()}


def mapping_name(attributes: Attributes) -> str:
    """The variable that holds the CRS. The long form is "crs: x y"."""
    return str(attributes.get("grid_mapping", "")).split(":")[0].strip()


def mapped_crs(mapping: Attributes, x: Attributes) -> CRS | None:
    """The CRS of a grid mapping, whose false origin is in the unit of the coordinate `x`."""
    metres = metres_in(x.get("units")) or 1
    origin = {key: metres * float(mapping[key]) for key in mapping if key.startswith("false_")}
    with suppress(CRSError, KeyError):
        crs = CRS.from_cf({**mapping, **origin})
        is_plain = crs.is_geographic and not crs.is_derived and crs.name == "undefined"
        return as_crs(4326 if is_plain and crs.ellipsoid == CRS(4326).ellipsoid else crs)
    return None


def north_up_grid(x: Axis, y: Axis, crs: CRS | None, where: str) -> Grid:
    """The grid of the coordinates, in the CRS's unit. Its rows are reversed if y ascends."""
    across, down = x.centres.astype(float), y.centres.astype(float)[:: -1 if y.ascends else 1]
    if crs is not None and crs.is_projected:
        own = crs.axis_info[0].unit_conversion_factor
        factor = (metres_in(x.attributes.get("units")) or own) / own
        # "feet" serves for both kinds; and "km" stays on coordinates that were since converted.
        if abs(factor - 1) > 1e-5 and factor * own * np.abs([*across, *down]).max() < _MOST_METRES:
            across, down = factor * across, factor * down
    bounds = across.min(), down.min(), across.max(), down.max()
    if crs is None and _says(_DEGREES["x"], x.name, x.attributes) and could_be_degrees(bounds):
        crs = as_crs(4326)
    try:
        return Grid.from_centres(across, down, crs)
    except ValueError as error:
        raise ValueError(f"{error} Resample {where} to a regular grid.") from None


def _says(pattern: str, name: Any, attributes: Attributes) -> bool:
    words = [name, *(attributes.get(key) for key in ("units", "standard_name", "axis"))]
    return any(re.fullmatch(pattern, str(word).lower()) for word in words)
