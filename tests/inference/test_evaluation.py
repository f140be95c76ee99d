import numpy as np
import pytest
from builders import plot_layers, preferring, uniform_points
from sklearn.metrics import roc_auc_score

import spatialsdr as sdr
from spatialsdr.inference.scores import auc

ESTIMATORS = {
    "linear": sdr.WPSVM(),
    "kernel": sdr.KernelWPSVM(),
    "SIR": sdr.SIR(),
    "SAVE": sdr.SAVE(),
    "DR": sdr.DR(),
}


def test_auc_agrees_with_scikit_learn_on_ties():
    scores, y = np.random.default_rng(0).integers([[5], [2]], size=(2, 200))
    assert auc(scores, y) == pytest.approx(roc_auc_score(y, scores))


@pytest.mark.parametrize("thin", [False, True])
def test_random_patterns_score_one_half(thin):
    scenes = [sdr.SpatialScene(uniform_points(300, seed), plot_layers()) for seed in range(12)]
    scores = [sdr.evaluate(scene, ESTIMATORS, thin=thin)["auc"] for scene in scenes]
    assert np.mean(scores, axis=0) == pytest.approx([0.5] * 5, abs=0.02)


def test_a_symmetric_response_is_scored_through_the_link():
    layers = plot_layers()
    scene = sdr.SpatialScene(preferring(layers, lambda v: -2 * v.a**2, 600), layers)
    sample = scene.sample()
    best = roc_auc_score(sample.y, -(sample.X["a"] ** 2))
    assert sdr.evaluate(scene, {"SAVE": sdr.SAVE(1)})["auc"]["SAVE"] == pytest.approx(
        best, abs=0.02
    )


def test_nothing_held_out_reaches_the_training_rows():
    seen = []

    class Spy(sdr.NNIR):
        def fit(self, X, y, coordinates):
            seen.append(coordinates)
            return super().fit(X, y, coordinates)

    points, board = uniform_points(300), sdr.ChessboardSplit(100)
    # Mirroring the events of one colour in x keeps them on it.
    moved = points.copy()
    on_first = board.colors(points) == 0
    moved[on_first, 0] += 100 - 2 * (points[on_first, 0] % 100)
    for xy in (points, moved):
        scene = sdr.SpatialScene(xy, plot_layers())
        sdr.evaluate(scene, {"spy": Spy()}, cell_size=100, n_colors=2, thin=True)
    assert [set(board.colors(xy)) for xy in seen] == [{1}, {0}, {1}, {0}]
    assert np.array_equal(seen[0], seen[2])
    assert len(seen[0]) < 1000
