import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from builders import PLOT, plot_layers, preferring, smooth, uniform_points, write_raster
from pyproj import Geod, Transformer

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
CORNERS = np.array([[0, 0], [1000, 0], [1000, 500], [0, 500]], float)


def surveyed(xy, bearing=25, origin=(-79.86, 9.15), crs=4326):
    """Where a surveyor ends up who walks from the origin, with the y axis on a bearing."""
    azimuth = bearing + np.degrees(np.arctan2(*xy.T))
    lon, lat, _ = Geod(ellps="WGS84").fwd(
        *np.tile(origin, (len(xy), 1)).T, azimuth, np.hypot(*xy.T)
    )
    return np.column_stack(Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat))


@pytest.mark.parametrize("in_degrees", [False, True])
@pytest.mark.parametrize(
    ("crs", "origin", "bearing"),
    [
        (32617, (-79.86, 9.15), 25),
        (2264, (-79, 36), 200),
        (3857, (25, 61), 90),
        ("ESRI:54008", (102, 30), 0),
        (4326, (179.998, -17), 310),
    ],
)
def test_a_geotiff_opens_where_the_plot_is(tmp_path, crs, origin, bearing, in_degrees):
    corners = np.hstack([CORNERS, surveyed(CORNERS, bearing, origin, 4326 if in_degrees else crs)])
    xy = uniform_points(60) // 10 * 10 + np.random.default_rng(0).choice([0.3, 9.7], (60, 2))
    truth = surveyed(xy, bearing, origin, crs)
    truth[:, 0] += 360 * (crs == 4326) * (truth[:, 0] < 0)
    path = sdr.write_geotiff(sdr.georeference(plot_layers("a"), corners, crs), tmp_path / "a.tif")
    with rasterio.open(path) as raster:
        assert raster.crs == rasterio.CRS.from_user_input(crs)
        found = np.ravel(list(raster.sample(truth)))
    columns, rows = (xy // 10).astype(int).T
    np.testing.assert_allclose(found, smooth(0)[49 - rows, columns], rtol=1e-6)
    placed = sdr.georeference(xy, corners, crs).get_coordinates()
    np.testing.assert_allclose(placed, truth, atol=1e-6 if crs == 4326 else 0.2, rtol=0)


def test_the_fit_is_the_same_on_the_plot_and_on_the_map():
    layers = plot_layers() | sdr.Covariates.from_arrays({"d": smooth(5, (25, 50))}, PLOT)
    layers |= sdr.derive.distance(shapely.Point(300, 100), layers)
    xy, corners = preferring(layers, lambda v: v.a - v.d), np.hstack([CORNERS, surveyed(CORNERS)])
    points, maps, window = (
        sdr.georeference(thing, corners, 32617) for thing in (xy, layers, shapely.box(*PLOT))
    )
    scene = sdr.SpatialScene(points, maps, window=window)
    assert sum("25.0° from true north" in note for note in scene.notes) == 1
    before = sdr.SpatialScene(xy, layers).fit(sdr.SIR())
    np.testing.assert_allclose(scene.fit(sdr.SIR()).loadings, before.loadings, atol=1e-6)


def test_the_misfit_is_reported():
    # Stretching x and squeezing y in these proportions is orthogonal to any turn, shift or scale.
    errors = (CORNERS - [500, 250]) * [0.002, -0.008]
    with pytest.warns(sdr.DataWarning, match=r"metre is 1.0000 m.* 2.24 m \(RMS\)"):
        sdr.georeference([[1, 1]], np.hstack([CORNERS, surveyed(CORNERS + errors)]), 32617)


def test_posts_in_every_form(tmp_path):
    lonlat, utm = surveyed(CORNERS), surveyed(CORNERS, crs=32617)
    table = pd.DataFrame(np.hstack([lonlat, CORNERS]), columns=["lon", "lat", "gx", "gy"])
    table.to_csv(tmp_path / "posts.csv", sep=";", decimal=",", index=False)
    shapes = gpd.GeoDataFrame(table[["gx", "gy"]], geometry=shapely.points(lonlat), crs=4326)
    shapes.to_file(tmp_path / "posts.gpkg")
    eastings = pd.DataFrame(np.hstack([CORNERS, utm]), columns=["x", "y", "Easting", "Northing"])
    two = {tuple(plot): tuple(post) for plot, post in zip(CORNERS[:2], utm, strict=False)}
    for posts in (table, tmp_path / "posts.csv", tmp_path / "posts.gpkg", eastings, two):
        placed = sdr.georeference(CORNERS, posts, 32617)
        np.testing.assert_allclose(placed.get_coordinates(), utm, atol=0.02, rtol=0)
    placed = sdr.georeference(CORNERS, eastings, 4326, corners_crs=32617)
    np.testing.assert_allclose(placed.get_coordinates(), lonlat, atol=1e-6, rtol=0)


def test_a_mirrored_plot_must_be_declared():
    corners = np.hstack([CORNERS[:, ::-1], surveyed(CORNERS)])
    with pytest.raises(ValueError, match="mirrored=True"):
        sdr.georeference([[100, 700]], corners, 4326)
    placed = sdr.georeference([[100, 700]], corners, 4326, mirrored=True).get_coordinates()
    np.testing.assert_allclose(placed, surveyed(np.array([[700, 100]])), atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("corners", "message"),
    [
        (np.hstack([CORNERS, surveyed(CORNERS[[0, 1, 3, 2]])]), "paired with its own"),
        (np.hstack([CORNERS, surveyed(CORNERS)[:, ::-1]]), "longitude comes first"),
        (np.hstack([CORNERS / 0.3048, surveyed(CORNERS)]), "0.305 times as far"),
        (surveyed(CORNERS), "on the plot and on the map"),
        ({(0, 0): (5e5, 1e6)}, "two posts or more; got 1"),
        ({(0, 0): (5e5, 1e6), (9, 0): (np.nan, 1e6)}, "four coordinates"),
        (pd.DataFrame({"lon": [1], "lat": [2]}), "the columns are 'lon', 'lat'"),
    ],
)
def test_posts_that_cannot_be_right(corners, message):
    with pytest.raises(ValueError, match=message):
        sdr.georeference(CORNERS, corners, 32617)


def test_what_has_a_crs_is_refused():
    with pytest.raises(ValueError, match="with no CRS, can be placed; got EPSG:32617"):
        sdr.georeference(sdr.read_points(CORNERS, crs=32617), {}, 32617)


def test_a_scene_is_refused(bei):
    with pytest.raises(TypeError, match="as from read_points or read_covariates"):
        sdr.georeference(bei, {}, 32617)


@pytest.mark.parametrize("bearing", [0, 37, 90, 180, 270])
def test_files_and_bounds_with_stems_on_the_boundary(tmp_path, monkeypatch, bearing):
    monkeypatch.chdir(tmp_path)
    posts = np.hstack([CORNERS, surveyed(CORNERS, bearing, (-81, 0.01), 32617)])
    posts = pd.DataFrame(posts, columns=["gx", "gy", "easting", "northing"])
    posts.to_csv("posts.csv", sep=";", decimal=",", index=False)
    xy = shapely.get_coordinates(shapely.segmentize(shapely.box(*PLOT), 37))
    pd.DataFrame(xy, columns=["e", "n"]).to_csv("stems.csv", index=False)
    x, y = (axis.ravel() for axis in np.meshgrid(range(0, 1000, 50), range(0, 500, 50)))
    pd.DataFrame({"x": x, "y": y, "P": x + y}).to_csv("corners.csv", index=False)
    pd.DataFrame({"x": x + 25, "y": y + 25, "K": x - y}).to_csv("centres.csv", index=False)
    write_raster("height.tif", smooth(0))

    def placed(thing, **reading):
        return sdr.georeference(thing, "posts.csv", 32617, **reading)

    layers = placed("corners.csv", anchor="corner") | placed("centres.csv") | placed("*.tif")
    stems = placed("stems.csv", x="e", y="n")
    assert layers.names == ["P", "K", "height"]
    for window in (placed(PLOT), None):
        assert sdr.SpatialScene(stems, layers, window=window).n_events == len(xy)
    beyond = placed(np.vstack([xy, [[500, -0.001]]]))
    assert sdr.SpatialScene(beyond, layers, window=placed(PLOT)).dropped.index.tolist() == [len(xy)]
    pd.DataFrame({"x": x + 1, "y": y + 1, "P": x + y}).to_csv("off.csv", index=False)
    with pytest.raises(ValueError, match="half a cell off"):
        sdr.SpatialScene(stems, placed("off.csv"), window=placed((1, 1, 1001, 501)))


@pytest.mark.parametrize(("zone", "is_wrong"), [(32617, False), (32618, False), (32620, True)])
def test_a_far_zone_is_questioned(zone, is_wrong):
    with pytest.warns(sdr.DataWarning) as told:
        sdr.georeference(CORNERS, np.hstack([CORNERS, surveyed(CORNERS)]), zone)
    assert any("outside the area" in str(warning.message) for warning in told) == is_wrong
