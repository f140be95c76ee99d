import gzip
import shutil
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rdata
import shapely

import spatialsdr as sdr

CLEAN = (
    "sp,quadrat,gx,gy,dbh,site\n"
    "NA,0101,1.5,20.25,12,Río Peña\n"
    "oak,1203,1234.5,0,,Côte\n"
    "ash,0007,7,499.9,30.5,Côte\n"
)
XY = [[1.5, 20.25], [1234.5, 0], [7, 499.9]]
LINES = CLEAN.splitlines()
TEXTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped": CLEAN.replace(",", ";").replace(".", ",").replace("1234,5", "1.234,5"),
    "spaced groups": CLEAN.replace("1234.5", "1\u00a0234.5"),
    "quoted groups": CLEAN.replace("1234.5", '"1,234.5"'),
    "title": "Census 2005, plot 3\nPositions gx, gy in metres\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter below the header": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , "),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "NULL": CLEAN.replace(",,", ",NULL,"),
    "header repeated": "\n".join([*LINES[:2], LINES[0], *LINES[2:]]),
    "upper case": CLEAN.replace("gx,gy", "GX,GY"),
}


def coordinates(points):
    return shapely.get_coordinates(points.geometry.to_numpy()).tolist()


def assert_clean(points):
    assert coordinates(points) == XY
    assert points.index.tolist() == [0, 1, 2]
    assert points["sp"].tolist() == ["NA", "oak", "ash"]
    assert points["quadrat"].tolist() == ["0101", "1203", "0007"]
    assert points["site"].tolist() == ["Río Peña", "Côte", "Côte"]
    np.testing.assert_equal(points["dbh"].to_numpy(float, na_value=np.nan), [12, np.nan, 30.5])
    assert points.shape[1] == 7


def from_text(tmp_path, text, **options):
    (tmp_path / "points.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return sdr.read_points(tmp_path / "points.csv", **options)


@pytest.fixture
def table():
    rows = [line.split(",") for line in LINES]
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    return frame.assign(**{name: pd.to_numeric(frame[name]) for name in ("gx", "gy", "dbh")})


@pytest.mark.parametrize("way", TEXTS)
def test_ways_of_saving_text(tmp_path, way):
    assert_clean(from_text(tmp_path, TEXTS[way]))


@pytest.mark.filterwarnings("ignore:.*read as windows-1252")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert_clean(from_text(tmp_path, CLEAN.encode(encoding)))


def test_a_named_encoding(tmp_path):
    assert (
        from_text(tmp_path, "x,y,sp\n1,2,buč".encode("cp1250"), encoding="cp1250")["sp"][0] == "buč"
    )


def test_compressed_text(tmp_path):
    (tmp_path / "a.CSV.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("readme.txt", "About this census")
        archive.writestr("census/trees.csv", CLEAN)
    assert_clean(sdr.read_points(tmp_path / "a.CSV.gz"))
    assert_clean(sdr.read_points(tmp_path / "a.zip"))


def test_workbook_behind_notes_and_titles(tmp_path, table):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["gx and gy are in metres"]}).to_excel(book, sheet_name="about")
        table.to_excel(book, sheet_name="2005", startrow=3, startcol=2, index=False)
        book.sheets["2005"]["A1"] = "Census"
    assert_clean(sdr.read_points(path))
    with pd.ExcelWriter(path, mode="a") as book:
        table.head(1).to_excel(book, sheet_name="2010", index=False)
    with pytest.raises(ValueError, match=r"'2005', '2010'. Choose one with layer="):
        sdr.read_points(path)
    assert_clean(sdr.read_points(path, layer="2005"))


def test_r_data_and_parquet(tmp_path, table):
    plain = table.astype(dict.fromkeys(("sp", "quadrat", "site"), object))
    rdata.write_rda(tmp_path / "bci.tree8.rdata", {"bci.tree8": plain, "note": "text"})
    rdata.write_rds(tmp_path / "a.rds", plain)
    table.to_parquet(tmp_path / "a.parquet")
    for name in ("bci.tree8.rdata", "a.rds", "a.parquet"):
        assert_clean(sdr.read_points(tmp_path / name))


@pytest.mark.parametrize("name", ["a.shp", "a.zip", "a.gpkg", "a.geojson", "a.parquet"])
def test_vector_formats(tmp_path, table, name):
    points = sdr.read_points(table, crs=32617)
    if name == "a.zip":
        points.to_file(tmp_path / "parts", driver="ESRI Shapefile")
        shutil.make_archive(tmp_path / "a", "zip", tmp_path / "parts")
    else:
        (points.to_parquet if name.endswith("parquet") else points.to_file)(tmp_path / name)
    assert_clean(sdr.read_points(tmp_path / name))
    assert sdr.read_points(tmp_path / name).crs.to_epsg() == 32617


