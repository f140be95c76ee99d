"""Rows that a table marks as no event."""

import numpy as np
import pandas as pd
import pytest

import spatialsdr as sdr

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
        {"treeID": [1, 2], "status": ["D", "C"]},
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
