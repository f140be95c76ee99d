"""Bands, novelty, unsearched places, several futures and rare species."""

import numpy as np
import pandas as pd
import pytest
import rasterio
from builders import PLOT, plot_layers, preferring, uniform_points, write_raster

import spatialsdr as sdr
from spatialsdr.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
ARRAYS = plot_layers().to_arrays()


def warmer(step):
    return sdr.Covariates.from_arrays(ARRAYS | {"a": ARRAYS["a"] + step}, PLOT)


def fit_of(count, estimator=None, seed=0):
    xy = preferring(plot_layers(), lambda v: v.a, count, seed)
    return sdr.SpatialScene(xy, plot_layers()).fit(estimator or sdr.KernelWPSVM())


@pytest.fixture(scope="module")
def fit():
    return fit_of(300)


@pytest.mark.parametrize("estimator", [sdr.KernelWPSVM(), sdr.IndexModel(1), sdr.SIR()])
def test_bands_hold_the_truth_and_narrow_with_more_events(estimator):
    truth = -np.expm1(-np.exp(ARRAYS["a"] - np.average(ARRAYS["a"], weights=np.exp(ARRAYS["a"]))))
    widths = []
    for count in (200, 3200):
        band = fit_of(count, estimator).uncertainty().to_arrays()
        assert ((band["lower"] <= truth) & (truth <= band["upper"])).mean() > 0.85
        widths.append((band["upper"] - band["lower"]).mean())
    assert widths[1] < 0.56 * widths[0] < 0.25


def test_a_saved_model_has_the_same_band_and_is_small(fit, tmp_path):
    path = fit.save(tmp_path / "model.sdr")
    band, own = sdr.load_model(path).uncertainty(plot_layers()).to_arrays(), fit.uncertainty()
    np.testing.assert_allclose(list(band.values()), list(own.to_arrays().values()))
    assert (
        band["agreement"][ARRAYS["a"] > 1].min() == 1
        and band["agreement"][ARRAYS["a"] < -1.5].mean() < 0.05
    )
    assert path.stat().st_size < 500_000


def mess(reference, value):
    """Elith, Kearney and Phillips (2010), for one layer."""
    below, low, high = 100 * (reference < value).mean(), reference.min(), reference.max()
    if below in (0, 100):
        return 100 * (value - low if below == 0 else high - value) / (high - low)
    return 2 * min(below, 100 - below)


def test_similarity_is_mess(fit):
    future = warmer(1.5).to_arrays()
    found, cells = fit.novelty(warmer(1.5)), np.s_[::3, ::3]
    each = [[mess(ARRAYS[name], value) for value in future[name][cells].ravel()] for name in "abc"]
    similarity = found.to_arrays()["similarity"][cells].ravel()
    np.testing.assert_allclose(similarity, np.min(each, axis=0), atol=0.7)
    limiting = found.at(found.grid.centres())["limiting"].to_numpy().reshape(50, 100)[cells].ravel()
    assert (limiting == np.array(list("abc"))[np.argmin(each, axis=0)]).mean() > 0.97
    assert similarity.min() < -10


@pytest.mark.parametrize("estimator", [sdr.KernelWPSVM(), sdr.IndexModel(1)])
@pytest.mark.parametrize("option", ["target_group", "bias"])
def test_no_habitat_is_claimed_where_nobody_looked(estimator, option):
    is_harsh = ARRAYS["b"] + ARRAYS["c"] > np.quantile(ARRAYS["b"] + ARRAYS["c"], 2 / 3)
    layers = plot_layers() | sdr.Covariates.from_arrays({"effort": 1.0 * ~is_harsh}, PLOT)
    xy = preferring(layers, lambda v: 0.7 * v.a + 50 * v.effort, 100)
    effort = (
        layers.select("effort")
        if option == "bias"
        else preferring(layers, lambda v: 50 * v.effort, 2000, 1)
    )
    fit = sdr.SpatialScene(xy, plot_layers(), **{option: effort}).fit(estimator)
    is_suitable = fit.suitability().to_arrays()["suitability"] >= fit.threshold()
    assert is_suitable[is_harsh].mean() <= 0.06 < 0.5 < is_suitable[~is_harsh].mean()
    assert fit.uncertainty().to_arrays()["upper"][is_harsh].mean() > fit.threshold()


