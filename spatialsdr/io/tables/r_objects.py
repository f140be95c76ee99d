"""R's data frames, and the objects of sf and spatstat, as pandas and shapely ones."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from ..paths import kind_of, reading

R_KINDS = {".rdata", ".rda", ".rds"}
_REMEDY = "If R can load it, save the table alone with saveRDS()."
Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class Image:
    """A spatstat image, as the x, y and value of each pixel's centre."""

    pixels: pd.DataFrame


def r_objects(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """The file's objects by name. The members of a list are named as in R, list$member."""
    # Imported here because rdata loads xarray, which is slow.
    from rdata.conversion import DEFAULT_CLASS_MAP, convert

    from .r_parser import parse_r

    # The parser raises errors of many kinds on a damaged file.
    with reading(path, "R data", Exception, remedy=_REMEDY), warnings.catch_warnings():
        # Classes such as tibble are read as what lies beneath them.
        warnings.filterwarnings("ignore", "Missing constructor|Unknown file type|Wrong extension")
        warnings.filterwarnings("error", "Exception while decoding")
        try:
            parsed = parse_r(path.read_bytes(), encoding)
            content = convert(
                parsed,
                constructor_dict={**DEFAULT_CLASS_MAP, **_CLASSES},
                default_encoding=encoding or parsed.extra.encoding or "utf-8",
            )
        except UserWarning as fault:
            raise ValueError(f"{fault}. Name the text's encoding with encoding=.") from None
    is_single = kind_of(path) == ".rds" or not isinstance(content, dict)
    return dict(_members({path.stem: content} if is_single else content))


def _members(objects: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, member in objects.items():
        if isinstance(member, dict):
            yield from _members(member, f"{prefix}{name}$")
        else:
            yield f"{prefix}{name}", member


def _floats(values: Any) -> np.ndarray:
    """R's NA becomes a plain NaN, of which arithmetic does not complain."""
    floats = np.asarray(values, dtype=float)
    return np.where(np.ma.getmaskarray(values) | np.isnan(floats), np.nan, floats)


def _factor(codes: Any, attrs: Attributes) -> pd.Categorical:
    # A level may itself be NA, which pandas does not allow.
    places, levels = pd.factorize(np.asarray(attrs["levels"], dtype=object))
    return pd.Categorical.from_codes(
        np.append(-1, places)[np.nan_to_num(_floats(codes)).astype(int).ravel()],
        [str(level) for level in levels],
        ordered="ordered" in attrs["class"],
    )


def _date(days: Any, attrs: Attributes) -> Any:
    days = _floats(days)
    return np.where(np.isfinite(days), days, np.nan).astype("datetime64[D]").astype("datetime64[s]")


def _time(seconds: Any, attrs: Attributes) -> Any:
    times = pd.to_datetime(_floats(seconds), unit="s", utc=True, errors="coerce")
    return times.tz_convert(str(attrs.get("tzone", [""])[0]) or "UTC").array


def _time_in_parts(parts: Any, attrs: Attributes) -> Any:
    """As strptime() gives it. R counts years from 1900 and months from 0."""
    names = ("year", "mon", "mday", "hour", "min", "sec")
    year, month, day, hour, minute, second = (_floats(parts[name]) for name in names)
    days = pd.to_datetime({"year": year + 1900, "month": month + 1, "day": day}, errors="coerce")
    times = pd.DatetimeIndex(days) + pd.to_timedelta(3600 * hour + 60 * minute + second, unit="s")
    zone = str(attrs.get("tzone", [""])[0]) or "UTC"
    return times.tz_localize(zone, ambiguous=_floats(parts["isdst"]) > 0, nonexistent="NaT").array


def _table(columns: Any, attrs: Attributes) -> pd.DataFrame:
    from rdata.conversion import dataframe_constructor

    flat = {
        name: part for pair in dict(columns).items() for name, part in _plain_columns(*pair).items()
    }
    return dataframe_constructor(flat, attrs).rename(columns=str).reset_index(drop=True)


def _plain_columns(name: str, column: Any) -> dict[str, Any]:
    """A column may be a table, or a matrix as scale() leaves. Their parts are named as in R."""
    if hasattr(column, "dims"):
        labels = column.coords.get(column.dims[-1]) if column.ndim == 2 else None
        column = column.values if labels is None else pd.DataFrame(column.values, None, labels)
    if isinstance(column, np.ndarray) and column.ndim == 2:
        column = pd.DataFrame(_floats(column)).rename(columns=lambda number: number + 1)
    if not isinstance(column, pd.DataFrame):
        return {name: list(column.values()) if isinstance(column, dict) else column}
    return {
        name if column.shape[1] == 1 else f"{name}.{label}": part.array
        for label, part in column.items()
    }


def _integer64(bits: Any, attrs: Attributes) -> Any:
    values = np.asarray(bits).view(np.int64)
    return pd.arrays.IntegerArray(values, values == np.iinfo(np.int64).min)


def _sf_shape(coordinates: Any, attrs: Attributes) -> BaseGeometry:
    def flat(part: Any) -> Any:
        return (
            [flat(p) for p in part] if isinstance(part, list) else _floats(part)[..., :2].tolist()
        )

    kind = str(attrs["class"][1])
    if kind == "GEOMETRYCOLLECTION":
        return shapely.GeometryCollection(coordinates)
    if kind == "POINT" and np.isnan(flat(coordinates)).any():
        return shapely.Point()
    return shapely.geometry.shape({"type": kind, "coordinates": flat(coordinates)})


def _sf_column(shapes: Any, attrs: Attributes) -> Any:
    # Before version 0.9, sf kept an EPSG code and a PROJ string.
    stated = (attrs["crs"].get(key, [None])[0] for key in ("wkt", "epsg", "proj4string"))
    crs = next((str(form) for form in stated if form), None)
    return gpd.array.from_shapely(
        list(shapes.values()) if isinstance(shapes, dict) else shapes, crs=crs
    )


def _sf_table(columns: Any, attrs: Attributes) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(_table(columns, attrs), geometry=str(attrs["sf_column"][0]))


def _window(owin: Any, attrs: Attributes) -> BaseGeometry:
    if "bdry" in owin:
        rings = owin["bdry"].values() if isinstance(owin["bdry"], dict) else owin["bdry"]
        area = shapely.Polygon()
        # A ring within another is a hole.
        for ring in rings:
            area ^= shapely.make_valid(shapely.Polygon(np.column_stack([ring["x"], ring["y"]])))
        return area
    (xmin, xmax), (ymin, ymax) = _floats(owin["xrange"]), _floats(owin["yrange"])
    inside = np.asarray(owin.get("m", [[True]]), dtype=np.int8)
    y, x = np.linspace(ymin, ymax, len(inside) + 1), np.linspace(xmin, xmax, inside.shape[1] + 1)
    rows, ends = np.nonzero(np.diff(inside, prepend=0, append=0))
    return shapely.union_all(
        shapely.box(x[ends[::2]], y[rows[::2]], x[ends[1::2]], y[rows[::2] + 1])
    )


def _pattern(ppp: Any, attrs: Attributes) -> pd.DataFrame:
    points = pd.DataFrame({"x": _floats(ppp["x"]), "y": _floats(ppp["y"])})
    if isinstance(marks := ppp.get("marks"), pd.DataFrame):
        marks = marks.rename(columns={"x": "x_mark", "y": "y_mark"})
        points = points.join(marks)
    elif marks is not None:
        points["marks"] = marks
    points.attrs["window"] = ppp["window"].wkt
    return points


def _image(im: Any, attrs: Attributes) -> Image:
    x, y = np.meshgrid(_floats(im["xcol"]), _floats(im["yrow"]))
    values = im["v"] if isinstance(im["v"], pd.Categorical) else _floats(im["v"]).ravel()
    return Image(pd.DataFrame({"x": x.ravel(), "y": y.ravel(), "value": values}))


_CLASSES: dict[Any, Any] = {
    "factor": _factor,
    "ordered": _factor,
    "Date": _date,
    "POSIXct": _time,
    "POSIXlt": _time_in_parts,
    "data.frame": _table,
    "integer64": _integer64,
    **dict.fromkeys(["XY", "XYZ", "XYM", "XYZM"], _sf_shape),
    "sfc": _sf_column,
    "sf": _sf_table,
    "owin": _window,
    "ppp": _pattern,
    "im": _image,
}
