"""Rows that a table marks as no event."""

import numpy as np
import pandas as pd
import pyproj
import pytest

import spatialsdr as sdr
from spatialsdr.io.standards import statuses_of

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")


def scene(table, crs=None, **options):
    layers = sdr.Covariates.from_arrays({"a": np.arange(16.0).reshape(4, 4)}, (-9, -9, 9, 9), crs)
    return sdr.SpatialScene(pd.DataFrame(table), layers, **options)


def reasons(table, crs=None):
    return scene(table, crs).dropped["reason"].to_dict()


def test_darwin_core():
    records = {"decimalLongitude": [1, 0, 0, 2], "decimalLatitude": [1, 0, 3, 2]}
    stated = records | {"occurrenceStatus": ["present", "present", None, "Absent "]}
    with pytest.warns(sdr.DataWarning, match="all_rows=True"):
        assert reasons(stated, 4326) == {1: "at 0°, 0°", 3: "recorded as absent"}
    assert set(reasons(records | {"individualCount": [0, 1, None, 2]}, 4326)) == {0, 1}
    assert scene(stated, 4326, all_rows=True).n_events == 4
    assert reasons({"x": [0, 1], "y": [0, 1]}) == {}


def test_a_tree_is_its_thickest_living_stem():
    stems = {
        "treeID": [1, 1, 1, 2, 3, 4, None, None],
        "stemID": range(8),
        "status": ["D", "A", "A", "P", "M", "A", "A", "A"],
        "dbh": [900, 20, 300, None, None, 15, 10, 10],
        "gx": 1.0,
        "gy": 2.0,
    }
    assert reasons(stems) == {
        0: "dead tree or stem",
        1: "further stem of a tree",
        3: "tree not yet recruited",
        4: "tree not found",
    }
    assert scene(stems, all_rows=True).n_events == 8


@pytest.mark.parametrize(
    "columns",
    [
        {"status": ["D", "A"]},
        {"treeID": [1, 1], "stemID": [1, 1], "plot": ["north", "south"]},
        {"treeID": [1, 2], "status": ["A", "A"], "DFstatus": ["dead", "broken below"]},
    ],
)
def test_rows_that_only_look_marked_stay(columns):
    assert reasons({"x": [1, 2], "y": [1, 2], **columns}) == {}


def test_only_dead_trees():
    with pytest.raises(ValueError, match="all_rows=True"):
        scene({"gx": [1], "gy": [1], "DFstatus": ["dead"]})


@pytest.mark.parametrize(
    ("column", "count", "west"), [("count", "auto", 9), ("n", "n", 9), ("count", None, 1)]
)
def test_counts_of_a_target_group(column, count, west):
    group = pd.DataFrame({"x": [-5, 5, 6], "y": 1, column: [9, 1, 1]})
    group["occurrenceStatus"] = ["present", "present", "absent"]
    sample = scene({"x": [1], "y": [1], column: [1]}, target_group=group, count=count).sample()
    x = np.asarray(sample.coordinates)[np.asarray(sample.y) == 0, 0]
    assert set(x) == {-5, 5}
    assert (x == -5).mean() == pytest.approx(west / (west + 1), abs=0.03)


def test_statuses_of_a_census():
    words = pd.Series(["AR", " Alive", "stem_dead", "d", "M", "prior", "NULL", None], name="status")
    assert statuses_of({"status": words}).fillna("").tolist() == [
        *("living", "living", "gone stem", "dead", "missing", "not yet recruited", "", "")
    ]
    stems = {"gx": 1, "gy": 2, "status": ["AS", None, "D"], "DFstatus": ["?", "dead", "odd"]}
    assert set(reasons(stems)) == {1, 2}


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("status", ["D", "C"]),
        ("DFstatus", ["alive", "muerto"]),
        ("Status", [1, 6]),
        ("occurrenceStatus", ["present", "ausente"]),
    ],
)
def test_an_unknown_word_never_turns_a_rule_off(column, words):
    table = {"x": [1, 2], "y": [1, 2], "treeID": [1, 2], column: words}
    with pytest.raises(ValueError, match=f"column '{column}'.*got .*'{words[1]}'"):
        scene(table)
    assert scene(table, all_rows=True).n_events == 2


def test_absences_in_any_spelling_and_by_count_where_the_status_is_blank():
    status = ["not detected", "NOT_DETECTED", "Detected", None, None, "excluded"]
    table = {"x": 1, "y": 2, "occurrenceStatus": status, "organismQuantity": [1, 1, 0, 0, 4, 1]}
    assert set(reasons(table)) == {0, 1, 3, 5}


@pytest.mark.parametrize(
    "columns",
    [
        {"treeID": [7, 8, 7], "PlotCensusNumber": [1, 1, 2], "status": ["A", "A", "D"]},
        {"tag": [7, 8, 7], "dbh": 30, "Year": [2005, 2005, 2010]},
        {"stemID": [7, 8, 7], "ExactDate": ["2005-01-02", "2005-01-03", "2010-02-01"]},
        {"census": [1, 1, 2]},
    ],
)
def test_several_censuses_are_refused(columns):
    x, y = ("x", "y") if len(columns) > 1 else ("gx", "gy")
    table = pd.DataFrame({x: [1, 2, 1], y: [1, 2, 1], **columns})
    with pytest.raises(ValueError, match="one census"):
        scene(table)
    assert scene(table.head(2)).n_events == 2


def test_one_census_may_span_years_and_a_bird_may_be_seen_in_several():
    stems = {"treeID": [1, 1, 2], "stemID": [1, 2, 3], "year": [2005, 2006, 2006]}
    assert reasons({"x": 1, "y": 2, **stems}) == {1: "further stem of a tree"}
    assert reasons({"x": 1, "y": 2, "tag": 5, "year": [2005, 2006]}) == {}


def test_each_record_is_converted_from_its_own_datum():
    datums = {"WGS_1984": 4326, "not recorded": 4326, None: 4326, "epsg:4230": 4230}
    datums |= {"European 1950": 4230, "OSGB36": 4277, "Ordnance Survey of Great Britain 1936": 4277}
    records = pd.DataFrame({"lon": -1.5, "lat": 52.0, "geodeticDatum": list(datums)})
    expected = [
        pyproj.Transformer.from_crs(code, 4326, always_xy=True).transform(-1.5, 52)
        for code in datums.values()
    ]
    points = sdr.read_points(records)
    np.testing.assert_allclose(sdr.read_points(points).get_coordinates(), expected, atol=1e-9)
    assert points.geometry.x.nunique() == 3
    with pytest.raises(ValueError, match=r"got 'Clarke 1866'.*crs="):
        sdr.read_points(records.assign(geodeticDatum="Clarke 1866"))
    assert sdr.read_points(records.assign(geodeticDatum="?!"), crs=4267).crs.to_epsg() == 4267
