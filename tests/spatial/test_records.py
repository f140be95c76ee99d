"""Snapping, and one record a cell."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from builders import PLOT, plot_layers, smooth, uniform_points, write_raster
from pyproj import Geod

import spatialsdr as sdr
from spatialsdr.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
COARSE = sdr.Covariates.from_arrays({n: smooth(i, (10, 20), 1) for i, n in enumerate("ab")}, PLOT)


def records(count=600):
    table = pd.DataFrame(uniform_points(count).round(-1) * 0.99 + 1.5, columns=["x", "y"])
    return table.assign(sp=np.resize(list("pqq"), count), tag=range(count))


def occupied(table):
    return len((table[["x", "y"]] // 50).drop_duplicates())


def test_one_record_a_cell_accounts_for_every_row_in_any_order():
    table = records().assign(count=2, reason="survey")
    table.loc[7, "x"] = -5
    with pytest.warns(sdr.DataWarning, match="1,198 records count as"):
        scene = sdr.SpatialScene(table, COARSE, one_per_cell=True)
    assert scene.n_events == len(scene.points) == occupied(scene.points) == occupied(table.drop(7))
    assert sorted([*scene.points.index, *scene.dropped.index]) == list(table.index)
    assert set(scene.dropped["reason"]) == {"outside the window", "another record in its cell"}
    assert set(scene.dropped["reason_original"]) == {"survey"}
    shuffled = table.sample(frac=1, random_state=1, ignore_index=True)
    again = sdr.SpatialScene(shuffled, COARSE, one_per_cell=True)
    assert set(again.points["tag"]) == set(scene.points["tag"])


def test_no_species_loses_a_cell_to_another():
    table = records()
    scene = sdr.SpatialScene(table, COARSE, one_per_cell=True)
    each = sdr.fit_each(scene, "sp", sdr.SIR(), n_shifts=19).table
    for name, rows in table.groupby("sp"):
        own, alone = scene.subset("sp == @name"), sdr.SpatialScene(rows, COARSE, one_per_cell=True)
        assert own.n_events == each.loc[name, "n_events"] == occupied(rows)
        assert list(own.points.index) == list(alone.points.index)
        assert list(own.dropped.index) == list(alone.dropped.index)
    twice = scene.subset("tag > 300").subset("sp == 'p'")
    assert twice.n_events == occupied(table.query("tag > 300 and sp == 'p'"))


def test_a_target_group_is_thinned_like_the_events():
    scene = sdr.SpatialScene(records(90), COARSE, target_group=records(), one_per_cell=True)
    assert (scene.sample().y == 0).sum() == occupied(records())


def test_dropped_repeats_stay_as_they_were_given():
    layers = sdr.Covariates.from_arrays({"a": smooth(0, (4, 4), 1)}, (4e5, 0, 6e5, 2e5), 32631)
    table = sdr.read_points(uniform_points(40, 0, (2.5, 0.2, 3.5, 1.5)), crs=4326)
    dropped = sdr.SpatialScene(table, layers, one_per_cell=True).dropped
    assert len(dropped) > 20
    assert dropped.geom_equals(table.loc[dropped.index]).all()


@pytest.mark.parametrize("shape", [(25, 50), (40, 300)])
def test_snapping_finds_the_nearest_land(shape):
    values = smooth(0, shape)
    layers = sdr.Covariates.from_arrays({"a": np.where(values > 0, values, np.nan)}, PLOT)
    rows, columns = np.nonzero(values > 0)
    high, wide = np.divide((500, 1000), shape)
    x, y = columns * wide, 500 - rows * high
    land = shapely.STRtree(shapely.box(x, y - high, x + wide, y))
    xy = uniform_points(500, 1, (-30, -30, 1030, 530))
    gaps = land.query_nearest(shapely.points(xy), return_distance=True, all_matches=False)[1]
    with pytest.warns(sdr.DataWarning, match=f"Moved {((gaps > 0) & (gaps <= 15)).sum()} of 500"):
        scene = sdr.SpatialScene(xy, layers, snap=15)
    points = scene.points
    assert list(points.index) == list(np.flatnonzero(gaps <= 15))
    np.testing.assert_allclose(points["snap_distance"], gaps[points.index], atol=0.03)
    moved = np.hypot(*(points.get_coordinates() - xy[points.index]).T.to_numpy())
    np.testing.assert_allclose(points["snap_distance"], moved)
    assert (scene.dropped.get_coordinates() == xy[gaps > 15]).all(axis=None)


def test_snapping_into_a_window_that_cuts_cells():
    window = shapely.box(*PLOT).difference(shapely.box(402, 202, 420, 220))
    scene = sdr.SpatialScene([[419, 219], [403, 203], [5, 5]], COARSE, window=window, snap=3)
    np.testing.assert_allclose(scene.points["snap_distance"], [2**0.5, 0], atol=0.01)
    assert window.covers(scene.points.union_all())


def test_snapping_in_metres_across_the_antimeridian():
    values = np.full((180, 360), np.nan)
    values[28:32, :3] = smooth(0, (4, 3))
    layers = sdr.Covariates.from_arrays({"a": values}, (-180, -90, 180, 90), 4326)
    table = sdr.read_points([[179.9, 60.5], [179.5, 60.5], [-178, 60]], crs=4326)
    scene = sdr.SpatialScene(table, layers, snap=10_000)
    metres = Geod(ellps="WGS84").inv(179.9, 60.5, 180, 60.5)[2]
    assert scene.points["snap_distance"].to_dict() == pytest.approx({0: metres, 2: 0}, rel=0.01)


@pytest.mark.parametrize("snap", [0, -1, np.nan, "far"])
def test_snap_must_be_a_distance(snap):
    with pytest.raises(ValueError, match="snap must be a positive number"):
        sdr.SpatialScene(records(), plot_layers(), snap=snap)


def test_both_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = records().query("x < 930")
    gpd.GeoDataFrame(geometry=gpd.points_from_xy(table.x, table.y)).to_parquet("p.parquet")
    write_raster("a.tif", smooth(0, (10, 18), 1), (0, 0, 900, 500))
    flags = "--snap 40 --one-per-cell --quick --method sir --out out"
    assert main(["fit", "p.parquet", "a.tif", *flags.split()]) == 0
    cells = occupied(table.assign(x=table.x.clip(upper=899)))
    assert f"{cells} events" in capsys.readouterr().out
    reasons = pd.read_csv("out/dropped.csv")["reason"]
    assert reasons.value_counts().to_dict() == {"another record in its cell": len(table) - cells}
