"""Each layer's response curve, and the diagnosis of what a fit leaves."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spatialsdr as sdr
from spatialsdr import simulate
from spatialsdr.inference.pairs import PairCorrelation, Placed

PINNED, SQUARE = Path(__file__).with_name("pinned"), (0, 0, 1, 1)
pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")


def surface(values):
    return sdr.Covariates.from_arrays({"it": values}, SQUARE)


@pytest.fixture(scope="module")
def layers():
    return simulate.gaussian_fields(3, scale=0.05, correlation=0.7, random_state=3)


def test_observed_curves_are_spatstats_rhohat(bei):
    table = sdr.layer_curves(bei.fit(sdr.SIR()), bandwidth={"elevation": 1.5, "slope": 0.012}).table
    for name, pinned in pd.read_csv(PINNED / "rhohat.csv").groupby("layer"):
        own = table[table["layer"] == name]
        expected = np.interp(own["value"].astype(float), pinned["value"], pinned["relative"])
        np.testing.assert_allclose(own["observed"], expected, atol=0.03)


def test_the_pair_correlation_is_spatstats_pcfinhom(bei):
    def placed(xy):
        at = bei.covariates.at(xy)
        return Placed(xy, np.exp(0.02 * at["elevation"] + 6 * at["slope"]).to_numpy(float))

    places = np.random.default_rng(0).uniform((0, 0), (1000, 500), (200_000, 2))
    pairs = PairCorrelation.of(
        placed(bei._survey.events.xy),
        placed(places),
        reach=100,
        bandwidth=2,
        n_simulations=39,
        seed=0,
    )
    pinned = pd.read_csv(PINNED / "pcfinhom.csv")
    own = np.interp(pinned["distance"], pairs.distances, pairs.table["correlation"])
    np.testing.assert_allclose(own, pinned["correlation"], rtol=0.03)


def test_partial_curves_find_the_optimum_and_flatten_a_correlated_layer(layers):
    first = layers.to_arrays()["X1"]
    xy = simulate.poisson(3000, surface(np.exp(-((first - 0.7) ** 2))))
    table = sdr.layer_curves(sdr.SpatialScene(xy, layers).fit(sdr.IndexModel(1))).table
    own, idle = (table[table["layer"] == name] for name in ("X1", "X2"))
    assert own["value"][own["partial"].idxmax()] == pytest.approx(0.7, abs=0.15)
    truth = np.exp(-((own["value"] - 0.7) ** 2)) / np.exp(-((first - 0.7) ** 2)).mean()
    assert truth.between(own["observed_lower"], own["observed_upper"]).mean() > 0.7
    assert truth.between(own["partial_lower"], own["partial_upper"]).mean() > 0.9
    np.testing.assert_allclose(idle["partial"], 1, atol=0.1)
    assert idle["observed"].min() < 0.5


def test_a_class_is_its_share_of_events_over_its_share_of_area(gorillas):
    curves = sdr.layer_curves(gorillas.fit(sdr.SIR()), "vegetation")
    events = gorillas.covariates.at(gorillas._survey.events.xy)["vegetation"]
    window = gorillas.covariates.at(gorillas.sample(50_000).coordinates[len(events) :])
    shares = events.value_counts(normalize=True) / window["vegetation"].value_counts(normalize=True)
    observed = curves.table.set_index("value")["observed"]
    for name in ("Primary", "Disturbed", "Grassland"):
        assert observed[name] == pytest.approx(shares[name], rel=0.03)
    [ax] = sdr.plot.layer_curves(curves).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == list(observed.index)


def test_effort_is_not_taken_for_a_response(layers):
    effort = surface(np.exp(layers.to_arrays()["X1"]))
    scene = sdr.SpatialScene(simulate.poisson(3000, effort), layers, bias=effort)
    fit = scene.fit(sdr.SIR())
    assert sdr.layer_curves(fit, "X1").table["observed"].iloc[20:50].between(0.8, 1.25).all()
    assert sdr.diagnose(fit).table["correlation"].iloc[5:].between(0.9, 1.1).all()


def test_bands_widen_with_clumping(layers):
    def width(xy):
        table = sdr.layer_curves(sdr.SpatialScene(xy, layers).fit(sdr.SIR()), "X1").table
        return (table["observed_upper"] - table["observed_lower"]).median()

    clumps = simulate.thomas(1000, cluster_size=25, spread=0.005)
    assert width(clumps) > 2 * width(simulate.poisson(1000))


def test_clumping_is_told_from_habitat(layers):
    habitat = surface(np.exp(layers.to_arrays()["X1"]))

    def diagnosis(xy):
        return sdr.diagnose(sdr.SpatialScene(xy, layers).fit(sdr.WPSVM(1)))

    assert diagnosis(simulate.poisson(1000, habitat)).summary().startswith("No clumping")
    clumped = diagnosis(simulate.thomas(1000, habitat, cluster_size=100, spread=0.01))
    assert clumped.summary().startswith("Clumping remains")
    # A Thomas process with 100 parents has g(r) = 1 + exp(-r² / 4σ²) / (4πσ² 100).
    clumped = diagnosis(simulate.thomas(1000, cluster_size=10, spread=0.01))
    at_spread = np.interp(0.02, clumped.table.index, clumped.table["correlation"])
    assert at_spread == pytest.approx(1 + np.exp(-1) / (4 * np.pi * 1e-4 * 100), rel=0.3)


def test_the_map_shows_a_patch_that_no_layer_explains(layers):
    extra = np.random.default_rng(0).uniform((0.1, 0.7), (0.3, 0.9), (300, 2))
    scene = sdr.SpatialScene(np.vstack([simulate.poisson(1500), extra]), layers)
    result = sdr.diagnose(scene.fit(sdr.SIR()))
    inside, *others = result.unexplained.at([[0.2, 0.8], [0.8, 0.2], [0.2, 0.2]])["unexplained"]
    assert inside > 2.5
    assert max(others) < 1.4
    assert sdr.plot.diagnostics(result).axes[1].get_ylabel() == "pair correlation"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"layers": "soil"}, "soil"), ({"bandwidth": {"soil": 1}}, "numeric layers")],
)
def test_unknown_layers_are_named(bei, options, message):
    with pytest.raises(ValueError, match=message):
        sdr.layer_curves(bei.fit(sdr.SIR()), **options)
