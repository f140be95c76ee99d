"""A fit's points, dummies and folds as tables for a GIS."""

import geopandas as gpd
import pandas as pd
from pyproj import CRS

from .._types import Array
from ..modelling.sample import Sample
from ..spatial.domain import Domain
from ..spatial.sampling.events import Events
from ..spatial.sampling.folds import ChessboardSplit


def sample_table(
    sample: Sample, predictors: pd.DataFrame, board: ChessboardSplit
) -> gpd.GeoDataFrame:
    labels = pd.DataFrame({"event": 1 * sample.is_event, "fold": board.colors(sample.coordinates)})
    return _with_own_columns(labels.join(predictors), sample.X, sample.coordinates, sample.crs)


def scene_tables(
    events: Events, predictors: pd.DataFrame, board: ChessboardSplit, domain: Domain
) -> dict[str, gpd.GeoDataFrame]:
    points = events.points
    labels = pd.DataFrame({"row": points.index.to_flat_index(), "fold": board.colors(events.xy)})
    own = pd.DataFrame(points.drop(columns=points.geometry.name))
    tables = {
        "points": _with_own_columns(labels.join(predictors), own, events.xy, domain.crs),
        "folds": board.polygons(domain),
        "window": gpd.GeoDataFrame(geometry=[domain.window], crs=domain.crs),
    }
    if len(events.dropped):
        dropped = events.dropped.rename(columns={"row": "row_original"})
        tables["dropped"] = dropped.assign(row=dropped.index.to_flat_index())
    return tables


def _with_own_columns(
    table: pd.DataFrame, own: pd.DataFrame, xy: Array, crs: CRS | None
) -> gpd.GeoDataFrame:
    """Our columns, then the user's, renamed where the names meet."""
    own = own.rename(columns={name: f"{name}_original" for name in [*table.columns, "geometry"]})
    joined = pd.concat([table, own.reset_index(drop=True)], axis=1)
    return gpd.GeoDataFrame(joined, geometry=gpd.points_from_xy(*xy.T), crs=crs)
