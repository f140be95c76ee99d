"""Tables without coordinates, and the columns of tables."""

import numpy as np
import pandas as pd
import pytest

import spatialsdr as sdr
from spatialsdr.io.tables import read_table
from spatialsdr.spatial.layers.missing import blank_missing

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
CLEAN = "species,rain,warmth,wet\nsloth,1200,21.5,true\nsloth,NULL,19.25,false\nsloth,950,-3,true\n"
EXPECTED = {
    "species": ["sloth"] * 3,
    "rain": [1200, np.nan, 950],
    "warmth": [21.5, 19.25, -3],
    "wet": [True, False, True],
}
TEXTS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " "),
    "title": "Sloths of the lower Amazon and its many tributaries, 2019\n\n" + CLEAN,
    "padded title": "Sloths,,,\nYear,2019,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n"),
    "units": CLEAN.replace("wet\n", "wet\n,mm,°C,\n"),
    "total and footnote": CLEAN + "Total,2150,37.75,\nSource: the museum\n",
}


@pytest.mark.parametrize("way", TEXTS)
def test_ways_of_saving_samples(tmp_path, way):
    (tmp_path / "a.csv").write_text(TEXTS[way], "utf-8")
    table = read_table(tmp_path / "a.csv")
    np.testing.assert_equal(table.to_dict("list"), EXPECTED)
    assert table["wet"].dtype == bool


@pytest.mark.parametrize("cell", ["<5", "(3.5)", "dry"])
def test_a_spoilt_amount_makes_no_column_of_classes(tmp_path, cell):
    (tmp_path / "a.csv").write_text(CLEAN.replace("-3", cell))
    with pytest.raises(ValueError, match=r"in column 'warmth' of a\.csv is not a number"):
        read_table(tmp_path / "a.csv")


def test_a_header_alone_is_an_empty_table(tmp_path):
    (tmp_path / "a.csv").write_text("rain,warmth\n")
    assert read_table(tmp_path / "a.csv").to_dict("list") == {"rain": [], "warmth": []}


def test_samples_in_a_workbook_behind_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Rain is in mm"]}).to_excel(book, sheet_name="notes", index=False)
        pd.DataFrame(EXPECTED).to_excel(book, sheet_name="data", startrow=2, index=False)
        book.sheets["data"]["A1"] = "Sloths"
    np.testing.assert_equal(read_table(tmp_path / "a.xlsx").to_dict("list"), EXPECTED)


def test_a_dataframe_is_left_unchanged_and_the_first_of_a_name_keeps_it():
    given = pd.DataFrame([[1, -5, "NULL"], [2, 6, "4"]], ["p", "q"], ["a", "a", "b"])
    table = read_table(given, nodata=-5)
    expected = {"a": [1, 2], "a (column 2)": [np.nan, 6], "b": [np.nan, 4]}
    np.testing.assert_equal(table.to_dict("list"), expected)
    assert (table.index.tolist(), given.iloc[0].tolist()) == (["p", "q"], [1, -5, "NULL"])


@pytest.mark.parametrize("code", [-99, -99.9, -999, -9999, 99999])
def test_one_fill_code_in_a_column_is_refused(code):
    sizes = np.append(np.linspace(10, 900, 50), code)
    with pytest.raises(ValueError, match=f"Column 'dbh' holds {code}"):
        blank_missing(sizes, "dbh", stated=None, kind="Column")


@pytest.mark.parametrize("values", [[10, 40, 255], [12, 300, 999], [-99, -60, 5, 40]])
def test_values_that_only_look_like_codes_stay(values):
    blank_missing(column := np.array(values, float), "dbh", stated=None, kind="Column")
    assert column.tolist() == values


def test_choosing_the_columns_of_gridded_tables():
    x, y = (axis.ravel() for axis in np.meshgrid([5, 15, 25], [5, 15]))
    posts = [f"{column},{row}" for column, row in zip(x, y, strict=True)]
    ground = pd.DataFrame({"post_id": posts, "x": x, "y": y, "height": x + 0.5, "wet": y > 9})
    soil = pd.DataFrame(
        {"x": x, "y": y, "P": "<0.1", "index": x * y + x, "bog": ["true", "false"] * 3}
    )
    assert sdr.read_covariates(ground).names == ["height", "wet"]
    layers = sdr.read_covariates([ground, soil], columns=["index", "height", "bog"])
    assert layers.at([[15, 5]]).to_dict("list") == {"height": [15.5], "index": [90], "bog": [0]}
    for columns, message in ((["height", "pH"], "none has 'pH'"), ("pH", "none of the columns")):
        with pytest.raises(ValueError, match=message):
            sdr.read_covariates(ground, columns=columns)
