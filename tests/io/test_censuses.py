import numpy as np
import pandas as pd
import pytest

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
# A tree and a stem; then its status, dbh and height of measurement at each census.
STEMS = [
    ("grows", 1, "A", 100, 1.3, "A", 120, 1.3),
    ("grows", 2, "A", 20, 1.3, "G", None, None),
    ("loses its trunk", 1, "A", 300, 1.3, "G", None, None),
    ("loses its trunk", 2, "P", None, None, "A", 15, 1.3),
    ("dies", 1, "AD", 50, 1.3, "D", 50, 1.3),
    ("is measured higher", 1, "A", 800, 1.3, "A", 700, 3),
    ("is not found", 1, "A", 30, 1.3, "M", None, None),
    ("arrives", 1, "P", None, None, "A", 11, 1.3),
    ("sprouts again", 1, "G", None, None, "AR", 12, 1.3),
    ("is long dead", 1, "D", None, None, "D", None, None),
]


def census(which, date):
    rows = [(*stem[:2], *stem[2 + 3 * which : 5 + 3 * which]) for stem in STEMS]
    table = pd.DataFrame(rows, columns=["treeID", "stemID", "status", "dbh", "hom"])
    return table.assign(gx=table["treeID"].str.len() * 1.5, gy=3.0, ExactDate=date)


def fates(trees, label="treeID"):
    table = trees.set_index(label)[["died", "recruited", "dbh", "growth"]].astype(float).round(2)
    return {
        name: tuple(row.astype(object).where(row.notna(), None)) for name, row in table.iterrows()
    }


FIRST, SECOND = census(0, "2010-06-01"), census(1, "2014-06-01")


def test_each_fate_of_a_tree():
    with pytest.warns(sdr.DataWarning, match="Of 7 trees .* 3 survived, 1 died, 1 were not found"):
        trees = sdr.link_censuses(FIRST, SECOND)
    assert fates(trees) == {
        "grows": (0, 0, 100, 5),
        "loses its trunk": (0, 0, 300, None),
        "dies": (1, None, 50, None),
        "is measured higher": (0, 0, 800, None),
        "is not found": (None, None, 30, None),
        "arrives": (None, 1, None, None),
        "sprouts again": (None, 0, None, None),
    }
    layers = sdr.Covariates.from_arrays({"a": np.arange(16.0).reshape(4, 4)}, (0, 0, 40, 40))
    scene = sdr.SpatialScene(trees, layers)
    assert scene.n_events == 7 and "10 rows, 1 are of trees alive at neither" in scene.notes[0]


def test_files_as_people_save_them_give_the_same_trees(tmp_path):
    FIRST.to_csv(tmp_path / "first.csv", sep=";", decimal=",", index=False)
    SECOND[::-1].rename(columns=str.upper).to_excel(tmp_path / "second.xlsx", index=False)
    trees = sdr.link_censuses(tmp_path / "first.csv", tmp_path / "second.xlsx")
    assert fates(trees) == fates(sdr.link_censuses(FIRST, SECOND))


def test_plain_lists_of_the_living_are_matched_by_any_identifier():
    first = pd.DataFrame({"ring": ["007", "8"], "x": [1, 2], "y": [3, 4], "dbh": [10, 20]})
    later = pd.DataFrame({"Ring": [7.0], "dbh": [16]})
    trees = sdr.link_censuses(first, later, identifier="ring", years=3)
    assert list(fates(trees, "ring").values()) == [(0, 0, 10, 2), (1, None, 20, None)]


@pytest.mark.parametrize(
    ("tables", "rule"),
    [
        ((SECOND, FIRST), "must come first"),
        ((FIRST, SECOND.assign(treeID=range(10))), "share no 'treeid'"),
        ((FIRST, SECOND.drop(columns="treeID")), "identifier="),
        ((pd.concat([FIRST, SECOND]), SECOND), "one census"),
    ],
)
def test_censuses_that_cannot_be_linked_are_refused(tables, rule):
    with pytest.raises(ValueError, match=rule):
        sdr.link_censuses(*tables)


def test_the_counts_of_a_real_plot(scbi):
    trees = sdr.link_censuses(scbi / "scbi.stem2.rdata", scbi / "scbi.stem3.rdata")
    counts = trees["died"].count(), trees["died"].sum(), trees["recruited"].sum()
    assert counts == (34_636, 5681, 9024)
