import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

import spatialsdr as sdr
from spatialsdr import simulate


@pytest.mark.parametrize(
    ("kind", "at_one"), [("exponential", np.exp(-1)), ("gaussian", np.exp(-0.5))]
)
def test_fields_have_the_stated_covariance(kind, at_one):
    layers = simulate.gaussian_fields(300, (0, 0, 2, 1), shape=(40, 40), kind=kind, correlation=0.5)
    x = np.array(list(layers.to_arrays().values()))
    found = [
        x * x,
        x[..., 2:] * x[..., :-2],
        x[:, 4:] * x[:, :-4],
        x[:, 8:] * x[:, :-8],
        x[2:] * x[:-2],
        x[:, 0] * x[:, -1],
    ]
    assert [f.mean() for f in found] == pytest.approx(
        [1, at_one, at_one, np.exp(-2), 0.25, 0], abs=0.04
    )


@pytest.mark.parametrize("process", [simulate.poisson, simulate.log_gaussian_cox, simulate.thomas])
def test_processes_follow_intensity_and_window(process):
    intensity = sdr.Covariates.from_arrays(
        {"it": np.kron([[1, 3]], np.ones((32, 16)))}, (0, 0, 1, 1)
    )
    disc = shapely.Point(0.5, 0.5).buffer(0.5)
    xy = np.vstack([process(300, intensity, window=disc, random_state=seed) for seed in range(60)])
    assert len(xy) / 60 == pytest.approx(300, rel=0.05)
    assert (xy[:, 0] > 0.5).mean() == pytest.approx(0.75, abs=0.04)
    assert shapely.intersects_xy(disc, *xy.T).all()


def test_thomas_clumps_as_its_k_function_says():
    xy = simulate.thomas(20_000, window=(0, 0, 10, 10), cluster_size=10, spread=0.02)
    tree = KDTree(xy)
    neighbours = tree.count_neighbors(tree, 0.04) / len(xy) - 1
    assert neighbours == pytest.approx(200 * np.pi * 0.04**2 + 10 * (1 - np.exp(-1)), rel=0.05)


def test_a_rotated_model_keeps_its_truth():
    simulation = simulate.model("I", rotate=True, side=2)
    sample = simulation.scene.sample()
    truth = simulation.log_intensity.at(sample.coordinates)
    np.testing.assert_allclose(sample.X @ simulation.basis, truth, atol=1e-10)
    assert (simulation.basis != 0).all(axis=None)
    assert simulation.scene.n_events == pytest.approx(800, abs=90)
