"""Rasters are read as their formats describe them."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray
from builders import PLOT, smooth, uniform_points, write_raster
from PIL import Image
from rasterio.enums import ColorInterp

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("error::spatialsdr.DataWarning")
ROCKS = {3: "gneiss", 0: "Löss & till", 200: "schist"}
CODES = np.array([[200, 0, 3, 7]], "uint8")
NAMED = ["schist", "Löss & till", "gneiss", "7"]
# The names are neither the first text nor beside the codes, and the rows are out of order.
TABLE = (
    "<GDALRasterAttributeTable>"
    + "".join(
        f'<FieldDefn index="{n}"><Name>{name}</Name><Type>{kind}</Type><Usage>{use}</Usage>'
        "</FieldDefn>"
        for n, (name, kind, use) in enumerate([("Era", 2, 0), ("Rock", 2, 2), ("Value", 0, 5)])
    )
    + "".join(
        f'<Row index="{n}"><F>old</F><F>{name.replace("&", "&amp;")}</F><F>{code}</F></Row>'
        for n, (code, name) in enumerate(ROCKS.items())
    )
    + "</GDALRasterAttributeTable>"
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(source):
    layers = sdr.read_covariates(source)
    return layers.at(layers.grid.centres()).to_dict("list")


def write_vrt(path, *bands):
    """Each band is a row of four values, GDAL's name for their type, and further XML."""
    text = ""
    for number, (values, kind, extra) in enumerate(bands, 1):
        source = write_raster(f"part{number}.tif", values)
        text += (
            f'<VRTRasterBand dataType="{kind}" band="{number}">{extra}<SimpleSource>'
            f'<SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource>'
            "</VRTRasterBand>"
        )
    path.write_text(
        '<VRTDataset rasterXSize="4" rasterYSize="1">'
        f"<GeoTransform>0, 250, 0, 500, 0, -500</GeoTransform>{text}</VRTDataset>",
        encoding="utf-8",
    )
    return path


def test_an_attribute_table_in_a_vrt_and_in_an_img_file(tmp_path):
    vrt = write_vrt(tmp_path / "rock.vrt", (CODES, "Byte", TABLE))
    rasterio.shutil.copy(vrt, "rock.img", driver="HFA")
    assert cells(vrt) == cells("rock.img") == {"rock": NAMED}


@pytest.mark.parametrize("big_tiff", [False, True])
def test_an_attribute_table_in_a_geotiff(big_tiff):
    item = f'<Item name="DEFAULT_RASTER_ATTRIBUTE_TABLE" sample="0" role="rat">{TABLE}</Item>'
    tags = {
        33550: (2.0, 2.0, 0.0),
        33922: (0.0, 0.0, 0.0, 70.0, 90.0, 0.0),
        42112: f"<GDALMetadata>{item}</GDALMetadata>".encode(),
    }
    Image.fromarray(CODES).save("rock.tif", tiffinfo=tags, big_tiff=big_tiff)
    assert cells("rock.tif") == {"rock": NAMED}


def test_each_band_of_a_vrt_has_its_own_type_classes_and_nodata(tmp_path):
    names = "<CategoryNames><Category>dry</Category><Category/><Category>wet</Category>"
    vrt = write_vrt(
        tmp_path / "s.vrt",
        (np.array([[2, 0, 1, 2]], "uint8"), "Byte", f"{names}</CategoryNames>"),
        (np.array([[2**24 + 1, -7, 0, 5]], "int32"), "Int32", "<NoDataValue>-7</NoDataValue>"),
        (np.array([[0.1, -7, 0.3, 0.4]]), "Float64", ""),
    )
    found = cells(vrt)
    assert found["s_1"] == ["wet", "dry", "1", "wet"]
    np.testing.assert_equal(found["s_2"], [2**24 + 1, np.nan, 0, 5])
    assert found["s_3"] == [0.1, -7, 0.3, 0.4]


def districts():
    codes = np.random.default_rng(4).choice(np.arange(111, 524), 44, replace=False)
    return codes[np.random.default_rng(5).integers(44, size=(12, 20))].repeat(5, 0).repeat(7, 1)


