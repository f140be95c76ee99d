"""Files that R wrote, with r/make.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
import shapely

import spatialsdr as sdr
from spatialsdr.io.vectors import read_window

FILES = Path(__file__).parent / "r"


@pytest.mark.parametrize("name", ["census.rdata", "census.rds"])
def test_columns_keep_their_types(name):
    census = sdr.read_points(FILES / name)
    assert census.geometry.x.tolist() == [n / 4 for n in range(1, 121)]
    assert census["sp"].fillna("none").tolist() == ["chêne", "none", "NA", ""] * 30
    assert set(census["site"]) == {"Río"}
    assert census["form"].cat.categories.tolist() == ["2", "10"]
    assert census["form"].cat.codes.tolist() == [1, -1, 0] * 40
    assert census["seen"].dropna().tolist() == pd.date_range("2010-02-27", "2010-03-01").tolist()
    assert census["logged"][0] == pd.Timestamp("2010-02-28 04:30", tz="UTC")


def test_unmarked_text_asks_for_its_encoding():
    with pytest.raises(ValueError, match="encoding="):
        sdr.read_points(FILES / "unmarked.rds")
    assert sdr.read_points(FILES / "unmarked.rds", encoding="cp1250")["sp"][0] == "buč"


def test_spatstat_pattern_images_and_windows():
    scene = sdr.SpatialScene(FILES / "spatstat.rda", FILES / "spatstat.rda")
    assert scene.points["marks"].tolist() == ["elm", "fir"]
    assert scene.window.equals(shapely.box(0, 0, 40, 20) - shapely.box(5, 5, 9, 9))
    values = scene.covariates.at([[5, 5], [25, 15], [35, 15]])
    assert values.to_dict("list") == {"wet": [-495, -1475, -1465], "zone": ["1", "3", "2"]}
    assert sdr.read_covariates(FILES / "spatstat.rda", sheet="maps$wet").names == ["wet"]
    mask = shapely.box(0, 0, 1, 2) | shapely.box(2, 0, 3, 1)
    assert read_window(FILES / "mask.rds")[0].equals(mask)


def test_forestgeo_elevation():
    layers = sdr.read_covariates(FILES / "elevation.rds")
    assert layers.at([[20, 0], [5, 10]]).to_dict("list") == {"elev": [20, 5.1]}


def test_sf_tables():
    dens = sdr.read_points(FILES / "sf.rda", layer="dens")
    assert dens.geometry.to_wkt().tolist() == ["POINT (3 4)", "POINT EMPTY", "POINT (5 6)"]
    assert (dens["id"].tolist(), dens.crs.to_epsg()) == ([1, 2, 3], 32618)
    assert read_window(FILES / "sf.rda")[0].area == 24


def test_a_cut_off_file(tmp_path):
    (tmp_path / "cut.rdata").write_bytes((FILES / "census.rdata").read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot be read as R data"):
        sdr.read_points(tmp_path / "cut.rdata")


def test_a_workspace_with_a_model_and_columns_of_every_shape():
    stems = sdr.read_points(FILES / "workspace.rda", layer="stems")
    columns = {"dbh": [2, 4, 6], "size": [-1, 0, 1], "ends.low": [1, 2, 3], "ends.high": [7, 0, 9]}
    assert stems[list(columns)].fillna(0).to_dict("list") == columns
    assert stems["dbh (column 7)"].dropna().tolist() == [3.5, 7]
    seen = pd.to_datetime(["2019-12-31 22:30", "2020-07-01 04:00"], utc=True)
    assert stems["seen"].dropna().tolist() == seen.tolist()


def test_numbers_that_begin_like_a_column_of_text(tmp_path):
    x = np.array([16, 200, 9, 0, 9, 4, *range(500)], "int32")
    rdata.write_rds(tmp_path / "a.rds", pd.DataFrame({"x": x, "y": x}))
    assert sdr.read_points(tmp_path / "a.rds")["x"].tolist() == x.tolist()
