"""Intervals and tests where classes are empty, plots are apart, or given layers act abruptly."""

import numpy as np
import pandas as pd
import pytest
from builders import PLOT, preferring, smooth

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
COVER = np.array(["bog", "heath", "wood"])[np.digitize(smooth(3), [-0.45, 0.45])]
LAYERS = sdr.Covariates.from_arrays({"a": smooth(0), "cover": COVER}, PLOT)


def test_an_empty_class_is_avoided_at_both_scales():
    xy = preferring(LAYERS, lambda v: -50.0 * (v.cover == "bog"), 500)
    row = sdr.effects(sdr.SpatialScene(xy, LAYERS)).table.loc["cover=bog"]
    assert row["overall"] == 0 < row["overall_upper"] < 0.6 and row["upper"] < 0.5


def test_groups_that_share_no_class_differ():
    tables = [
        pd.DataFrame(
            preferring(LAYERS, lambda v, own=own: 50.0 * (v.cover == own), 200), columns=["x", "y"]
        ).assign(sp=own)
        for own in ("bog", "wood")
    ]
    assert sdr.compare_groups(sdr.SpatialScene(pd.concat(tables), LAYERS), "sp").pvalue < 0.001


def test_zeros_and_ones_are_inside_against_outside():
    layers = sdr.Covariates.from_arrays({"fence": 1.0 * (smooth(1) > 1)}, PLOT)
    scene = sdr.SpatialScene(preferring(layers, lambda v: np.log(5) * v.fence, 2000), layers)
    table, share = sdr.effects(scene).table, (smooth(1) > 1).mean()
    assert table["ratio"].tolist() == pytest.approx([1 / 5, 5], rel=0.15)
    assert table["overall"]["fence=1"] == pytest.approx(5 / (1 + 4 * share), rel=0.1)


def test_a_skewed_distance_gets_an_interval_that_can_be_read():
    layers = sdr.Covariates.from_arrays({"far": np.exp(1.5 * smooth(0, sigma=6))}, PLOT)
    scene = sdr.SpatialScene(preferring(layers, lambda v: -np.log1p(v.far), 300), layers)
    row = sdr.effects(scene).table.loc["far"]
    assert 0.001 < row["overall_lower"] < row["overall_upper"] < 1
    assert row["upper"] / row["lower"] < 20


def test_idle_layers_on_plots_of_unequal_density_are_seldom_found():
    plots = np.kron([[1, 0, 2, 0, 0], [0] * 5, [0, 3, 0, 0, 4]], np.ones((12, 12), int))
    pvalues = []
    for seed in range(20):
        arrays = {
            n: np.where(plots, smooth(4 * seed + i, plots.shape, 8), np.nan)
            for i, n in enumerate("abcd")
        }
        density = np.append(0, np.random.default_rng(seed).lognormal(0, 0.6, 4))[plots]
        xy = sdr.simulate.poisson(
            800, sdr.Covariates.from_arrays({"it": density}, PLOT), random_state=seed
        )
        scene = sdr.SpatialScene(xy, sdr.Covariates.from_arrays(arrays, PLOT))
        pvalues.append(sdr.effects(scene).table[["overall_pvalue", "pvalue"]])
    assert ((pd.concat(pvalues) <= 0.05).mean() <= 0.12).all()


@pytest.mark.parametrize(
    "shape", [lambda a: a > 0.5, lambda a: abs(a) < 0.35], ids=["step", "belt"]
)
def test_a_soil_that_changes_where_the_events_do_says_nothing_more(shape):
    def pvalue(seed):
        height = smooth(seed, sigma=4)
        arrays = {"height": height, "soil": shape(height) + 0.3 * smooth(seed + 50, sigma=2)}
        layers = sdr.Covariates.from_arrays(arrays, PLOT)
        scene = sdr.SpatialScene(
            preferring(layers, lambda v: 1.4 * shape(v.height), 1000, seed), layers
        )
        assert sdr.shift_test(scene, "soil", n_shifts=99).pvalue <= 0.05
        return sdr.shift_test(scene, given="height", n_shifts=99).pvalue

    assert sum(pvalue(seed) <= 0.05 for seed in range(12)) <= 2


def test_a_partial_curve_stays_among_layers_that_occur_together():
    arrays = {"heat": smooth(0), "frost": -smooth(0) + 0.15 * smooth(1)}
    layers = sdr.Covariates.from_arrays(arrays, PLOT)
    fit = sdr.SpatialScene(preferring(layers, lambda v: -1.5 * v.heat), layers).fit(
        sdr.KernelWPSVM()
    )
    curve = sdr.layer_curves(fit, "heat").table
    assert curve["value"][curve["partial"].idxmax()] < -1.5


def test_long_class_names_leave_the_figure_its_room():
    names = np.array([f"{zone} grasslands, savannas and shrublands " * 2 for zone in "ABC"])
    layers = sdr.Covariates.from_arrays({"biome": names[np.digitize(smooth(3), [-0.4, 0.4])]}, PLOT)
    ax = sdr.effects(
        sdr.SpatialScene(preferring(layers, lambda v: np.zeros(len(v))), layers)
    ).plot()
    ax.figure.canvas.draw()
    assert ax.get_position().width > 0.5 and ax.get_tightbbox().x0 > -1
