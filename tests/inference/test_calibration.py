"""Scores, intervals and p-values, against values that can be worked out by hand."""

import numpy as np
import pytest
from builders import plot_layers, preferring, uniform_points
from scipy.stats import t as student
from statsmodels.stats.multitest import multipletests

import spatialsdr as sdr
from spatialsdr.inference.scores import gain
from spatialsdr.inference.shift_test import ShiftTester
from spatialsdr.inference.together import Together, qvalues


def test_gain_is_the_log_of_the_relative_intensity_at_the_events():
    y, intensity = np.array([1, 1, 0, 0, 0, 0]), np.array([6, 6, 6, 2, 2, 2])
    assert gain(np.log(intensity), y) == pytest.approx(np.log(6 / 3))


def test_an_effects_interval_just_reaches_one_at_the_level_of_its_pvalue():
    scene = sdr.SpatialScene(preferring(plot_layers(), lambda v: 0.15 * v.a), plot_layers())
    pvalue = sdr.effects(scene, "a").table["pvalue"]["a"]
    assert sdr.effects(scene, "a", level=1 - pvalue).table["lower"]["a"] == pytest.approx(1)


def test_eight_equal_blocks_give_students_interval():
    corners = np.mgrid[0:1000:250, 0:500:250].reshape(2, -1).T
    xy = (corners[:, None] + uniform_points(20, bounds=(5, 5, 245, 245))).reshape(-1, 2)
    fit = sdr.SpatialScene(xy, plot_layers()).fit(sdr.SIR())
    result = sdr.bootstrap(fit, n_resamples=10, block_size=250)
    expected = student.ppf(0.975, 7) * np.sqrt(8 / 7)
    np.testing.assert_allclose((result.upper - result.loadings) / result.standard_error, expected)


def test_the_best_of_several_statistics_is_still_an_exact_test():
    tester = ShiftTester(sdr.SpatialScene(uniform_points(50), plot_layers())._survey, 99, 0)
    statistics = np.random.default_rng(0).normal(size=(100, 6))
    pvalues = [tester.ranks(np.roll(statistics, -row, axis=0))[0] for row in range(100)]
    np.testing.assert_allclose(np.sort(pvalues), np.arange(1, 101) / 100, atol=0.011)


@pytest.mark.parametrize("flattery", ["the others are true", "all clump together"])
def test_an_idle_group_is_not_flattered(flattery):
    generator, rejected = np.random.default_rng(0), []
    for _ in range(200):
        statistics = generator.normal(size=(12, 100, 4))
        if flattery == "all clump together":
            statistics = statistics[0] + 0.2 * statistics
        else:
            statistics[1:, 0, 0] += 5
        rejected.append(Together(list(statistics), np.full(12, 200)).pvalues()[1][0] <= 0.05)
    assert np.mean(rejected) <= 0.08


def test_qvalues_are_benjamini_and_hochbergs_times_the_idle_share():
    pvalues = np.r_[np.linspace(1e-4, 0.02, 30), np.linspace(0.1, 1, 10)]
    idle = (1 + (pvalues > 0.5).sum()) / 20
    expected = np.maximum(idle * multipletests(pvalues, method="fdr_bh")[1], pvalues)
    np.testing.assert_allclose(qvalues(pvalues), expected)


def test_light_idle_groups_hardly_dilute_the_heavy_ones():
    pvalues, idle = np.linspace(0.002, 0.04, 20), np.linspace(0.01, 1, 100)
    both, weights = np.r_[pvalues, idle], np.repeat([0.9, 0.02], [20, 100])
    assert (qvalues(both, weights)[:20] <= 0.05).all() and not (qvalues(both) <= 0.05).any()


def test_the_intensity_adds_up_to_the_events():
    fit = sdr.SpatialScene(preferring(plot_layers(), lambda v: v.a), plot_layers()).fit(sdr.SIR())
    assert fit.intensity().to_arrays()["intensity"].sum() * 10**2 == pytest.approx(400)
