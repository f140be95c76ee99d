import numpy as np
import pytest
import shapely
from sklearn.pipeline import make_pipeline

import spatialsdr as sdr
from spatialsdr import simulate
from spatialsdr.screening import HOLP, SIS, Combined


def many_layers(count, seed=0):
    return simulate.gaussian_fields(count, scale=0.03, kind="gaussian", random_state=seed)


@pytest.fixture(scope="module")
def scene():
    layers = many_layers(150)
    arrays = layers.to_arrays()
    intensity = sdr.Covariates.from_arrays(
        {"it": np.exp(0.7 * (arrays["X3"] - arrays["X9"]))}, layers.bounds
    )
    return sdr.SpatialScene(simulate.poisson(600, intensity), layers)


def test_the_true_layers_pass_and_the_plot_marks_the_threshold(scene):
    result = sdr.screen_layers(scene, n_shifts=39)
    assert sorted(result.selected) == ["X3", "X9"]
    assert (result.table["score"] > result.threshold).sum() == 2
    ax = sdr.plot.scores(result)
    assert ax.lines[0].get_ydata()[0] == result.threshold
    assert {"X3", "X9"} <= {text.get_text() for text in ax.texts}


def test_a_screen_runs_in_a_pipeline(scene):
    pipeline = make_pipeline(HOLP(10), sdr.WPSVM(1))
    loadings = scene.fit(pipeline).loadings["SP1"]
    assert (loadings != 0).sum() == 10
    assert set(loadings.abs().nlargest(2).index) == {"X3", "X9"}
    assert sdr.evaluate(scene, {"it": pipeline})["auc"]["it"] > 0.68


def test_screening_inside_the_folds_finds_nothing_in_random_events():
    layers, pipeline = many_layers(300), make_pipeline(SIS(10), sdr.SIR())
    scenes = [
        sdr.SpatialScene(simulate.poisson(150, random_state=seed), layers) for seed in range(12)
    ]
    assert np.mean([sdr.evaluate(s, {"it": pipeline})["auc"] for s in scenes]) == pytest.approx(
        0.5, abs=0.03
    )


@pytest.mark.parametrize(
    "window", [(0, 0, 1, 1), shapely.Point(0.5, 0.5).buffer(0.5)], ids=["square", "disc"]
)
def test_clumps_alone_pass_few_layers(window):
    layers = many_layers(40)
    scenes = [
        sdr.SpatialScene(simulate.thomas(300, window=window, random_state=s), layers, window=window)
        for s in range(30)
    ]
    assert sum(bool(sdr.screen_layers(s, SIS(), n_shifts=19).selected) for s in scenes) <= 4


def test_ranks_have_no_threshold(scene):
    with pytest.raises(ValueError, match="own scores"):
        sdr.screen_layers(scene, Combined())
