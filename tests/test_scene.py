import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from builders import PLOT, first_map, plot_layers, preferring, smooth, uniform_points
from hypothesis import given
from hypothesis import strategies as st

import spatialsdr as sdr


def holed_layers():
    values = smooth(0)
    values[:10, :10] = np.nan
    return sdr.Covariates.from_arrays({"soil": values}, PLOT)


def test_each_dropped_row_has_its_index_and_reason():
    shapes = [shapely.Point(xy) for xy in [(500, 5), (950, 5), (5, 495), (600, 5)]]
    shapes += [None, shapely.Point(), shapely.box(0, 0, 1, 1)]
    rows = gpd.GeoDataFrame({"reason": "mine"}, geometry=shapes, index=list("abcdefg"))
    with pytest.warns(
        sdr.DataWarning, match="Dropped 5 of 7 rows: 2 missing coordinates"
    ) as caught:
        scene = sdr.SpatialScene(rows, holed_layers(), window=(0, 0, 900, 500))
    assert [warning.filename for warning in caught] == [__file__]
    assert scene.points.index.tolist() == ["a", "d"]
    assert scene.dropped["reason"].to_dict() == {
        "b": "outside the window",
        "c": "no value in soil",
        "e": "missing coordinates",
        "f": "missing coordinates",
        "g": "not a point",
    }
    assert set(scene.dropped["reason_original"]) == {"mine"}


@pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
@given(
    st.lists(
        st.tuples(*[st.floats(-100, 1100) | st.sampled_from([np.nan, np.inf, 0, 500])] * 2),
        max_size=15,
    )
)
def test_kept_and_dropped_rows_are_the_input(xy):
    rows = pd.DataFrame([(500, 5), *xy], columns=["x", "y"])
    scene = sdr.SpatialScene(rows, holed_layers())
    assert sorted([*scene.points.index, *scene.dropped.index]) == list(rows.index)
    valid = (
        rows.x.between(-1e-9, 1000)
        & rows.y.between(-1e-9, 500)
        & ~((rows.x < 100) & (rows.y >= 400))
    )
    clear = ~(rows.abs().lt(1e-5) & rows.ne(0)).any(axis=1)
    assert rows.index.isin(scene.points.index)[clear].tolist() == valid[clear].tolist()


def test_a_scene_cannot_be_changed():
    rows = pd.DataFrame(uniform_points(20), columns=["x", "y"])
    scene = sdr.SpatialScene(rows, plot_layers())
    before = scene.points
    rows.loc[:, "x"] = 0
    scene.points.pop("x")
    pd.testing.assert_frame_equal(scene.points, before)
    with pytest.raises(AttributeError):
        scene.points = rows
    with pytest.raises(ValueError, match="read-only"):
        scene.sample().y[0] = 0


def test_subset(gorillas):
    group = "minor"
    chosen = gorillas.subset("group == @group and season == 'dry'")
    expected = (gorillas.points["group"] == group) & (gorillas.points["season"] == "dry")
    assert chosen.points.index.tolist() == np.flatnonzero(expected).tolist()
    assert np.array_equal(chosen.sample().X[: expected.sum()], gorillas.sample().X[:647][expected])
    with pytest.raises(ValueError, match="No point"):
        gorillas.subset("group == 'none'")
    with pytest.raises(ValueError, match="The columns are 'group'"):
        gorillas.subset("troop == 1")


def test_counts_give_the_fit_of_repeated_rows():
    layers = plot_layers()
    rows = pd.DataFrame(preferring(layers, lambda v: v.a, 100), columns=["x", "y"])
    counts = np.arange(100) % 3 + 1
    with pytest.warns(sdr.DataWarning, match="as many events as its 'Count'"):
        counted = sdr.SpatialScene(rows.assign(Count=counts), layers)
    repeated = sdr.SpatialScene(rows.loc[rows.index.repeat(counts)], layers)
    assert counted.n_events == repeated.n_events == counts.sum()
    np.testing.assert_allclose(
        *(first_map(scene.fit(sdr.WPSVM())) for scene in (counted, repeated))
    )
    assert sdr.SpatialScene(rows.assign(count=counts), layers, count=None).n_events == 100
    with pytest.raises(ValueError, match="whole numbers"):
        sdr.SpatialScene(rows.assign(n=0.5), layers, count="n")


@pytest.mark.parametrize("bounds", [(5000, 100, 6000, 600), PLOT])
def test_swapped_columns_are_refused(bounds):
    layers = sdr.Covariates.from_arrays({"a": smooth(0)}, bounds)
    with pytest.raises(ValueError, match=r"points \(x .*window \(x .*with x and y swapped"):
        sdr.SpatialScene(uniform_points(100, bounds=bounds)[:, ::-1], layers)


@pytest.mark.parametrize(
    ("points", "window", "message"),
    [
        (np.empty((0, 2)), None, "no rows"),
        ([[1, 2, 3]], None, r"shape \(n, 2\)"),
        ([[5, 495]], None, "1 no value in soil"),
        ([[5, 5]], (2000, 0, 3000, 500), "does not overlap"),
        ([[5, 5]], (0, 1000, 0, 500), "xmin < xmax"),
        ([[5, 5]], shapely.LineString([(0, 0), (9, 9)]), "polygons with some area"),
    ],
)
def test_unusable_scenes(points, window, message):
    with pytest.raises(ValueError, match=message):
        sdr.SpatialScene(points, holed_layers(), window=window)


def test_examples(bei, gorillas):
    assert (bei.n_events, bei.covariates.names, bei.crs) == (3604, ["elevation", "slope"], None)
    assert (gorillas.n_events, len(gorillas.covariates), gorillas.crs.to_epsg()) == (647, 7, 32632)
    assert gorillas.covariates.categorical == ["aspect", "heat", "slopetype", "vegetation"]
    # From spatstat: table(gorillas.extra$vegetation[gorillas]) and area(Window(gorillas)).
    assert (
        gorillas.covariates.at(gorillas._survey.events.xy)["vegetation"] == "Primary"
    ).sum() == 497
    assert gorillas._survey.domain.area == pytest.approx(19_873_659, rel=0.005)
