import numpy as np
import pandas as pd
import pytest
import shapely
from builders import PLOT, plot_layers, preferring, smooth, uniform_points
from pyproj import Geod, Transformer
from sklearn.metrics import roc_auc_score

import spatialsdr as sdr

NORTHWARDS = np.linspace(1, -1, 60)[:, None] * np.ones(40)


def response(values):
    return values.a - 0.5 * values.b


@pytest.fixture(scope="module")
def fit():
    layers = plot_layers()
    return sdr.SpatialScene(preferring(layers, response, 600), layers).fit(sdr.SIR())


def geodesic_km2(bounds, crs):
    ring = shapely.get_coordinates(shapely.box(*bounds).segmentize((bounds[2] - bounds[0]) / 300))
    degrees = Transformer.from_crs(crs, 4326, always_xy=True).transform(*ring.T)
    return abs(Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0]) / 1e6


@pytest.mark.parametrize(
    ("bounds", "crs"),
    [
        ((160, 10, 200, 80), 4326),
        ((0, 1e6, 4e6, 13e6), 3857),
        ((6.2e6, 2e6, 6.3e6, 2.1e6), 2227),
    ],
)
def test_areas_are_those_on_the_ellipsoid(bounds, crs):
    now, later = (
        sdr.Covariates.from_arrays({"a": a}, bounds, crs) for a in (NORTHWARDS, -NORTHWARDS)
    )
    points = sdr.read_points(preferring(now, lambda v: 2 * v.a), crs=crs)
    fit = sdr.SpatialScene(points, now).fit(sdr.SIR())
    # The northern 40 rows are suitable now, and the southern 40 later.
    cut = fit.suitability().to_arrays()["suitability"][39:41, 0].mean()
    change = sdr.range_change(fit, later, threshold=cut)
    edges = np.linspace(bounds[3], bounds[1], 4)
    lost, kept, gained = (
        geodesic_km2((bounds[0], edges[i + 1], bounds[2], edges[i]), crs) for i in range(3)
    )
    np.testing.assert_allclose(change.table["area"], [kept, lost, gained, 0], rtol=3e-4)
    assert change.table["percent of present range"]["gained"] == pytest.approx(
        100 * gained / (kept + lost), rel=1e-3
    )
    np.testing.assert_array_equal(
        change.layer.to_arrays()["change"][:, 0], np.repeat([2, 1, 3], 20)
    )


@pytest.mark.filterwarnings("ignore:.*go beyond")
def test_a_saved_model_gives_the_same_change_across_blocks_and_grids(fit, tmp_path):
    arrays = {"a": smooth(0) - 0.7, "b": smooth(7), "c": smooth(2)}
    future = sdr.Covariates.from_arrays(arrays, PLOT)
    change = sdr.range_change(fit, future)
    now, later = (
        fit.suitability(c).to_arrays()["suitability"] >= fit.threshold() for c in (None, future)
    )
    cells = [now & later, now & ~later, ~now & later, ~now & ~later]
    assert change.table["area"].tolist() == [100 * own.sum() for own in cells]
    model = sdr.load_model(fit.save(tmp_path / "model.sdr"))
    fine = {n: a.repeat(90, 0).repeat(3, 1) for n, a in plot_layers().to_arrays().items()}
    again = sdr.range_change(model, future, present=sdr.Covariates.from_arrays(fine, PLOT))
    pd.testing.assert_frame_equal(again.table, change.table)
    written = sdr.read_covariates(sdr.write_geotiff(change.layer, tmp_path / "change.tif"))
    assert set(written.at(uniform_points(500))["change"]) == set(change.table.index)
    keys = [text.get_text() for text in change.plot().get_legend().get_texts()]
    assert keys[1] == f"lost: {100 * cells[1].sum():,}"
    with pytest.raises(ValueError, match="present="):
        sdr.range_change(model, future)


def test_cells_without_a_future_are_told_and_not_counted_as_lost(fit):
    west = {name: array[:, :75] for name, array in plot_layers().to_arrays().items()}
    with pytest.warns(sdr.DataWarning, match="no values in 25.00%"):
        change = sdr.range_change(fit, sdr.Covariates.from_arrays(west, (0, 0, 750, 500)))
    assert change.table["area"].sum() == 750 * 500
    assert change.table["area"]["lost"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_leaves_out_its_share_of_new_events(seed):
    layers = plot_layers()
    old, new = (
        preferring(layers, response, count, 2 * seed + i) for i, count in enumerate((1000, 3000))
    )
    score = sdr.SpatialScene(old, layers).fit(sdr.WPSVM()).score(new)
    assert 0.07 <= score["omission"] <= 0.13
    assert score["boyce"] > 0.95


def test_scores_equal_those_read_off_the_map(fit):
    found, absent = preferring(plot_layers(), response, 300, 5), uniform_points(200, 6)
    mapped = fit.suitability()
    here, there = (mapped.at(xy)["suitability"] for xy in (found, absent))
    score = fit.score(found, absent, omission=0.2)
    assert score["auc"] == pytest.approx(roc_auc_score([1] * 300 + [0] * 200, [*here, *there]))
    assert score["omission"] == (here < fit.threshold(0.2)).mean()
    assert score["specificity"] == (there < fit.threshold(0.2)).mean()
    cells = mapped.to_arrays()["suitability"].ravel()
    against_window = roc_auc_score([1] * 300 + [0] * len(cells), [*here, *cells])
    assert fit.score(found)["auc"] == pytest.approx(against_window, abs=0.005)


def test_dropped_and_reused_records_are_told(fit):
    found = np.vstack(
        [uniform_points(50, 8), fit.scene._survey.events.xy[:4], [[-5, 3], [np.nan, 1]]]
    )
    absent = pd.DataFrame(np.vstack([uniform_points(20, 9), [2000, 0]]), columns=["x", "y"])
    with pytest.warns(sdr.DataWarning) as caught:
        score = fit.score(found, absent.assign(count=0, occurrenceStatus="absent"))
    told = " ".join(str(warning.message) for warning in caught)
    for part in ("2 of 56 records", "1 missing coordinates", "1 of 21 absences", "4 of the 54"):
        assert part in told
    assert (score["records"], score["absences"]) == (54, 20)
