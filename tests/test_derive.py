import geopandas as gpd
import numpy as np
import pytest
import shapely
from builders import PLOT, plot_layers, smooth, uniform_points
from pyproj import Geod
from scipy.ndimage import convolve, sobel

import spatialsdr as sdr
from spatialsdr import derive


def test_terrain_of_a_plane_up_to_its_edges_and_gaps():
    x, y = np.meshgrid(np.arange(5, 1000, 10), np.arange(490, 0, -20))
    heights = 0.3 * x - 0.4 * y
    heights[7, 7] = np.nan
    terrain = derive.terrain(sdr.Covariates.from_arrays({"z": heights}, PLOT)).to_arrays()
    expected = {
        "slope": np.degrees(np.arctan(0.5)),
        "northness": 0.8,
        "eastness": -0.6,
        "convexity": 0,
    }
    for name, value in expected.items():
        np.testing.assert_allclose(terrain[name], 0 * heights + value, atol=1e-9)


def test_terrain_agrees_with_image_filters_in_any_part(monkeypatch):
    monkeypatch.setattr("spatialsdr.spatial.layers.covariates._CELLS_IN_MEMORY", 0)
    z = smooth(0)
    terrain = derive.terrain(plot_layers("a"), ["slope", "convexity"])
    rows, columns = np.mgrid[5:9, 20:30].reshape(2, -1)
    values = terrain.at(np.column_stack([10 * columns + 5, 495 - 10 * rows]))
    slope = np.degrees(np.arctan(np.hypot(sobel(z, 0), sobel(z, 1)) / 80))
    np.testing.assert_allclose(values["slope"], slope[rows, columns])
    np.testing.assert_allclose(
        values["convexity"], ((9 * z - convolve(z, np.ones((3, 3)))) / 8)[rows, columns]
    )


def test_slope_on_lon_lat_is_in_metres():
    # At 60° north a hundredth of a degree of longitude is 558 m.
    layer = sdr.Covariates.from_arrays(
        {"z": [558.0 * np.arange(10)] * 3}, (0, 59.99, 0.1, 60.01), 4326
    )
    assert derive.terrain(layer).at([[0.05, 60]])["slope"][0] == pytest.approx(45, abs=0.01)


@pytest.mark.parametrize(
    "shape",
    [
        shapely.Point(3, 4),
        shapely.MultiPoint(uniform_points(20)),
        shapely.MultiLineString([uniform_points(6), [(-30, -9000), (-20, 9000)]]),
        shapely.box(100, 100, 600, 400) - shapely.box(200, 200, 300, 300),
        shapely.LineString([(5000, 0), (9000, 900)]),
    ],
    ids=["point", "points", "lines", "polygon", "far away"],
)
def test_distance_agrees_with_shapely(shape):
    layer = derive.distance(shape, plot_layers())
    expected = shapely.distance(shapely.points(layer.grid.centres()), shape)
    np.testing.assert_allclose(layer.to_arrays()["distance"].ravel(), expected, atol=0.01)


def test_distance_on_lon_lat_follows_great_circles():
    like = sdr.Covariates.from_arrays({"a": smooth(0)}, (0, 20, 60, 70), 4326)
    layer = derive.distance(gpd.GeoSeries([shapely.Point(-30, 65)], crs=4326), like)
    x, y = layer.grid.centres().T
    expected = Geod(a=6_371_008.8, f=0).inv(x, y, 0 * x - 30, 0 * y + 65)[2]
    np.testing.assert_allclose(layer.to_arrays()["distance"].ravel(), expected, rtol=1e-9)


def test_polygon_attributes():
    shapes = [shapely.box(100, 100, 200, 200), shapely.box(0, 0, 500, 500)]
    geology = gpd.GeoDataFrame({"rock": ["chalk", "granite"], "age": [0, 2.5]}, geometry=shapes)
    layers = [derive.polygon_attribute(geology, name, plot_layers()) for name in ("rock", "age")]
    values = (layers[0] | layers[1]).at([[150, 150], [400, 400], [900, 9]])
    assert values["rock"].tolist()[:2] == ["chalk", "granite"]
    np.testing.assert_equal(values["age"].tolist(), [0, 2.5, np.nan])


def test_transforms_never_shrink_the_domain_silently():
    layer = sdr.Covariates.from_arrays({"P": [[1, 100, np.nan, 0]]}, PLOT)
    xy = [[100, 1], [300, 1], [600, 1]]
    np.testing.assert_equal(
        derive.transform(layer, "log10").at(xy)["log10(P)"].tolist(), [0, 2, np.nan]
    )
    np.testing.assert_equal(
        derive.transform(layer, lambda p: p > 5).at(xy)["f(P)"].tolist(), [0, 1, np.nan]
    )
    with pytest.raises(ValueError, match=r"log\(P\) is undefined where the layer is 0"):
        sdr.SpatialScene(xy[:2], derive.transform(layer, "log"))


def test_inside_is_one_in_polygons_and_zero_elsewhere():
    like = sdr.Covariates.from_arrays({"a": np.zeros((30, 40))}, (0, 0, 40, 30))
    shapes = [shapely.Point(9, 9).buffer(12).difference(shapely.box(5, 5, 9, 9))]
    shapes.append(shapely.box(15, 2, 22, 26))
    x, y = np.meshgrid(np.arange(40) + 0.5, np.arange(30)[::-1] + 0.5)
    expected = shapely.contains_xy(shapely.union_all(shapes), x, y)
    assert (sdr.derive.inside(shapes, like=like).to_arrays()["inside"] == expected).all()
    with pytest.raises(ValueError, match="must be polygons; got 'Point'"):
        sdr.derive.inside(shapely.Point(1, 1), like=like)


def test_rename_keeps_order_values_and_classes():
    layers = sdr.Covariates.from_arrays({"a": [[1]], "b": [["fen"]], "c": [[3]]}, (0, 0, 1, 1))
    found = layers.rename({"a": "b", "b": "a"}).at([[0.5, 0.5]])
    assert list(found.iloc[0].items()) == [("b", 1), ("a", "fen"), ("c", 3)]
    for mapping, message in [({"a": "c"}, "Two layers"), ({"z": "y"}, "No layer"), ("a", "old")]:
        with pytest.raises(ValueError, match=message):
            layers.rename(mapping)