def test_geojson_in_plot_metres_is_not_lon_lat(tmp_path, table):
    (tmp_path / "a.geojson").write_text(sdr.read_points(table).to_json())
    assert sdr.read_points(tmp_path / "a.geojson").crs is None


def test_geopackage_with_several_layers(tmp_path, table):
    for layer in ("nests", "trails"):
        sdr.read_points(table, crs=32617).to_file(tmp_path / "a.gpkg", layer=layer)
    with pytest.raises(ValueError, match="has layers 'nests', 'trails'"):
        sdr.read_points(tmp_path / "a.gpkg")
    assert_clean(sdr.read_points(tmp_path / "a.gpkg", layer="nests"))


@pytest.mark.parametrize(
    ("header", "epsg"),
    [
        ("Y,X", None),
        ("PY,PX", None),
        ("Northing (m),Easting (m)", None),
        ("LAT,lon", 4326),
        ("decimalLatitude,decimalLongitude", 4326),
    ],
)
def test_coordinate_columns_are_found(tmp_path, header, epsg):
    points = from_text(tmp_path, f"{header}\n9.152,-79.846\n")
    assert coordinates(points) == [[-79.846, 9.152]]
    assert (points.crs and points.crs.to_epsg()) == epsg


def test_two_candidate_pairs(tmp_path):
    text = "x,y,lon,lat\n1,2,3,4\n"
    with pytest.raises(ValueError, match="'x/y', 'lon/lat'"):
        from_text(tmp_path, text)
    assert coordinates(from_text(tmp_path, text, x="lon", y="lat")) == [[3, 4]]


def test_gbif_download_with_stray_quotes(tmp_path):
    localities = ['"Old mill, north', "road", 'the 5" pipe"', '"Camp" hill']
    rows = [f"{i}\t{place}\t9.{i}\t-79.{i}\t" for i, place in enumerate(localities)]
    header = "gbifID\tlocality\tdecimalLatitude\tdecimalLongitude\tissue"
    points = from_text(tmp_path, "\n".join([header, *rows]))
    assert points["locality"].tolist() == localities
    assert points.geometry.y.tolist() == [9.0, 9.1, 9.2, 9.3]


def test_quoted_separators_and_line_breaks(tmp_path):
    points = from_text(tmp_path, 'x,y,note\n1,2,"leaning, dead"\n3,4,"two\nlines"\n5,6,\n')
    assert points["note"].tolist()[:2] == ["leaning, dead", "two\nlines"]
    assert coordinates(points) == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y,note\n1,2,"a, b"\n1,2,"open\n3,4,b\n5,6,shut"\n', "quote opened on line 3"),
        ("x,y\n1,5,2,5\n", "Line 2 .* has 4 fields"),
        ("x,y\n12°30',4\n", "12°30'.* column 'x'"),
        ('x,y\n"1,234",4\n', "'1,234'.*decimal="),
        ("x;y\n1.234;4\n", "'1.234'.*decimal="),
        ("x,y,x\n1,2,3\n", "several coordinate pairs"),
    ],
)
def test_ambiguous_text_names_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, text)


@pytest.mark.parametrize(("decimal", "x"), [(",", 1.234), (".", 1234)])
def test_a_stated_decimal_mark(tmp_path, decimal, x):
    assert coordinates(from_text(tmp_path, 'x,y\n"1,234",4\n', decimal=decimal)) == [[x, 4]]


def test_rows_without_coordinates_stay(tmp_path):
    points = from_text(tmp_path, "x,y,sp\n1,2,a\nNULL,2,b\n,,c\nnot seen,NA,d\n")
    assert points.geometry.isna().tolist() == [False, True, True, True]


def test_multipoints_heights_and_empty_shapes():
    shapes = [
        shapely.MultiPoint([(1, 2), (3, 4)]),
        shapely.Point(5, 6, 7),
        shapely.MultiPoint(),
        None,
    ]
    points = sdr.read_points(gpd.GeoDataFrame({"id": list("abcd")}, geometry=shapes))
    assert points["id"].tolist() == list("aabcd")
    assert points.index.tolist() == [0, 0, 1, 2, 3]
    assert coordinates(points) == [[1, 2], [3, 4], [5, 6]]
    assert not points.has_z.any()
    with pytest.raises(ValueError, match="made of points; got 'Polygon'"):
        sdr.read_points(gpd.GeoSeries([shapely.box(0, 0, 1, 1)]))


