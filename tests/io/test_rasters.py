import tracemalloc

import numpy as np
import pytest
import rasterio
from builders import PLOT, north_up, smooth, uniform_points, write_raster
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rasterio.windows import Window

import spatialsdr as sdr

CELLS = np.array([[1, 2], [3, 4]], "float32")
CENTRES = [[250, 375], [750, 375], [250, 125], [750, 125]]


@pytest.fixture(params=["in memory", "on disk"])
def read(request, monkeypatch):
    """Both ways that a file's values reach the user."""
    if request.param == "on disk":
        monkeypatch.setattr("spatialsdr.spatial.layers.covariates._CELLS_IN_MEMORY", 0)
    return lambda path, xy=CENTRES, **options: (
        sdr.read_covariates(path, **options).at(xy).iloc[:, 0].tolist()
    )


@pytest.mark.parametrize("south_up", [False, True])
def test_edges_lines_and_outside(tmp_path, read, south_up):
    flipped = {"transform": rasterio.Affine(500, 0, 0, 0, 250, 0)} if south_up else {}
    path = write_raster(tmp_path / "a.tif", CELLS[::-1] if south_up else CELLS, **flipped)
    assert read(path, [[0, 0], [1000, 0], [0, 500], [1000, 500]]) == [3, 4, 1, 2]
    assert read(path, [[500, 100], [100, 250], [500, 250]]) == [4, 1, 2]
    assert np.isnan(
        read(path, [[-1, 9], [1001, 9], [9, -1], [9, 501], [np.nan, 9], [np.inf, 9]])
    ).all()


def test_cell_lines_that_floats_cannot_hit():
    layers = sdr.Covariates.from_arrays({"column": [np.arange(10)]}, (0, 0, 1, 1))
    assert layers.at([[x / 10, 0.5] for x in range(10)])["column"].tolist() == list(range(10))


@pytest.mark.parametrize(
    ("value", "dtype", "nodata"),
    [
        (np.nan, "float32", None),
        (-3.4e38, "float32", -3.4e38),
        (np.finfo("float32").min, "float32", -3.4e38),
        (-3.4e38, "float64", None),
        (np.inf, "float32", None),
        (-9999, "int16", -9999),
        (-999.9, "float32", -999.9),
        (255, "uint8", 255),
        (2**31 - 1, "int32", 2**31 - 1),
    ],
)
def test_missing_cells_and_a_real_zero(tmp_path, read, value, dtype, nodata):
    path = write_raster(tmp_path / "a.tif", np.array([[value, 0], [3, 4]], dtype), nodata=nodata)
    np.testing.assert_equal(read(path), [np.nan, 0, 3, 4])


def test_mask_band(tmp_path, read):
    path = write_raster(tmp_path / "a.tif", CELLS)
    with rasterio.open(path, "r+") as raster:
        raster.write_mask(np.array([[True, False], [True, True]]))
    np.testing.assert_equal(read(path), [1, np.nan, 3, 4])


def test_undeclared_fill_value(tmp_path, read):
    path = write_raster(tmp_path / "rain.tif", np.array([[-9999, 2], [3, 4]], "float32"))
    with pytest.raises(ValueError, match=r"'rain' holds -9999.*nodata=-9999"):
        read(path)
    np.testing.assert_equal(read(path, nodata={"rain": -9999}), [np.nan, 2, 3, 4])
    assert read(path, nodata=[]) == [-9999, 2, 3, 4]


def test_scale_and_offset_follow_nodata(tmp_path, read):
    path = write_raster(tmp_path / "a.tif", np.array([[2981, 0], [1, 1]], "uint16"), nodata=0)
    with rasterio.open(path, "r+") as raster:
        raster.scales, raster.offsets = [0.1], [-273.15]
    np.testing.assert_allclose(read(path)[:2], [24.95, np.nan])


def test_area_or_point_adds_no_shift(tmp_path, read):
    path = write_raster(tmp_path / "a.tif", CELLS, crs="EPSG:32632")
    with rasterio.open(path, "r+") as raster:
        raster.update_tags(AREA_OR_POINT="Point")
    assert read(path, [[1, 499], [499, 251], [501, 249], [999, 1]]) == [1, 1, 4, 4]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    angle=st.floats(0, 360),
    size=st.tuples(st.floats(0.01, 100), st.floats(0.01, 100)),
    flip=st.sampled_from([1, -1]),
    shear=st.floats(-1, 1),
    origin=st.tuples(st.floats(1, 1e6), st.floats(-1e6, 1e6)),
)
def test_sampling_agrees_with_rasterio(tmp_path, read, angle, size, flip, shear, origin):
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    matrix = np.array([[cos, -sin], [sin, cos]]) @ [[1, shear], [0, 1]] * [size[0], flip * size[1]]
    transform = rasterio.Affine(*matrix[0], origin[0], *matrix[1], origin[1])
    values = np.arange(63, dtype="float32").reshape(7, 9)
    path = write_raster(tmp_path / "a.tif", values, transform=transform, nodata=np.nan)
    generator = np.random.default_rng(0)
    cells = generator.integers(-2, 11, (60, 2)) + generator.uniform(0.01, 0.99, (60, 2))
    xy = cells @ matrix.T + origin
    with rasterio.open(path) as raster:
        np.testing.assert_equal(read(path, xy), np.ravel(list(raster.sample(xy))))


