import numpy as np
import pandas as pd
import pytest
from builders import PLOT, uniform_points

import spatialsdr as sdr


def grid_table(x, y):
    table = pd.DataFrame([(a, b) for a in x for b in y], columns=["x", "y"])
    return table.assign(pH=table.x + table.y / 1024)


CENTRES = grid_table(range(10, 1000, 20), range(10, 500, 20))
CORNERS = grid_table(range(0, 1000, 20), range(0, 500, 20))
SAMPLES = pd.DataFrame(uniform_points(300).round(), columns=["x", "y"]).assign(pH=5.0)


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "grid.csv").write_text(text)
        return sdr.read_covariates(tmp_path / "grid.csv", **options)

    return read


def assert_clean(layers):
    assert layers.bounds == PLOT
    [values] = layers.to_arrays().values()
    np.testing.assert_equal(
        values, CENTRES.pivot(index="y", columns="x", values="pH")[::-1].to_numpy()
    )


@pytest.mark.parametrize(
    "text",
    [
        CENTRES.sample(frac=1, random_state=0).to_csv(index=False),
        CENTRES.to_csv(),
        CENTRES.to_csv(index=False, sep=" "),
        CENTRES.to_csv(index=False, sep=";", decimal=","),
        "Soil map\n\n" + CENTRES.rename(columns=str.upper).to_csv(index=False) + "\n,,\nKriged\n",
        CENTRES.to_csv(index=False).replace("pH\n", "pH\nm,m,units\n"),
        pd.concat([CENTRES, CENTRES.head(3)]).to_csv(index=False),
    ],
    ids=["shuffled", "row numbers", "spaces", "decimal commas", "title", "units", "repeats"],
)
def test_ways_of_saving_a_grid(read, text):
    assert_clean(read(text))


def test_the_sheet_with_the_grid_is_found(tmp_path):
    path = tmp_path / "soils.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Kriged"]}).to_excel(book, sheet_name="notes")
        SAMPLES.to_excel(book, sheet_name="samples", index=False)
        pd.DataFrame().to_excel(book, sheet_name="empty")
        CENTRES.to_excel(book, sheet_name="20 m", startrow=3, index=False)
        book.sheets["20 m"]["A1"] = "Block estimates"
    assert_clean(sdr.read_covariates(path))
    with pd.ExcelWriter(path, mode="a") as book:
        grid_table([5, 15], [5, 15]).to_excel(book, sheet_name="10 m", index=False)
    with pytest.raises(ValueError, match=r"'20 m', '10 m'. Choose one with sheet="):
        sdr.read_covariates(path)
    assert_clean(sdr.read_covariates(path, sheet="20 m"))


def test_nodes_are_centres(read):
    layers = read(grid_table(range(0, 1001, 20), range(0, 501, 20)))
    assert layers.bounds == (-10, -10, 1010, 510)
    assert layers.at([[1000, 0], [9, 0], [11, 0]])["pH"].tolist() == [1000, 0, 20]


def test_corners_are_never_shifted_silently(read):
    with pytest.raises(ValueError, match="anchor='corner'"):
        read(CORNERS)
    assert read(CORNERS, anchor="corner").bounds == PLOT
    assert read(CORNERS, anchor="centre").bounds == (-10, -10, 990, 490)


@pytest.mark.parametrize("window", [None, (0, 0, 360, 260)])
def test_corners_of_an_unround_plot_are_caught_by_the_scene(read, window):
    layers = read(grid_table(range(0, 360, 20), range(0, 260, 20)))
    with pytest.raises(ValueError, match="anchor='corner'"):
        sdr.SpatialScene(uniform_points(200, bounds=(0, 0, 360, 260)), layers, window=window)


def test_fractional_rounded_and_gappy_coordinates(read):
    tenths = [0.1, 0.3, 0.5, 0.7, 0.9]
    assert read(grid_table(tenths, tenths)).to_arrays()["pH"].shape == (5, 5)
    rounded = np.round((np.arange(700) + 0.5) / 120, 4)
    assert read(grid_table(rounded, rounded[:3])).to_arrays()["pH"].shape == (3, 700)
    gappy = read(grid_table([10, 30, 70], [10, 30])).to_arrays()["pH"]
    assert np.isnan(gappy).tolist() == [[False, False, True, False]] * 2


