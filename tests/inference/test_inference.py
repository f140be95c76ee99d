import numpy as np
import pytest
from builders import PLOT, plot_layers, preferring, smooth, uniform_points
from sklearn.pipeline import make_pipeline

import spatialsdr as sdr
from spatialsdr import simulate
from spatialsdr.inference.bootstrap import aligning, matching
from spatialsdr.inference.scores import boyce, gain


def clumped(seed, window=(0, 0, 1, 1), **options):
    layers = simulate.gaussian_fields(3, shape=(32, 32), random_state=seed)
    xy = simulate.thomas(300, window=window, random_state=seed + 1000, **options)
    return sdr.SpatialScene(xy, layers, window=window)


def test_gain_is_the_log_likelihood_ratio_per_event():
    # Nine events in the half that is predicted to be three times as intense, and one in the other.
    y, scores = (
        np.repeat([1, 1, 0, 0], [9, 1, 50, 50]),
        np.log(np.repeat([3, 1, 3, 1], [9, 1, 50, 50])) + 7,
    )
    assert gain(scores, y) == pytest.approx(0.9 * np.log(1.5) + 0.1 * np.log(0.5))


def test_boyce_index():
    scores = np.r_[np.linspace(0, 1, 2000) ** 0.5, np.linspace(0, 1, 2000)]
    y = np.repeat([1, 0], 2000)
    assert [boyce(scores, y), boyce(-scores, y)] == pytest.approx([1, -1], abs=0.001)
    assert np.isnan(boyce(0 * scores, y))


@pytest.mark.parametrize(("name", "k"), [("I", 1), ("II", 1), ("III", 2)])
def test_held_out_likelihood_finds_the_dimension(name, k):
    result = sdr.select_dimension(simulate.model(name, side=2).scene)
    assert result.n_components == k
    assert result.table["gain"][k] > 0.05


def test_clumps_alone_have_no_dimension():
    assert sum(sdr.select_dimension(clumped(seed)).n_components == 0 for seed in range(10)) >= 9


@pytest.mark.parametrize("k", [1, 2])
def test_the_eigenvalue_ratio_counts_equally_strong_peaks(k):
    layers = plot_layers("abcde")
    xy = preferring(layers, lambda v: -(v.a**2) - (k - 1) * v.c**2, 1500)
    assert sdr.select_dimension(sdr.SpatialScene(xy, layers), method="ratio").n_components == k


def test_cvbic_is_the_printed_criterion_on_the_printed_recipe():
    scene = simulate.model("I", side=2).scene
    result = sdr.select_dimension(scene, method="cvbic", n_dummies=800)
    sample = scene.sample(800)
    values, n = sdr.printed_wpsvm(5).fit(sample.X, sample.y).eigenvalues_, len(sample)
    price = result.table["penalty"].iloc[0] * np.log(n) / np.sqrt(n) * values[0]
    expected = [values[:k].sum() - k * price for k in range(1, 6)]
    np.testing.assert_allclose(result.table["criterion"], expected)
    assert result.n_components == np.argmax(expected) + 1


def test_alignment_undoes_sign_order_and_rotation():
    reference = np.random.default_rng(0).normal(size=(100, 2))
    mixed = reference @ [[0, -3], [2, 1]]
    np.testing.assert_allclose(mixed @ aligning(mixed, reference), reference, atol=1e-10)


def test_matching_undoes_sign_order_and_scale_but_not_rotation():
    reference = np.random.default_rng(0).normal(size=(100, 2))
    swapped, turned = reference @ [[0, -3], [2, 0]], reference @ [[1, 0.5], [-0.5, 1]]
    np.testing.assert_allclose(swapped @ matching(swapped, reference), reference, atol=1e-10)
    assert (matching(turned, reference) != 0).tolist() == [[True, False], [False, True]]


def test_errors_are_real_with_as_many_predictors_as_layers():
    layers = plot_layers("ab")
    scenes = [
        sdr.SpatialScene(preferring(layers, lambda v: v.a, 300, seed), layers) for seed in range(25)
    ]
    spread = np.std([scene.fit(sdr.DR(2)).loadings["SP1"]["b"] for scene in scenes])
    results = [sdr.bootstrap(scene.fit(sdr.DR(2)), n_resamples=15) for scene in scenes[:8]]
    errors = [result.standard_error["SP1"]["b"] for result in results]
    assert 0.8 * spread < np.mean(errors) < 2 * spread
    assert any(result.lower["SP2"].isna().all() for result in results)
    assert sum(((it.lower > 0) | (it.upper < 0))["SP2"]["b"] for it in results) <= 1


@pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
def test_a_layer_left_out_has_a_wide_interval_and_a_constant_one_has_none():
    arrays = {"a": smooth(0), "b": smooth(1), "flat": np.ones((50, 100))}
    layers = sdr.Covariates.from_arrays(arrays, PLOT)
    scene = sdr.SpatialScene(preferring(layers, lambda v: v.a), layers)
    result = sdr.bootstrap(scene.fit(make_pipeline(sdr.screening.HOLP(1), sdr.SIR())))
    assert not result.replicates[:, 1].any()
    # A Poisson regression on 400 events has a standard error of 1 / 20.
    assert 0.04 < result.standard_error["SP1"]["b"] < 0.1
    assert result.lower["SP1"].isna().tolist() == [False, False, True]
    assert len(sdr.plot.loadings(result).get_yticklabels()) == 3


def test_bootstrap_error_matches_the_spread_over_fresh_patterns():
    layers = plot_layers()
    fits = [
        sdr.SpatialScene(preferring(layers, lambda v: v.a, 300, seed), layers).fit(sdr.SIR())
        for seed in range(40)
    ]
    spread = np.std([fit.loadings["SP1"] for fit in fits], axis=0)
    result = sdr.bootstrap(fits[0], block_size=20)
    assert result.standard_error["SP1"].to_numpy()[1:] == pytest.approx(spread[1:], rel=0.5)
    assert (result.lower["SP1"] > 0).tolist() == [True, False, False]


def test_clumping_widens_intervals():
    layers = simulate.gaussian_fields(3, scale=0.2)
    intensity = sdr.derive.transform(layers.select("X1"), np.exp)
    patterns = (
        simulate.poisson(1500, intensity),
        simulate.thomas(1500, intensity, cluster_size=200, spread=0.03),
    )
    even, clumpy = (sdr.bootstrap(sdr.SpatialScene(xy, layers).fit(sdr.SIR())) for xy in patterns)
    assert clumpy.standard_error.mean(axis=None) > 1.5 * even.standard_error.mean(axis=None)


def test_bootstrap_refuses_what_it_cannot_do(bei):
    with pytest.raises(ValueError, match="importance"):
        sdr.bootstrap(bei.fit(sdr.KernelWPSVM(), bei.sample(500)))
    with pytest.raises(ValueError, match="at least 5 blocks"):
        sdr.bootstrap(bei.fit(sdr.SIR()), block_size=500)


def test_response_curves_recover_a_known_intensity():
    layers, ratios, covered = plot_layers(), [], []
    for seed in range(5):
        scene = sdr.SpatialScene(preferring(layers, lambda v: 0.7 * v.a, 1500, seed), layers)
        curve = sdr.response_curves(scene.fit(sdr.SIR()), n_resamples=20).table
        truth = np.exp(0.7 * curve["value"]) / np.exp(0.7 * smooth(0)).mean()
        ratios.append(np.interp([-1.5, -1, 0, 1, 2], curve["value"], curve["intensity"] / truth))
        covered.append(truth.between(curve["lower"], curve["upper"]))
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.15)
    assert np.mean(covered) > 0.8


def test_response_of_random_events_is_flat_even_for_a_flexible_fit():
    scene = sdr.SpatialScene(uniform_points(200), plot_layers("abcdefghijkl"))
    curve = sdr.response_curves(scene.fit(sdr.KernelWPSVM(1)), n_resamples=30).table
    assert ((curve["lower"] < 1) & (curve["upper"] > 1)).mean() > 0.9


def test_importance_finds_the_layers_that_matter():
    layers = plot_layers("abcd")
    scene = sdr.SpatialScene(preferring(layers, lambda v: -(v.c**2), 800), layers)
    table = sdr.importance(scene.fit(sdr.KernelWPSVM()), n_repeats=2)
    assert table.index[0] == "c"
    assert table["auc"].iloc[0] > 0.1
    assert table["auc"].iloc[1:].abs().max() < 0.02
