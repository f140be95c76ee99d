import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("ignore:.*of the cells go beyond")


def sites(count, seed, slope=0.0):
    """Eight layers, at places whose intensity is exp(slope × the first)."""
    rows = np.random.default_rng(seed).normal(size=(count, 8))
    rows[:, 0] += slope
    return pd.DataFrame(rows).add_prefix("layer")


@pytest.mark.parametrize("slope", [0, 1])
def test_the_threshold_leaves_out_its_share_of_new_events(slope):
    new, shares = sites(1000, 0, slope), []
    for seed in range(1, 13):
        model = sdr.fit_tables(sites(80, seed, slope), sites(500, 100 + seed))
        shares.append((model.predict(new)["suitability"] < model.threshold(0.1)).mean())
    assert 0.07 < np.mean(shares) < 0.13


def test_maps_keep_the_ranking_of_sp1_and_do_not_inflate_noise():
    found = sdr.fit_tables(sites(150, 1), sites(1500, 2)).predict(sites(2000, 3).clip(-3, 3))
    found = found.sort_values("SP1")
    assert found["suitability"].diff().min() > 0
    assert found["intensity"].between(0.6, 1.6).all()


@pytest.mark.parametrize("scaled", [False, True])
def test_the_window_marks_down_what_a_target_group_never_reached(scaled):
    def reached(rows):
        return rows[rows["layer1"] < 0]

    kernel = make_pipeline(StandardScaler(), sdr.KernelWPSVM()) if scaled else None
    events, group = reached(sites(300, 1, 1)), reached(sites(1000, 2))
    probes = pd.concat([sites(200, 4).assign(layer1=value) for value in (-0.5, 1.5)])
    drops = []
    for window in (sites(1000, 3), reached(sites(2000, 3))):
        model = sdr.fit_tables(events, window, kernel, target_group=group)
        near, far = model.predict(probes)["SP1"].to_numpy().reshape(2, -1).mean(axis=1)
        drops.append(near - far)
    assert drops[0] > drops[1] + 0.08


def test_the_windows_rows_beside_a_group_follow_every_fold_and_resample(monkeypatch):
    generator = np.random.default_rng(0)
    east = np.tile(np.linspace(0, 1, 50), (50, 1))
    layers = sdr.Covariates.from_arrays({"east": east, "north": east.T}, (0, 0, 1, 1))
    events, group = generator.random((100, 2)) ** 2, generator.random((400, 2))
    scene = sdr.SpatialScene(events, layers, target_group=group)
    counts, real = [], sdr.KernelWPSVM.fit

    def spy(self, X, y, is_window=None):
        counts.append(0 if is_window is None else is_window.sum())
        return real(self, X, y, is_window)

    monkeypatch.setattr(sdr.KernelWPSVM, "fit", spy)
    # Without its quick step, the kernel is refitted as any estimator is.
    monkeypatch.delattr(sdr.KernelWPSVM, "reweighted")
    fit = scene.fit(sdr.KernelWPSVM(n_landmarks=30), scene.sample())
    sdr.importance(fit, n_repeats=1)
    sdr.layer_curves(fit)
    assert counts[0] == 3000 and sum(counts[1:5]) == 3 * 3000
    assert np.mean(counts[5:]) == pytest.approx(3000, rel=0.1) and len(fit.sample) == 500
    scene.fit(sdr.KernelWPSVM(kernel="gaussian"))
    assert counts[-1] == 0