def test_text_columns_are_classes(read):
    layers = read("lon,lat,cover,pH\n1,1,oak,NA\n3,1,ash,5\n1,3,,6\n3,3,oak,7\n")
    assert (layers.categorical, layers.crs.to_epsg()) == (["cover"], 4326)
    values = layers.at([[1, 1], [3, 1], [1, 3]])
    assert values["cover"].tolist()[:2] == ["oak", "ash"]
    assert values.isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([CENTRES, CENTRES.head(1).assign(pH=0)]), r"\(10, 10\) twice"),
        (SAMPLES, "not a regular grid"),
        (CENTRES.assign(pH=["<0.1", *CENTRES.pH[1:]]), "'<0.1' in column 'pH'"),
        (CENTRES.assign(pH=[-9999, *CENTRES.pH[1:]]), "nodata=-9999"),
        (CENTRES.assign(x=[None, *CENTRES.x[1:]]), "values but no coordinates"),
    ],
)
def test_tables_that_are_refused(read, table, message):
    with pytest.raises(ValueError, match=message):
        read(table)


def repeated(*cells):
    return np.resize(np.array(cells, dtype=object), len(CENTRES))


def test_a_data_frame_and_its_factors():
    assert_clean(sdr.read_covariates(CENTRES))
    layers = sdr.read_covariates(CENTRES.assign(zone=pd.Categorical(repeated(4, 9))))
    assert layers.categorical == ["zone"]


@pytest.mark.parametrize(
    "column",
    [
        {"OBJECTID": range(7, 1257)},
        {"Comments": repeated("dry", "wet")},
        {"who": repeated("Ana", None, None)},
        {"label": [f"Q{n}" for n in range(1250)]},
        {"Zn": np.nan},
    ],
)
def test_columns_that_are_no_layers(read, column):
    with pytest.warns(sdr.DataWarning, match=f"Left out '{next(iter(column))}'"):
        assert_clean(read(CENTRES.assign(**column)))


@pytest.mark.filterwarnings("error::spatialsdr.DataWarning")
def test_class_names_that_look_like_numbers(read):
    table = CENTRES.assign(
        a=repeated("10YR", "5Y"), soil_code=repeated("2.1", "2.10"), habitat_id=repeated(1, 2)
    )
    layers = read(table)
    assert layers.at([[10, 30]]).iloc[0].tolist()[1:] == ["5Y", "2.10", 2]
    with pytest.warns(sdr.DataWarning, match="'3,4'.*classes"):
        assert read(CENTRES.assign(a=repeated("3", "3,4"))).categorical == ["a"]


@pytest.mark.parametrize(
    "cells", [("4", "<LOD", "<LOD"), ("0.5", "low", "low"), ("5%", "7%", "9%"), ("<1", ">5")]
)
def test_spoilt_measurements_are_classes_only_on_request(read, cells):
    table = CENTRES.assign(Mo=repeated(*cells))
    with pytest.raises(ValueError, match=r"column 'Mo'.*categorical="):
        read(table)
    assert read(table, categorical="Mo").at([[10, 30]])["Mo"][0] == cells[1]


@pytest.mark.parametrize("first", [0, 1])
def test_quadrat_numbers(read, first):
    numbered = CENTRES.assign(x=CENTRES.x // 20 + first, y=CENTRES.y // 20 + first)
    assert_clean(read(numbered, cell_size=20))
    with (
        pytest.warns(sdr.DataWarning, match="cell_size=")
        if first
        else pytest.raises(ValueError, match="cell_size=")
    ):
        read(numbered)
    with pytest.raises(ValueError, match="number the quadrats"):
        read(CENTRES, cell_size=20)


def test_spellings_of_one_class(read):
    names = repeated("none", "none", "none", "none", "forêt", "fore\u0302t", "Forêt")
    with pytest.warns(sdr.DataWarning, match="'forêt', 'Forêt' in column 'cover'"):
        layers = read(CENTRES.assign(cover=names, observations=repeated(0, 3)))
    assert layers.names == ["pH", "cover", "observations"]
    assert set(layers.at(CENTRES[["x", "y"]].to_numpy())["cover"]) == {"none", "forêt", "Forêt"}
