"""Derived layers and dummies against geodesics and known shares."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from builders import PLOT, plot_layers, smooth
from pyproj import Geod, Transformer

import spatialsdr as sdr

GROUND = Geod(ellps="WGS84")
FAR_PLACES = {
    "ESRI:54008": (-100, 45),
    "ESRI:54009": (120, -40),
    "EPSG:8857": (140, 55),
    "EPSG:6933": (-70, -52),
    "EPSG:3857": (25, 68),
    "EPSG:3031": (100, -62),
    "EPSG:3035": (58, 66),
    "EPSG:5070": (-150, 62),
    "EPSG:32632": (30, 50),
    "EPSG:2263": (-100, 25),
}


@pytest.mark.parametrize(("seed", "crs"), list(enumerate(FAR_PLACES)))
def test_distance_slope_and_aspect_agree_with_geodesics(seed, crs):
    generator = np.random.default_rng(seed)
    to_map = Transformer.from_crs(4326, crs, always_xy=True)
    place = FAR_PLACES[crs] + generator.uniform(-3, 3, 2)
    x, y = to_map.transform(*place)
    steps = 100 * np.arange(-15, 16)
    lon, lat = to_map.transform(*np.meshgrid(x + steps, y - steps), direction="INVERSE")
    summit = GROUND.fwd(*place, generator.uniform(0, 360), generator.uniform(3e4, 3e5))[:2]
    uphill, _, far = GROUND.inv(lon, lat, 0 * lon + summit[0], 0 * lat + summit[1])
    slope = generator.uniform(5, 40)
    bounds = (x - 1550, y - 1550, x + 1550, y + 1550)
    cone = sdr.Covariates.from_arrays({"z": -np.tan(np.radians(slope)) * far}, bounds, crs)
    peak = gpd.GeoSeries([shapely.Point(summit)], crs=4326)
    found = (sdr.derive.terrain(cone) | sdr.derive.distance(peak, cone)).to_arrays()
    np.testing.assert_allclose(found["distance"], far, rtol=0.01)
    np.testing.assert_allclose(found["slope"], slope, rtol=0.01)
    np.testing.assert_allclose(found["northness"], -np.cos(np.radians(uphill)), atol=0.01)
    np.testing.assert_allclose(found["eastness"], -np.sin(np.radians(uphill)), atol=0.01)


def test_window_across_greenwich_on_layers_from_0_to_360():
    east = np.tile(np.arange(360.0), (180, 1))
    world = sdr.Covariates.from_arrays({"east": east}, (0, -90, 360, 90), 4326)
    points = sdr.read_points(np.array([[-15.5, 45], [5.5, 45]]), crs=4326)
    scene = sdr.SpatialScene(points, world, window=(-20, 40, 10, 50))
    assert scene.n_events == 2
    assert set(scene.sample(method="pixels").X["east"]) == {*range(340, 360), *range(10)}


@pytest.mark.parametrize("method", ["halton", "pixels"])
def test_dummies_follow_sparse_counts(method):
    counts = np.zeros((50, 100))
    counts[10, 10], counts[40, 80] = 30, 90
    bias = sdr.Covariates.from_arrays({"visits": counts}, PLOT)
    scene = sdr.SpatialScene(np.array([[105, 395], [805, 95]]), plot_layers(), bias=bias)
    sample = scene.sample(method=method)
    effort = bias.at(sample.coordinates[sample.y == 0])["visits"]
    assert len(effort) >= 2000
    assert effort.value_counts(normalize=True).to_dict() == pytest.approx(
        {90: 0.75, 30: 0.25}, abs=0.01
    )


@pytest.mark.parametrize("fill", [255, -999.9, 9999, 65535, -32767, 1e20, 2**31 - 1])
def test_fill_values_are_refused_with_advice_that_works(fill):
    cover = 50 + 10 * smooth(0)
    cover[:2] = fill
    with pytest.raises(ValueError, match="nodata=") as refusal:
        sdr.Covariates.from_arrays({"cover": cover}, PLOT)
    advised = float(str(refusal.value).split("nodata=")[1].split(",")[0])
    read = sdr.Covariates.from_arrays({"cover": cover}, PLOT, nodata=advised).to_arrays()
    np.testing.assert_equal(np.isnan(read["cover"]), cover == fill)
