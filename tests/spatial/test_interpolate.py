import warnings

import numpy as np
import pandas as pd
import pytest
from builders import PLOT, smooth, uniform_points
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

import spatialsdr as sdr
from spatialsdr.spatial.layers.derived.kriging import Kriging

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
TRUTH = sdr.Covariates.from_arrays({"t": smooth(0, sigma=7)}, PLOT)


def cores(count=150, seed=0, noise=0.3):
    xy = uniform_points(count, seed)
    values = TRUTH.at(xy)["t"] + noise * np.random.default_rng(seed + 99).normal(size=count)
    return pd.DataFrame({"gx": xy[:, 0], "gy": xy[:, 1], "pH": 5 + values})


def test_estimates_and_errors_equal_kriging_by_hand():
    table = cores(60).sort_values("gx")
    xy, values = table[["gx", "gy"]].to_numpy(), table["pH"].to_numpy()
    kriging = Kriging(xy, values)

    def by_hand(rows, places, nugget):
        def correlation(a, b):
            distance = 3**0.5 * cdist(a, b) / (kriging.range / 2.74)
            return (1 + distance) * np.exp(-distance)

        system = correlation(xy[rows], xy[rows]) + nugget * np.eye(len(rows))
        weights = np.linalg.solve(system, values[rows] - values.mean())
        return (values.mean() + correlation(places, xy[rows]) @ weights).clip(
            min(values), max(values)
        )

    every, places = np.arange(60), uniform_points(30, 5)
    found = minimize_scalar(
        lambda g: np.sum(
            (by_hand(every, places, np.exp(g)) - kriging.amounts(kriging.scores(places))) ** 2
        ),
        (-4, -1),
    )
    assert found.fun < 1e-10
    held_out = [by_hand(np.delete(every, n), xy[[n]], np.exp(found.x))[0] for n in every]
    np.testing.assert_allclose(kriging.held_out, held_out, atol=1e-5)


@pytest.mark.parametrize(("count", "most"), [(150, 0.35), (1500, 0.12)])
def test_the_map_is_near_the_truth_and_its_error_is_that_of_new_cores(count, most):
    with warnings.catch_warnings(action="error"):
        soil = sdr.derive.interpolate(cores(count), like=TRUTH)
    assert np.std(soil.to_arrays()["pH"] - TRUTH.to_arrays()["t"]) < most
    new = cores(2000, 1)
    error = np.sqrt(np.mean((soil.at(new[["gx", "gy"]])["pH"] - new["pH"]) ** 2))
    rmse = soil.table.loc["pH", "rmse"]
    assert rmse == pytest.approx(error, rel=0.2)
    assert f"{rmse:.3g}" in repr(soil)
    notes = sdr.SpatialScene(uniform_points(50), soil | TRUTH).notes
    assert any(f"RMSE is {rmse:.3g}" in note for note in notes)


def test_a_field_sheet(tmp_path):
    table = cores(120).assign(P=lambda t: np.exp(1.5 * t.pH - 7.5).round(1), who="AB", depth=10)
    table = pd.concat([table, table.head(20)], ignore_index=True).assign(sample=range(140))
    table.loc[30:39, "P"], table.loc[50, "gx"] = np.nan, np.nan
    table.to_csv(tmp_path / "cores.csv", sep=";", decimal=",", index=False, na_rep="n.d.")
    with pytest.warns(sdr.DataWarning, match="Left out 'who', 'depth', 'sample'"):
        soil = sdr.derive.interpolate(tmp_path / "cores.csv", TRUTH)
    assert soil.table[["samples", "places", "scale"]].T.to_dict("list") == {
        "pH": [139, 119, "linear"],
        "P": [129, 109, "log"],
    }
    phosphorus, truth = soil.to_arrays()["P"].ravel(), TRUTH.to_arrays()["t"].ravel()
    assert phosphorus.min() >= 0
    assert np.corrcoef(np.log(phosphorus + 0.05), truth)[0, 1] > 0.85
    shuffled = sdr.derive.interpolate(table.sample(frac=1, random_state=0), TRUTH, columns="P")
    np.testing.assert_allclose(shuffled.to_arrays()["P"].ravel(), phosphorus, rtol=1e-4)


def test_lon_lat_is_kriged_in_metres():
    table, degrees = cores(80), np.array([111_195 / 2, 111_195])
    lonlat = table[["gx", "gy"]].to_numpy() / degrees + [10, 60]
    bounds = (10, 60, *(np.array([1000, 500]) / degrees + [10, 60]))
    like = sdr.Covariates.from_arrays({"a": smooth(0)}, bounds, 4326)
    found = sdr.derive.interpolate(sdr.read_points(lonlat, crs=4326).assign(pH=table.pH), like)
    flat = sdr.derive.interpolate(table, TRUTH)
    np.testing.assert_allclose(found.to_arrays()["pH"], flat.to_arrays()["pH"], atol=0.005)


@pytest.mark.parametrize(
    ("table", "message"),
    [(cores(noise=50), "mostly noise"), (cores(400).query("gx < 250"), "beyond the range")],
)
def test_a_map_that_the_samples_do_not_support_is_told(table, message):
    with pytest.warns(sdr.DataWarning, match=message):
        sdr.derive.interpolate(table, TRUTH)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (cores(9), {}, "10 places or more; 'pH' has 9"),
        (cores(20).assign(pH=7), {"columns": "pH"}, "always 7"),
        (cores(20).assign(pH=["<0.1", *range(19)]), {}, "'<0.1' in column 'pH'"),
        (cores(20).assign(pH=[-9999, *range(19)]), {}, "nodata=-9999"),
        (cores(20).assign(pH=range(-1, 19)), {"log": True}, "0 or more"),
        (cores(20).assign(gx=lambda t: t.gx + 1e4), {}, "on or near the layers"),
        (cores(20), {"columns": ["N"]}, "No column is named 'N'"),
        (cores(20).drop(columns="pH"), {}, "a column of measurements"),
    ],
)
def test_samples_that_cannot_be_kriged(table, options, message):
    with pytest.raises(ValueError, match=message):
        sdr.derive.interpolate(table, TRUTH, **options)


def test_a_fine_grid_gets_the_estimates_of_its_cells_centres():
    table, fine = cores(), sdr.Covariates.from_arrays({"a": np.zeros((500, 1000))}, PLOT)
    layer, xy = sdr.derive.interpolate(table, fine), fine.grid.centres()[::211]
    kriging = Kriging(table[["gx", "gy"]].to_numpy(), table["pH"].to_numpy())
    for found in (layer.to_arrays()["pH"].ravel()[::211], layer.at(xy)["pH"]):
        np.testing.assert_allclose(found, kriging.amounts(kriging.scores(xy)), atol=2e-3)
