import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import spatialsdr as sdr
from spatialsdr.reduction.index.fitting import Candidate
from spatialsdr.reduction.index.logistic import HiddenField, Likelihood
from spatialsdr.reduction.index.search import Search
from spatialsdr.reduction.links.basis import link_basis
from spatialsdr.reduction.links.smooth import Link


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_link_gradient_matches_finite_differences(dimension):
    basis, generator = link_basis(dimension), np.random.default_rng(0)
    coefficients, z = generator.normal(size=basis.size), generator.normal(size=(dimension, 1))
    expected = approx_fprime(z[:, 0], lambda at: (coefficients @ basis(at[:, None]))[0])
    np.testing.assert_allclose(basis.gradient(z, basis(z), coefficients)[:, 0], expected, atol=1e-5)


def test_link_is_a_ridge_logistic_regression_on_its_basis(make_pattern):
    X, y = make_pattern()
    link = Link.fit(X[:, :2], y)
    features = link_basis(2)(((X[:, :2] - link.mean) @ link.whitening).T).T
    peer = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10).fit(
        features, y
    )
    expected = peer.decision_function(features) - np.log(y.sum() / (1 - y).sum())
    np.testing.assert_allclose(link(X[:, :2]), expected, atol=0.02)
    assert link(np.array([[50.0, 0]])) == link(np.array([[X[:, 0].max() + 0.5, 0]]))


def test_link_ignores_rotation_of_the_predictors(make_pattern):
    X, y = make_pattern()
    turned = X[:, :2] @ [[2, 1], [-1, 3]]
    np.testing.assert_allclose(
        Link.fit(turned, y)(turned), Link.fit(X[:, :2], y)(X[:, :2]), atol=1e-8
    )


def test_gauss_newton_reaches_the_optimum_of_a_general_optimiser(make_pattern):
    X, y = make_pattern(400, 3)
    standard = ((X - X.mean(axis=0)) / X.std(axis=0, ddof=1)).T
    subset = Search(standard, np.cov(standard)).subset(range(3))
    likelihood = Likelihood(y, np.ones(400), HiddenField(np.arange(400) // 100, 3 * np.eye(4) + 1))
    ours = Candidate.start(likelihood, subset, np.ones((3, 1)) / 3**0.5).optimized(1e-9)

    def loss(parameters):
        direction, offsets, coefficients = np.split(parameters, [3, 7])
        unit = direction[:, None] / np.linalg.norm(direction)
        return -Candidate(likelihood, subset, unit, coefficients, offsets).objective

    start = np.r_[ours.directions[:, 0] + 0.1, np.zeros(4), 0.5 * ours.coefficients]
    assert ours.objective == pytest.approx(-minimize(loss, start).fun, abs=1e-4)


@pytest.mark.parametrize(("name", "kept"), [("I", [0, 1]), ("II", [0]), ("III", [0, 1])])
def test_sparse_truths_are_found_exactly(name, kept):
    simulation = sdr.simulate.model(name, p=10, side=2)
    fit = simulation.scene.fit(sdr.IndexModel(simulation.basis.shape[1]))
    assert np.flatnonzero(fit.basis.abs().sum(axis=1)).tolist() == kept
    assert sdr.subspace_distance(fit.basis, simulation.basis) < 0.1


def test_a_dense_truth_keeps_its_covariates_and_beats_dr():
    simulation = sdr.simulate.model("I", p=10, side=2, rotate=True)
    ours, theirs = (simulation.scene.fit(kind(1)) for kind in (sdr.IndexModel, sdr.DR))
    assert ours.estimator.support_.sum() >= 8
    assert sdr.subspace_distance(ours.basis, simulation.basis) < 0.8 * sdr.subspace_distance(
        theirs.basis, simulation.basis
    )


def test_selection_can_be_turned_off_and_log_odds_follow_the_truth():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(6000, 3))
    truth = -1 + np.sin(1.5 * X[:, 0])
    model = sdr.IndexModel(1, select=False).fit(X, generator.random(6000) < expit(truth))
    assert model.support_.all()
    assert np.abs(model.log_odds(X) - truth).mean() < 0.1


def test_intensity_is_events_per_unit_area():
    simulation = sdr.simulate.model("I", side=2)
    intensity = simulation.scene.fit(sdr.IndexModel(1)).intensity().to_arrays()["intensity"]
    truth = simulation.log_intensity.to_arrays()["log_intensity"]
    assert 4 * intensity.mean() == pytest.approx(simulation.scene.n_events)
    assert np.polyfit(truth[truth > 0], np.log(intensity[truth > 0]), 1)[0] == pytest.approx(
        1, abs=0.15
    )
