"""Checks repeat a fit's recipe, and share their work."""

import numpy as np
import pytest
from builders import PLOT, plot_layers, preferring, smooth

import spatialsdr as sdr

FITTED = []
CHECKS = {
    "summary": lambda fit: fit.summary(),
    "bootstrap": lambda fit: sdr.bootstrap(fit, n_resamples=10),
    "importance": lambda fit: sdr.importance(fit, n_repeats=1),
    "curves": lambda fit: sdr.response_curves(fit, n_resamples=10),
}


class Watched(sdr.SIR):
    needs = sdr.NNIR.needs

    def __init__(self, n_components=1, random_state=None):
        self.n_components, self.random_state = n_components, random_state

    def fit(self, X, y, coordinates=None):
        FITTED.append((self.n_components, self.random_state, coordinates[y == 0]))
        return super().fit(X, y)


@pytest.fixture
def scene():
    FITTED.clear()
    return sdr.SpatialScene(preferring(plot_layers(), lambda v: v.a), plot_layers())


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("thin", ["no", "kernel", "layer"])
def test_refits_get_the_fits_dummies_thinning_and_seed(scene, check, thin):
    east = sdr.Covariates.from_arrays({"it": [[0.0, 1.0]]}, PLOT)
    options = {"no": {}, "kernel": {"thin": True, "bandwidth": 25}, "layer": {"thin": east}}[thin]
    fit = scene.fit(Watched(), scene.sample(9000, method="sobol", random_state=5, **options))
    own = len(FITTED.pop()[2])
    CHECKS[check](fit)
    assert {seed for _, seed, _ in FITTED} == {5}
    share = np.mean([len(xy) for *_, xy in FITTED]) / own
    assert share == pytest.approx(1 if check == "bootstrap" else 0.75, abs=0.2)
    if check != "bootstrap":
        drawn = scene.sample(9000, method="sobol", random_state=5).coordinates[:, 0]
        assert all(np.isin(xy[:, 0], drawn).all() for *_, xy in FITTED)


def test_checks_share_their_folds(scene):
    fit = scene.fit(Watched())
    for check in ("summary", "importance", "curves"):
        CHECKS[check](fit)
    assert sum(count == 1 for count, *_ in FITTED) == 1 + 4


def test_the_seed_reaches_analyze_and_fit_each(scene, gorillas):
    analysis = sdr.analyze(scene, sdr.WPSVM(1), n_resamples=10, random_state=3)
    np.testing.assert_equal(
        analysis.fit.sample.coordinates, scene.sample(random_state=3).coordinates
    )
    assert analysis.test.table.equals(sdr.shift_test(scene).table)
    alone = sdr.evaluate(scene, {"it": sdr.KernelWPSVM(1, random_state=3)}, random_state=3)
    assert analysis.comparison["auc"]["KernelWPSVM"] == alone["auc"]["it"]
    dry = sdr.fit_each(gorillas, "season", sdr.WPSVM(), random_state=3).fits["dry"]
    np.testing.assert_allclose(
        dry.loadings, dry.scene.fit(sdr.WPSVM(), dry.scene.sample(random_state=3)).loadings
    )


def test_a_later_change_to_the_estimator_leaves_the_fit_alone(scene):
    estimator = sdr.WPSVM(1)
    fit = scene.fit(estimator)
    estimator.set_params(cost=-1)
    assert sdr.bootstrap(fit, n_resamples=10).lower["SP1"]["a"] > 0


def test_the_scene_keeps_what_was_assumed_before_it_was_made():
    placed = sdr.Covariates.from_arrays({"a": smooth(0)}, PLOT, "EPSG:32632")
    with pytest.warns(sdr.DataWarning) as caught:
        layers = placed | sdr.Covariates.from_arrays({"b": smooth(1)}, PLOT)
        scene = sdr.SpatialScene([[5, 5], [50, 50], [9, 90], [99, 9], [-5, 5]], layers)
    assert len(caught) == 3
    assert set(scene.notes) == {str(warning.message) for warning in caught}
    assert scene.fit(sdr.SIR()).model.notes == scene.notes