def test_utf8_is_never_taken_for_windows_text(tmp_path):
    assert coordinates(from_text(tmp_path, "x,y\n−1.5,−2\n")) == [[-1.5, -2]]


def test_units_and_totals_are_not_places_and_leave_numbers_numbers(tmp_path):
    text = 'sp,x,y,dbh\n,m,m,mm\noak,1.5,2,"1,850"\nash,3,4,779\nTotal,4.5,6,"2,629"\n'
    points = from_text(tmp_path, text)
    assert points.geometry.isna().tolist() == [True, False, False, True]
    assert points["dbh"].tolist()[1:3] == [1850, 779]


def test_an_ambiguous_column_stays_text_and_is_named(tmp_path):
    with pytest.warns(sdr.DataWarning, match="'1,850' in column 'dbh'"):
        assert from_text(tmp_path, 'x,y,dbh\n1,2,"1,850"\n')["dbh"][0] == "1,850"


def test_a_guessed_encoding_is_named(tmp_path):
    with pytest.warns(sdr.DataWarning, match="windows-1252.*encoding="):
        from_text(tmp_path, "x,y,sp\n1,2,οξιά".encode("cp1253"))
    points = gpd.GeoDataFrame({"sp": ["οξιά "]}, geometry=[shapely.Point(1, 2)], crs=2100)
    points.to_file(tmp_path / "a.shp", encoding="cp1253")
    assert not sdr.read_points(tmp_path / "a.shp").attrs
    (tmp_path / "a.cpg").unlink()
    with pytest.warns(sdr.DataWarning, match="ISO-8859-1.*encoding="):
        sdr.read_points(tmp_path / "a.shp")
    assert sdr.read_points(tmp_path / "a.shp", encoding="cp1253")["sp"][0] == "οξιά"


def test_cells_of_a_workbook_keep_their_types(tmp_path):
    cells = {
        "x": [1.125, "2,5"],
        "y": [3, 4],
        "dbh": [2.375, "NA"],
        "plot": ["7", "8"],
        "seen": pd.to_datetime(["2020-03-04", None]),
    }
    pd.DataFrame(cells).to_excel(tmp_path / "a.xlsx", index=False)
    points = sdr.read_points(tmp_path / "a.xlsx", decimal=",")
    assert coordinates(points) == [[1.125, 3], [2.5, 4]]
    np.testing.assert_equal(points["dbh"].to_numpy(), [2.375, np.nan])
    assert points["plot"].tolist() == ["7", "8"]
    assert points["seen"].dt.month.dropna().tolist() == [3]


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y" "sp"\n"7" 1.5 2 "a"\n"9" 3 4 "b"\n"12" 5 6 NA\n',
        "x\ty\n1\t1.5\t2\n2\t3\t4\n3\t5\t6\n",
        '"x";"y";"note"\n"4";1,5;2;\n"5";3;4;\n"8";5;6;\n',
        "id,x,y\n1,1.5,2,\n2,3,4,\n3,5,6,\n",
    ],
)
def test_row_names_without_a_heading(tmp_path, text):
    assert coordinates(from_text(tmp_path, text)) == [[1.5, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "dbh,x,y,note\n1,30,1.5,2,\n2,41,3,4,\n3,8,5,6,\n",
        "x,y,note\n4,1.5,2,\n9,3,4,\n17,5,6,\n",
        "sp,dbh,x,y,note\nT4,oak,30,1.5,2,\nT9,ash,41,3,4,\n",
    ],
)
def test_row_names_or_a_trailing_separator(tmp_path, text):
    with pytest.raises(ValueError, match="one field more than the header"):
        from_text(tmp_path, text)


def test_row_names_that_would_be_words_among_coordinates(tmp_path):
    text = "sp,x,y,note\n4,oak,1.5,2,\n9,ash,3,4,\n"
    assert coordinates(from_text(tmp_path, text)) == [[1.5, 2], [3, 4]]


def test_the_one_table_with_coordinates_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("species.csv", "sp,family\noak,Fagaceae\n")
        archive.writestr(
            "readme.txt", "Columns\ngx gy are metres, écrits à la main".encode("cp1252")
        )
        archive.writestr("stems.txt", CLEAN)
    assert_clean(points := sdr.read_points(tmp_path / "a.zip"))
    assert not points.attrs
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("traps.csv", "x,y\n1,2\n")
    with pytest.raises(ValueError, match=r"'stems.txt', 'traps.csv'. Choose one with layer="):
        sdr.read_points(tmp_path / "a.zip")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.gpkg"])