def test_a_change_is_worked_out_once_or_else_streams_alike(fit, monkeypatch, tmp_path):
    futures = {"cooler": warmer(-0.5), "warmer": warmer(0.5)}
    held = sdr.range_change(fit, futures)
    with monkeypatch.context() as patch:
        patch.delattr("spatialsdr.modelling.mapping.MappedSource._apply")
        written = sdr.read_covariates(sdr.write_geotiff(held.layer, tmp_path / "change.tif"))
    monkeypatch.setattr("spatialsdr.spatial.layers.covariates._CELLS_IN_MEMORY", 10)
    streamed = sdr.range_change(fit, futures)
    pd.testing.assert_frame_equal(streamed.table, held.table)
    np.testing.assert_equal(streamed.layer.to_arrays(), written.to_arrays())


def test_several_futures_are_each_what_they_are_alone(fit):
    futures = {"cooler": warmer(-0.5), "same": plot_layers(), "$warm_$": warmer(0.5)}
    change = sdr.range_change(fit, futures)
    pd.testing.assert_frame_equal(
        change.table.loc["cooler"], sdr.range_change(fit, futures["cooler"]).table
    )
    suited = sum(
        fit.suitability(own).to_arrays()["suitability"] >= fit.threshold()
        for own in futures.values()
    )
    np.testing.assert_array_equal(change.agreement.to_arrays()["futures"], suited)
    assert change.table.loc[("same", "kept"), ["lower", "upper"]].tolist() == pytest.approx(
        [100, 100]
    )
    cut = np.quantile(ARRAYS["a"], 0.1, weights=np.exp(ARRAYS["a"]), method="inverted_cdf")
    truth = 100 * (ARRAYS["a"] >= cut + 0.5).sum() / (ARRAYS["a"] >= cut).sum()
    lower, upper = change.table.loc[("cooler", "kept"), ["lower", "upper"]]
    assert lower < truth < upper < lower + 35
    change.plot().canvas.draw()


@pytest.mark.parametrize("count", [5, 12, 25])
def test_a_rare_species_is_scored_on_places_left_out(count):
    def auc(xy):
        return sdr.evaluate(sdr.SpatialScene(xy, plot_layers()), {"": sdr.SIR()})["auc"].iloc[0]

    assert auc(preferring(plot_layers(), lambda v: 4 * v.a, count)) > 0.75
    # Repeats of a place leave together, or they would vouch for one another.
    idle = [auc(np.repeat(uniform_points(count, seed), 4, axis=0)) for seed in range(12)]
    assert np.mean(idle) == pytest.approx(0.5, abs=0.12)


def test_predict_writes_the_band_the_range_and_its_change(fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit.save("model.sdr")
    for name, step in (("now", 0), ("mild", 0.2), ("hot", 0.6)):
        bands = np.array(list(warmer(step).to_arrays().values()))
        bands[0, :2] = np.nan
        write_raster(f"{name}.tif", bands, names=list("abc"))
    assert (
        main(
            [
                "predict",
                "model.sdr",
                "now.tif",
                "--future",
                "mild.tif",
                "--future",
                "2090=hot.tif",
                "--out",
                "out",
            ]
        )
        == 0
    )
    with rasterio.open("out/suitable.tif") as raster:
        suitable = raster.read(1, masked=True)
    expected = fit.suitability().to_arrays()["suitability"] >= fit.threshold()
    assert suitable.mask[:2].all() and (suitable[2:] == expected[2:]).all()
    assert sdr.read_covariates("out/uncertainty.tif").names == ["lower", "upper", "agreement"]
    table = pd.read_csv("out/change.csv", index_col=[0, 1])
    gained = table["percent of present range"].xs("gained", level=1)
    assert 0 < gained["mild"] < gained["2090"]
