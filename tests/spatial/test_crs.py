import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from builders import first_map, smooth, uniform_points
from pyproj import CRS, Geod

import spatialsdr as sdr

UTM = (500_000, 1_000_000, 510_000, 1_005_000)
WORLD = (-180, -90, 180, 90)
SPHERE = Geod(a=6_371_008.8, f=0)


def layer(bounds=UTM, crs=32617, name="a", values=None):
    return sdr.Covariates.from_arrays({name: smooth(0) if values is None else values}, bounds, crs)


def points(bounds=UTM, crs=32617):
    return sdr.read_points(uniform_points(200, bounds=bounds), crs=crs)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "crs", [4326, 3857, CRS(32617).to_wkt("WKT1_ESRI")], ids=["degrees", "web", "esri"]
)
def test_points_and_window_in_another_crs(crs):
    window = gpd.GeoSeries([shapely.box(*UTM).buffer(20).segmentize(100)], crs=32617)
    scene = sdr.SpatialScene(points().to_crs(crs), layer(), window=window.to_crs(crs))
    assert scene.crs.to_epsg() == scene.points.crs.to_epsg() == 32617
    assert scene.points.distance(points()).max() < 1e-3
    assert scene.window.symmetric_difference(window[0]).area < 1e-5 * scene.window.area


def test_a_windows_edges_bend_when_reprojected():
    box = gpd.GeoSeries([shapely.box(-83, 50, -79, 52)], crs=4326)
    inside = sdr.read_points([[-81, 50.001], [-81, 51]], crs=4326)
    scene = sdr.SpatialScene(inside, layer((0, 5e6, 1e6, 6e6)), window=box)
    assert scene.n_events == 2


def test_layers_in_two_crss_in_either_order():
    longitude = layer(WORLD, 4326, "longitude", [np.arange(-180, 180, 0.01) + 0.005])
    scenes = [
        sdr.SpatialScene(points(), both) for both in (layer() | longitude, longitude | layer())
    ]
    np.testing.assert_allclose(
        scenes[0].sample().X["longitude"][:200], points().to_crs(4326).geometry.x, atol=0.005
    )
    np.testing.assert_allclose(*(first_map(scene.fit(sdr.DR())) for scene in scenes), atol=1e-8)
    assert scenes[1].covariates.bounds == UTM


def test_maps_are_as_fine_as_a_finer_layer_in_another_crs():
    fine = layer((-81.1, 9, -80.8, 9.2), 4326, "fine", smooth(1, (1000, 1500)))
    grid = sdr.SpatialScene(points(), layer() | fine)._survey.domain.grid
    assert grid.crs.to_epsg() == 32617
    assert grid.cell_area**0.5 == pytest.approx(22.1, rel=0.01)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (
            lambda: sdr.SpatialScene(points(crs=None), layer()),
            "points have no CRS; taking EPSG:32617",
        ),
        (
            lambda: sdr.SpatialScene(points(), layer(crs=None)),
            "layers have no CRS; taking EPSG:32617",
        ),
        (lambda: layer() | layer(crs=None, name="b"), "'b' has no CRS; taking EPSG:32617"),
    ],
)
def test_a_missing_crs_is_borrowed_and_said(make, said):
    with pytest.warns(sdr.DataWarning, match=said):
        assert make().crs.to_epsg() == 32617


@pytest.mark.parametrize(
    "make",
    [
        lambda: sdr.SpatialScene(points().to_crs(4326).set_crs(None, allow_override=True), layer()),
        lambda: sdr.SpatialScene(points().to_crs(4326), layer(crs=None)),
        lambda: sdr.SpatialScene(points((0, 0, 50, 50), 4326), layer((0, 0, 1000, 500), None)),
        lambda: layer(WORLD, 4326) | layer((0, 0, 1000, 500), None, "plot"),
    ],
)
def test_a_missing_crs_that_fits_nothing(make):
    with pytest.raises(ValueError, match="crs="):
        make()