def test_booleans_nulls_and_stated_codes_in_any_format(tmp_path, name):
    columns = {
        "wild": ["TRUE", "False", "true"],
        "seen": ["false", None, "TRUE"],
        "height": ["NULL", "12.5", "-77"],
        "plot": ["07", "NULL", "9"],
    }
    table, path = pd.DataFrame({"x": [1.0, 2, 3], "y": -77.0, **columns}), tmp_path / name
    if name == "a.gpkg":
        gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(table.x, table.y), crs=3857).to_file(
            path
        )
    else:
        getattr(table, f"to_{path.suffix[1:].replace('xlsx', 'excel')}")(path, index=False)
    points = sdr.read_points(path, nodata={"height": -77})
    assert points.query("wild").index.tolist() == [0, 2]
    assert points["seen"].tolist() == [False, pd.NA, True]
    np.testing.assert_equal(points["height"].to_numpy(), [np.nan, 12.5, np.nan])
    assert points["plot"][0] == "07"
    assert sdr.read_points(points).attrs["nodata"] == {"height": -77}
    assert sdr.read_points(path, nodata=-77).geometry.y.tolist() == [-77] * 3


def test_a_path_that_gdal_would_misread(tmp_path, table):
    (tmp_path / "new!").mkdir()
    sdr.read_points(table, crs=32617).to_file(tmp_path / "a.gpkg")
    for name in ("new!/a.gpkg", "a.gpkg;2.gpkg"):
        with pytest.raises(ValueError, match="Rename the file or its folder"):
            sdr.read_points(shutil.copy(tmp_path / "a.gpkg", tmp_path / name))


def test_codes_are_not_merged_or_made_numbers(tmp_path):
    text = 'x,y,tag,dbh,stems\n1.5,2,4.2,3.5,"1,2"\n3,4,4.20,3.50,3\n'
    with pytest.warns(sdr.DataWarning) as heard:
        points = from_text(tmp_path, text)
    assert points[["tag", "dbh", "stems"]].to_numpy().tolist() == [
        ["4.2", 3.5, "1,2"],
        ["4.20", 3.5, "3"],
    ]
    assert ["'3.50'" in str(heard[0].message), "'1,2'" in str(heard[1].message)] == [True, True]
    assert from_text(tmp_path, text.replace("3.50", "3"), decimal=",")["stems"].tolist() == [1.2, 3]


@pytest.mark.parametrize(
    ("lon", "lat"),
    [
        ("0°30'36\"W", "12°15'S"),
        ("W 0 30.6", "S 12 15 00"),
        ("-0:30:36", "−12º 15′"),
        ("0,51 w", "12.25°S"),
    ],
)
def test_degrees_minutes_and_seconds(tmp_path, lon, lat):
    points = from_text(tmp_path, f"lon;lat\n{lon};{lat}\n1;2\n")
    np.testing.assert_allclose(coordinates(points), [[-0.51, -12.25], [1, 2]])


@pytest.mark.parametrize("lat", ["12°75'N", "12°15'E", "-12°15'N", "95°N", "12.5°10'N"])
def test_impossible_angles(tmp_path, lat):
    with pytest.raises(ValueError, match="column 'lat'"):
        from_text(tmp_path, f"lon,lat\n1,{lat}\n")


def test_layers_of_a_zipped_project(tmp_path):
    shapes = {
        "nests": shapely.Point(1, 2),
        "core": shapely.box(0, 0, 3, 4),
        "all": shapely.box(0, 0, 5, 5),
    }
    layers = sdr.Covariates.from_arrays({"a": np.eye(3)}, (0, 0, 9, 9), 32617)

    def zipped(*names):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            for name in names:
                gpd.GeoSeries([shapes[name]], crs=32617).to_file(tmp_path / f"{name}.shp")
                for part in tmp_path.glob(f"{name}.*"):
                    archive.write(part, f"my project/{name}/{part.name}")
        return tmp_path / "a.zip"

    nests = sdr.read_points(zipped("nests", "core"), layer="nests")
    assert sdr.SpatialScene(nests, layers, window=zipped("nests", "core")).window.area == 12
    with pytest.raises(ValueError, match=r"'core', 'all'.*window_layer="):
        sdr.SpatialScene(nests, layers, window=zipped(*shapes))
    assert (
        sdr.SpatialScene(nests, layers, window=tmp_path / "a.zip", window_layer="all").window.area
        == 25
    )