def test_names_from_bands_files_folders_globs_and_dicts(tmp_path):
    stack = write_raster(tmp_path / "stack.tif", [CELLS, 2 * CELLS], names=["heat", "rain"])
    bare = write_raster(tmp_path / "bare.TIF", [CELLS, CELLS])
    single = write_raster(tmp_path / "soil [2].tif", CELLS)
    (tmp_path / "points.csv").write_text("x,y\n1,1")
    assert sdr.read_covariates(stack).at([[1, 1]]).to_dict("records") == [{"heat": 3, "rain": 6}]
    assert sdr.read_covariates(tmp_path).names == ["bare_1", "bare_2", "soil [2]", "heat", "rain"]
    assert sdr.read_covariates(tmp_path / "s*.tif").names == ["soil [2]", "heat", "rain"]
    assert sdr.read_covariates({"pH": single, "b": bare}).names == ["pH", "b_1", "b_2"]
    with pytest.raises(ValueError, match="Two layers are named 'heat'"):
        sdr.read_covariates([stack, stack])


@pytest.mark.parametrize("name", ["a.asc", "a.txt"])
def test_ascii_grid(tmp_path, read, name):
    header = "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 10\nNODATA_value -9999\n"
    (tmp_path / name).write_text(header + "1.5 -9999\n3 4\n")
    np.testing.assert_equal(read(tmp_path / name, [[5, 15], [15, 15], [15, 5]]), [1.5, np.nan, 4])


def test_esri_float_grid(tmp_path, read):
    assert read(write_raster(tmp_path / "a.flt", CELLS, driver="EHdr")) == [1, 2, 3, 4]


def test_mixed_grids_are_each_sampled_on_their_own(tmp_path):
    fine = write_raster(tmp_path / "fine.tif", smooth(0).astype("float32"))
    coarse = write_raster(
        tmp_path / "coarse.tif", np.array([[1, 2, 3]], "uint8"), (-5, -5, 895, 600)
    )
    for order in ([fine, coarse], [coarse, fine]):
        layers = sdr.read_covariates(order)
        assert layers.at([[294, 5], [296, 5]])["coarse"].tolist() == [1, 2]
        np.testing.assert_allclose(layers.to_arrays()["fine"], smooth(0)[:, :90], rtol=1e-6)
    with pytest.raises(ValueError, match=r"'far' \(x 5000 to 6000.*does not overlap"):
        sdr.read_covariates(
            [fine, write_raster(tmp_path / "far.tif", CELLS, (5000, 0, 6000, 500))]
        ).to_arrays()


def test_only_the_window_of_a_global_layer_is_read(tmp_path):
    shape, path = (21_600, 43_200), tmp_path / "global.tif"
    transform = north_up((-180, -90, 180, 90), shape)
    options = {"tiled": True, "sparse_ok": True, "compress": "deflate"}
    with rasterio.open(
        path, "w", "GTiff", *shape[::-1], 1, "EPSG:4326", transform, "float32", np.nan, **options
    ) as raster:
        raster.write(smooth(0, (120, 120)), 1, window=Window(190 * 120, 84 * 120, 120, 120))
    tracemalloc.start()
    points = sdr.read_points(uniform_points(50, bounds=(10, 5, 11, 6)), crs=4326)
    scene = sdr.SpatialScene(points, path, window=(10, 5, 11, 6))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    sample = scene.sample(method="pixels")
    np.testing.assert_allclose(
        scene.covariates.to_arrays()["global"][1:-1, 1:-1], smooth(0, (120, 120)), rtol=1e-6
    )
    assert sample.y.sum() == 50


def test_class_names_from_files_beside_the_raster(tmp_path):
    import pandas as pd
    import pyogrio

    codes = np.array([[11, 42], [42, 90]], "uint8")
    write_raster(tmp_path / "arc.tif", codes)
    table = pd.DataFrame({"Value": [11, 42], "Count": [1, 2], "Cover": ["water", "forest"]})
    pyogrio.write_dataframe(table, tmp_path / "arc.tif.vat.dbf", driver="ESRI Shapefile")
    write_raster(tmp_path / "terra.tif", codes)
    fields = "".join(
        f"<FieldDefn><Name>{name}</Name><Type>{kind}</Type></FieldDefn>"
        for name, kind in (("value", 0), ("cover", 2))
    )
    (tmp_path / "terra.tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable>{fields}'
        '<Row index="0"><F>11</F><F>water</F></Row><Row index="1"><F>42</F><F>forest</F></Row>'
        "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )
    values = sdr.read_covariates(tmp_path).at(CENTRES)
    assert values["arc"].tolist() == values["terra"].tolist() == ["water", "forest", "forest", "90"]


def test_files_that_are_no_use(tmp_path):
    (tmp_path / "broken.tif").write_bytes(b"II*\0 and nothing more")
    with pytest.raises(ValueError, match=r"broken\.tif cannot be read as a raster"):
        sdr.read_covariates(tmp_path / "broken.tif")
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        photo = write_raster(tmp_path / "photo.tif", CELLS, transform=None)
    with pytest.raises(ValueError, match="not georeferenced"):
        sdr.read_covariates(photo)
    with pytest.raises(FileNotFoundError, match="absent"):
        sdr.read_covariates(tmp_path / "absent*.tif")
    with pytest.raises(ValueError, match="No layer is named 'b'"):
        sdr.Covariates.from_arrays({"a": CELLS}, PLOT, categorical="b")