def test_many_codes_in_patches_are_questioned_and_whole_metres_are_not():
    xy = uniform_points(60)
    with pytest.warns(sdr.DataWarning, match="'corine' holds at least 4. whole numbers"):
        sdr.SpatialScene(xy, sdr.Covariates.from_arrays({"corine": districts()}, PLOT))
    metres = np.rint(300 + 6 * smooth(1, sigma=8))
    sdr.SpatialScene(xy, sdr.Covariates.from_arrays({"height": metres}, PLOT))


@pytest.mark.parametrize(
    ("values", "are_classes"),
    [
        (districts(), True),
        (np.digitize(smooth(2), [-1, 0, 1]), True),
        (np.rint(120 + 25 * smooth(2)), False),
        (np.rint(12 + 3 * smooth(3, sigma=9)).clip(0) * 5 + np.arange(100) // 10, False),
    ],
    ids=["many codes", "few codes", "greenness", "stepped amounts"],
)
def test_a_colour_table_means_classes_only_over_codes(values, are_classes):
    with rasterio.open(write_raster("map.tif", values.astype("uint16")), "r+") as raster:
        raster.write_colormap(1, {code: (code % 256, 90, 0, 255) for code in range(600)})
    assert bool(sdr.read_covariates("map.tif").categorical) == are_classes


@pytest.mark.parametrize(("dtype", "count", "opaque"), [("uint16", 1, 65535), ("uint8", 3, 255)])
def test_an_alpha_band_hides_cells(dtype, count, opaque):
    bands = np.array([[[9, 0, 0, 4]]] * count + [[[opaque, 0, opaque, opaque]]], dtype)
    with rasterio.open(write_raster("warped.tif", bands), "r+") as raster:
        raster.colorinterp = [*raster.colorinterp[:-1], ColorInterp.alpha]
    np.testing.assert_equal(list(cells("warped.tif").values()), [[9, np.nan, 0, 4]] * count)


def test_the_last_of_four_unnamed_percentages_is_no_alpha():
    bands = np.arange(16, dtype="uint8")[::-1].reshape(4, 1, 4)
    assert list(cells(write_raster("seasons.tif", bands)).values()) == bands[:, 0].tolist()


@pytest.mark.parametrize("opened", [None, {}, {"masked": True}, {"band_as_variable": True}])
def test_each_band_has_its_own_scale(opened):
    path = write_raster("s.tif", np.array([[[40, -1], [0, 8]]] * 3, "int16"), nodata=-1)
    with rasterio.open(path, "r+") as raster:
        raster.scales, raster.offsets = (1, 0.25, -2), (0, -3, 100)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        source = path if opened is None else rioxarray.open_rasterio(path, **opened)
    found = cells(source)
    np.testing.assert_equal(
        list(found.values()), [[40, np.nan, 0, 8], [7, np.nan, -3, -1], [20, np.nan, 100, 84]]
    )


@pytest.mark.parametrize(("name", "order"), [("m", "bsq"), ("m.bip", "bip"), ("m.dat", "bil")])
def test_envi_by_its_data_header_folder_or_pattern(tmp_path, name, order):
    bands = np.arange(8, dtype="int16").reshape(2, 1, 4)
    write_raster(name, bands, driver="ENVI", interleave=order, names=["red", "nir"])
    for source in (name, "m.hdr", tmp_path, "m*"):
        assert cells(source) == {"red": [0, 1, 2, 3], "nir": [4, 5, 6, 7]}


def test_patterns_below_folders_with_brackets(tmp_path):
    folder = tmp_path / "ssp[2-4]" / "run [a]"
    for place, name in ((folder, "bio1"), (folder, "bio2"), (folder, "bio7"), (tmp_path, "bio3")):
        place.mkdir(parents=True, exist_ok=True)
        write_raster(place / f"{name}.tif", CODES)
    assert sdr.read_covariates(folder / "bio[1-3].tif").names == ["bio1", "bio2"]
    assert sdr.read_covariates("ssp[2-4]/**/*7.tif").names == ["bio7"]


def attribute_table(**columns):
    fields = "".join(
        f'<FieldDefn index="{n}"><Name>{name}</Name><Type>{2 * isinstance(cells[0], str)}</Type>'
        "<Usage>0</Usage></FieldDefn>"
        for n, (name, cells) in enumerate(columns.items())
    )
    rows = "".join(
        f'<Row index="{n}">{"".join(f"<F>{cell}</F>" for cell in row)}</Row>'
        for n, row in enumerate(zip(*columns.values(), strict=True))
    )
    return f"<GDALRasterAttributeTable>{fields}{rows}</GDALRasterAttributeTable>"


KINDS, NUMBERS = ["gneiss", "schist", "till"], [3, 200, 0]


@pytest.mark.parametrize(
    "columns",
    [
        {"litho": NUMBERS, "rock": KINDS, "age": [9, 8, 7]},
        {"OID": [0, 1, 2], "rock": KINDS, "Count": [5, 6, 7], "unit_no": NUMBERS},
        {"ID": [1, 2, 3], "VALUE": NUMBERS, "rock": KINDS},
        {"ID": NUMBERS, "value": KINDS},
        {"rock": ["till", "", "", "gneiss"] + [""] * 196 + ["schist"], "Histogram": range(201)},
    ],
)
def test_the_column_of_codes_under_other_headings(tmp_path, columns):
    vrt = write_vrt(tmp_path / "rock.vrt", (CODES, "Byte", attribute_table(**columns)))
    assert cells(vrt) == {"rock": ["schist", "till", "gneiss", "7"]}


def test_two_columns_that_could_hold_the_codes(tmp_path):
    table = attribute_table(rock=KINDS, age=[9, 8, 7], litho=NUMBERS)
    with pytest.raises(ValueError, match="any of 'age', 'litho'"):
        cells(write_vrt(tmp_path / "rock.vrt", (CODES, "Byte", table)))


def ascii_grid(rows, fill="-9999"):
    header = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 5\nNODATA_value"
    Path("z.asc").write_text(f"{header} {fill}\n{rows}\n")
    return "z.asc"


@pytest.mark.parametrize(
    ("gap", "fill"),
    [("NA", "NA"), ("nan", "-9999"), ("NULL", "-9999"), ("-", "-1"), ("*", "*"), ("nan", "nan")],
)
def test_words_in_an_ascii_grid_are_no_zeros(gap, fill):
    found = cells(ascii_grid(f"{gap} 0 7\n{fill} 12 {gap}", fill))["z"]
    np.testing.assert_equal(found, [np.nan, 0, 7, np.nan, 12, np.nan])


def test_other_words_in_an_ascii_grid_are_named():
    with pytest.raises(ValueError, match=r"'lake' .* z\.asc"):
        cells(ascii_grid("1 2 3\n4 lake 6"))


@pytest.mark.parametrize(("crs", "unit"), [("EPSG:26915+8228", ""), ("EPSG:26915", "ft")])
def test_heights_in_feet_on_a_map_in_metres(crs, unit):
    bounds = (500_000, 5e6, 500_080, 5e6 + 80)
    write_raster("z.tif", np.tile(np.arange(8) * 10 / 0.3048, (8, 1)), bounds, crs=crs)
    if unit:
        with rasterio.open("z.tif", "r+") as raster:
            raster.units = [unit]
    copy = sdr.write_geotiff(sdr.read_covariates("z.tif"), "copy.tif")
    for source in ("z.tif", copy, rioxarray.open_rasterio("z.tif")):
        with pytest.warns(sdr.DataWarning, match="heights of .* are taken in 'f"):
            slope = sdr.derive.terrain(source, "slope").to_arrays()["slope"]
        np.testing.assert_allclose(slope, 45, atol=0.05)


def test_a_file_in_feet_that_is_silent_on_its_heights():
    write_raster("z.tif", smooth(0), (1e6, 2e5, 1.001e6, 2.005e5), crs="EPSG:2263")
    with pytest.raises(ValueError, match=r"z_factor=0\.3048"):
        sdr.derive.terrain("z.tif")


def test_an_accent_is_found_however_it_is_stored():
    apart, joined = "cho\u0302mage", "ch\u00f4mage"
    Path("!maps").mkdir()
    layers = sdr.read_covariates(write_raster(f"!maps/{apart}.tif", CODES), categorical=apart)
    assert layers.select(apart).names == layers.categorical == [joined]
