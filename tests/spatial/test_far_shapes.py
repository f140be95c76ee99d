"""Shapes, datums and windows from beyond the layers' own frame."""

import warnings

import geopandas as gpd
import numpy as np
import pytest
import shapely
from builders import PLOT, smooth, uniform_points, write_raster

import spatialsdr as sdr


def layers(bounds, crs, shape=(20, 20)):
    return sdr.Covariates.from_arrays({"a": smooth(0, shape)}, bounds, crs)


@pytest.mark.filterwarnings("error::spatialsdr.DataWarning")
@pytest.mark.parametrize(
    ("crs", "home", "far"),
    [
        (32755, (147, -42), (-40, -10, -25, 50)),
        (3035, (10, 52), (-178, -60, -160, -45)),
        (27700, (-2, 54), (80, -8, 96, 9)),
    ],
)
def test_polygons_on_the_far_side_cover_nothing(crs, home, far):
    x, y = gpd.GeoSeries([shapely.Point(home)], crs=4326).to_crs(crs).get_coordinates().iloc[0]
    near = gpd.GeoSeries([shapely.box(x, y, x + 500, y + 2000)], crs=crs).to_crs(4326)[0]
    parks = gpd.GeoDataFrame({"park": [1, 2]}, geometry=[near, shapely.box(*far)], crs=4326)
    like = layers((x, y, x + 2000, y + 2000), crs)
    found = sdr.derive.polygon_attribute(parks, "park", like).to_arrays()["park"]
    np.testing.assert_equal(found, np.tile([1] * 5 + [np.nan] * 15, (20, 1)))
    metres = sdr.derive.distance(parks, like).to_arrays()["distance"]
    np.testing.assert_allclose(metres[10], (np.arange(50, 2000, 100) - 500).clip(0), rtol=0.01)


@pytest.mark.parametrize(("west", "span"), [(0, (-18, 27)), (-180, (333, 351)), (-180, (171, 198))])
def test_polygons_count_longitude_either_way(west, span):
    zone = gpd.GeoDataFrame({"z": [3]}, geometry=[shapely.box(span[0], 0, span[1], 9)], crs=4326)
    like = layers((west, -9, west + 360, 9), 4326, (2, 40))
    covered = (np.arange(west + 4.5, west + 360, 9) - span[0]) % 360 < span[1] - span[0]
    found = sdr.derive.polygon_attribute(zone, "z", like).to_arrays()["z"]
    assert ((found == 3) == [covered, [False] * 40]).all()
    assert ((sdr.derive.distance(zone, like).to_arrays()["distance"][0] == 0) == covered).all()


@pytest.mark.parametrize(
    ("crs", "is_guessed"), [("+proj=longlat +ellps=bessel", True), (4230, False), (4258, False)]
)
def test_a_guessed_datum_shift_is_told(crs, is_guessed):
    like = layers((480e3, 5.52e6, 520e3, 5.56e6), 32632)
    places = gpd.GeoSeries(shapely.points(uniform_points(9, 0, (8.9, 49.9, 9.1, 50.1))), crs=crs)
    with warnings.catch_warnings(record=True, action="always") as told:
        sdr.SpatialScene(
            places, like, window=gpd.GeoSeries([places.union_all().buffer(1)], crs=crs)
        )
        sdr.derive.distance(places, like)
    text = " ".join(str(warning.message) for warning in told)
    for what in ("points", "window", "shapes"):
        assert (f"the {what} may lie a few hundred metres off" in text) == is_guessed


@pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
def test_a_map_fills_a_window_wider_than_the_fitted_one(tmp_path, monkeypatch):
    # The file is too large for memory, and the window's part of it is not.
    monkeypatch.setattr("spatialsdr.spatial.layers.covariates._CELLS_IN_MEMORY", 3000)
    path, corner = write_raster(tmp_path / "a.tif", smooth(0)), (600, 0, 1000, 200)
    fit = sdr.SpatialScene(uniform_points(80, 0, corner), path, window=corner).fit(sdr.SIR())
    wide = fit.predictors(window=PLOT).to_arrays()["SP1"]
    assert abs(np.corrcoef(wide.ravel(), smooth(0).ravel())[0, 1]) == pytest.approx(1)


def test_a_shapefile_is_read_in_the_encoding_given(tmp_path):
    soils = gpd.GeoDataFrame({"soil": ["hnědozem"]}, geometry=[shapely.box(*PLOT)], crs=32633)
    soils.to_file(path := tmp_path / "soils.shp", encoding="cp1250")
    path.with_suffix(".cpg").unlink()
    like = layers(PLOT, 32633)
    with warnings.catch_warnings(action="error", category=sdr.DataWarning):
        sdr.derive.distance(path, like, encoding="cp1250")
        layer = sdr.derive.polygon_attribute(path, "soil", like, encoding="cp1250")
    assert layer.at([[1, 1]])["soil"].tolist() == ["hnědozem"]
