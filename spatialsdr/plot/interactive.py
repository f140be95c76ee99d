"""A map to pan and zoom, through folium."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_hex

from .._messages import require_extra
from .._types import Array
from ..modelling.fit import Fit
from ..spatial.domain import Domain
from ..spatial.geometry.crs import (
    as_crs,
    bounds_of,
    lattice,
    reproject,
    reproject_geometry,
    wrap_longitudes,
)
from ..spatial.geometry.grid import Grid
from .maps import color_limits

_PIXELS = 900
_MOST_EVENTS, _MOST_COLUMNS = 30_000, 6
_MERCATOR_LIMIT = 85.0


def explore(fit: Fit, tiles: str | None) -> Any:
    require_extra("explore", "folium")
    import folium

    domain = fit.survey.domain
    frame = _Frame(domain)
    if domain.crs is None:
        chart = folium.Map(crs="Simple", tiles=None, prefer_canvas=True, zoom_snap=0.25)
    else:
        chart = folium.Map(tiles=tiles, prefer_canvas=True, control_scale=True, zoom_snap=0.25)
    xmin, ymin, xmax, ymax = frame.bounds
    corners, legend = [[ymin, xmin], [ymax, xmax]], []
    xy = frame.pixel_xy()
    placed = np.isfinite(xy).all(axis=1)
    values = np.full((len(fit.gradients.names), len(xy)), np.nan)
    values[:, placed] = fit.predictor_maps().values_at(xy[placed])
    for name, cells in zip(fit.gradients.names, values, strict=True):
        limits = color_limits(cells)
        image = colormaps["viridis"](Normalize(*limits)(cells.reshape(frame.shape)), bytes=True)
        folium.raster_layers.ImageOverlay(
            image, corners, name=name, opacity=0.85, show=name == "SP1"
        ).add_to(chart)
        legend.append(_legend_row(name, *limits))
    outline = shapely.geometry.mapping(frame.shown(domain.window.boundary))
    folium.GeoJson(outline, lambda _: {"color": "black", "weight": 1.5}, name="window").add_to(
        chart
    )
    events = fit.survey.events
    rows = np.sort(np.random.default_rng(0).permutation(len(events.xy))[:_MOST_EVENTS])
    folium.GeoJson(
        _features(
            shapely.get_coordinates(frame.shown(shapely.points(events.xy[rows]))),
            events.points.iloc[rows],
        ),
        name="events" if len(rows) == len(events.xy) else f"events ({len(rows):,} at random)",
        marker=folium.CircleMarker(
            radius=3 if len(rows) < 5000 else 1.5,
            color="white",
            weight=0.6,
            fill_color="black",
            fill_opacity=1,
        ),
        on_each_feature=folium.JsCode("(event, dot) => dot.bindTooltip(event.properties.label)"),
    ).add_to(chart)
    folium.LayerControl(collapsed=False).add_to(chart)
    box = (
        "position:fixed; bottom:28px; right:10px; z-index:999; background:white; "
        "padding:6px; font:12px sans-serif"
    )
    root: Any = chart.get_root()
    root.html.add_child(folium.Element(f'<div style="{box}">{"".join(legend)}</div>'))
    chart.fit_bounds(corners)
    return chart


class _Frame:
    """The browser's coordinates: lon/lat, or without a CRS the scene's own, scaled to fit."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._meridian = 0.0 if domain.crs is None else _middle_longitude(domain)
        self.bounds = bounds_of(
            shapely.get_coordinates(self.shown(shapely.points(lattice(domain.bounds))))
        )
        xmin, ymin, xmax, ymax = self.bounds
        if domain.crs is not None:
            ymin, ymax = max(ymin, -_MERCATOR_LIMIT), min(ymax, _MERCATOR_LIMIT)
            self.bounds = xmin, ymin, xmax, ymax
            # Web maps space their rows as Mercator does.
            ymin, ymax = np.degrees(np.arcsinh(np.tan(np.radians([ymin, ymax]))))
        side = max(xmax - xmin, ymax - ymin) / _PIXELS
        self.shape = int((ymax - ymin) / side) + 1, int((xmax - xmin) / side) + 1
        self._grid = Grid.from_bounds((xmin, ymin, xmax, ymax), self.shape)

    def shown(self, shapes: Any) -> Any:
        if self.domain.crs is None:
            return shapely.transform(shapes, lambda xy: (xy - self.domain.bounds[:2]) / self._unit)
        degrees = reproject_geometry(shapes, self.domain.crs, as_crs(4326))
        # Leaflet carries on past 180°, so a map across the date line can stay in one piece.
        turn = self._meridian - 180, -90, self._meridian + 180, 90
        return shapely.transform(degrees, lambda xy: wrap_longitudes(xy, turn))

    def pixel_xy(self) -> Array:
        """Where each pixel of the picture lies in the scene."""
        xy = self._grid.centres()
        if self.domain.crs is None:
            return xy * self._unit + self.domain.bounds[:2]
        xy[:, 1] = np.degrees(np.arctan(np.sinh(np.radians(xy[:, 1]))))
        return reproject(xy, as_crs(4326), self.domain.crs)

    @property
    def _unit(self) -> float:
        return float(max(np.subtract(self.domain.bounds[2:], self.domain.bounds[:2])) / 64)


def _middle_longitude(domain: Domain) -> float:
    middle = np.reshape(domain.bounds, (2, 2)).mean(axis=0, keepdims=True)
    return float(np.nan_to_num(reproject(middle, domain.crs, as_crs(4326))[0, 0]))


def _features(xy: Array, points: pd.DataFrame) -> dict[str, Any]:
    table = pd.DataFrame(points).drop(columns=points.geometry.name).iloc[:, :_MOST_COLUMNS]
    labels = [
        "<br>".join(
            [
                f"row {_inert(row)}",
                *(f"{_inert(n)}: {_inert(v)}" for n, v in zip(table, values, strict=True)),
            ]
        )
        for row, *values in table.itertuples(name=None)
    ]
    return {
        "type": "FeatureCollection",
        "features": [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": place},
                "properties": {"label": label},
            }
            for place, label in zip(xy.round(6).tolist(), labels, strict=True)
        ],
    }


def _inert(value: Any) -> str:
    """Folium passes its page through a template engine twice, so braces need escaping too."""
    return escape(str(value)).replace("{", "&#123;").replace("}", "&#125;")


def _legend_row(name: str, low: float, high: float) -> str:
    stops = ",".join(to_hex(color) for color in colormaps["viridis"](np.linspace(0, 1, 8)))
    bar = (
        f"display:inline-block;width:100px;height:10px;background:linear-gradient(to right,{stops})"
    )
    return f'<div><b>{name}</b> {low:.2g} <span style="{bar}"></span> {high:.2g}</div>'