@pytest.mark.parametrize("method", ["halton", "sobol", "uniform", "pixels"])
@pytest.mark.parametrize(("crs", "top", "middle"), [(4326, 60, 30), (3857, 8_399_738, 3_503_550)])
def test_dummies_follow_true_area(method, crs, top, middle):
    bounds = (0, 0, top, top)
    scene = sdr.SpatialScene(points(bounds, crs), layer(bounds, crs, values=smooth(0, (200, 200))))
    sample = scene.sample(None if method == "pixels" else 20_000, method=method)
    assert (sample.coordinates[200:, 1] > middle).mean() == pytest.approx(0.423, abs=0.008)


def test_moments_and_area_are_true_on_the_sphere():
    bounds = (0, 0, 60, 60)
    scene = sdr.SpatialScene(
        points(bounds, 4326), layer(bounds, 4326, values=np.repeat([[1], [0]], 50, 0))
    )
    assert scene.fit(sdr.SIR()).estimator.mean_ == pytest.approx([0.4226], abs=0.001)
    assert scene._survey.domain.area == pytest.approx(
        SPHERE.a**2 * np.pi / 3 * np.sin(np.pi / 3), rel=1e-3
    )


def test_chessboard_squares_are_in_metres_at_every_latitude():
    bounds = (0, 0, 40, 70)
    scene = sdr.SpatialScene(points(bounds, 4326), layer(bounds, 4326))
    squares = scene.folds(200_000).polygons(scene._survey.domain)
    whole = squares[squares.within(shapely.box(1, 1, 39, 69))]
    areas = [abs(SPHERE.geometry_area_perimeter(square)[0]) for square in whole.geometry]
    assert areas == pytest.approx([4e10] * len(whole), rel=0.01)


def test_thinning_bandwidth_is_in_metres():
    bounds = (0, 59, 4, 61)
    scene = sdr.SpatialScene(sdr.read_points([[2, 60]] * 9, crs=4326), layer(bounds, 4326))
    offsets = scene.sample(40_000, thin=True, bandwidth=20_000).removed - [2, 60]
    assert offsets.std(axis=0) * [55_597, 111_195] == pytest.approx([20_000, 20_000], rel=0.06)


def test_longitudes_from_0_to_360():
    longitude = layer((0, -90, 360, 90), 4326, values=[np.arange(360) + 0.5])
    records = pd.DataFrame({"lon": [-79.5, -70.5], "lat": [9, 9]})
    assert sdr.SpatialScene(records, longitude, window=(-85, 0, -60, 20)).sample().X["a"][
        :2
    ].tolist() == [280.5, 289.5]
    fiji = sdr.SpatialScene(
        records.assign(lon=[178.5, -178.5]), longitude, window=(175, 0, 185, 20)
    )
    assert fiji.sample().X["a"][:2].tolist() == [178.5, 181.5]


@pytest.mark.parametrize("window", [(175, 0, -175, 20), shapely.box(175, 0, -175, 20)])
def test_a_window_across_the_antimeridian_is_refused(window):
    with pytest.raises(ValueError, match="antimeridian"):
        sdr.SpatialScene(sdr.read_points([[178, 9]], crs=4326), layer(WORLD, 4326), window=window)


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize("offsets", [(-1, -0.2), (0.3, 2), (-1, 1.5), (-1, 120, 240)])
def test_a_buffer_is_whole_across_the_seam_of_global_layers(west, offsets):
    globe = sdr.Covariates.from_arrays({"a": smooth(0)}, (west, -90, west + 360, 90), 4326)
    scenes = [
        sdr.SpatialScene(
            pd.DataFrame({"lon": (np.add(offsets, seam) + 180) % 360 - 180, "lat": 51.0}),
            globe,
            buffer=300_000,
        )
        for seam in (west, west + 60)
    ]
    assert scenes[0].window.area == pytest.approx(scenes[1].window.area)
    assert scenes[0].window.contains(scenes[0].points.geometry.union_all())
    sample = scenes[0].sample()
    lon = (np.asarray(sample.coordinates)[np.asarray(sample.y) == 0, 0] - west + 180) % 360 - 180
    assert min((lon < 0).mean(), (lon > 0).mean()) > 0.2
