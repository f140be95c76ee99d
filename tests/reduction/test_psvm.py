import numpy as np
import pytest
from reduction.test_svm_solver import clarabel_solution
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from spatialsdr.reduction import PSVM, subspace_distance


def measured(n=300, p=4):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(n, p)) + 0.5 * generator.normal(size=(n, 1))
    return X, X[:, 0] / (0.5 + (X[:, 1] + 1) ** 2) + 0.2 * generator.normal(size=n)


def test_scikit_learn_checks():
    check_estimator(PSVM(n_cutoffs=2), on_skip=None)


@pytest.mark.parametrize(("cost", "class_weight"), [(1, None), (100, None), (100, "balanced")])
def test_normals_match_clarabel(cost, class_weight):
    X, y = measured()
    X = X * [1, 10, 0.5, 2] + 30
    model = PSVM(cost=cost, n_cutoffs=4, class_weight=class_weight).fit(X, y)
    assert [(y < cutoff).sum() for cutoff in model.cutoffs_] == [60, 120, 180, 240]
    sides = [(y >= cutoff).astype(int) for cutoff in model.cutoffs_]
    expected = np.array([clarabel_solution(X, s, 0.5, 2 * cost, class_weight)[:-1] for s in sides])
    np.testing.assert_allclose(model.normals_, expected, atol=1e-6)
    directions = np.linalg.eig(expected.T @ expected @ np.cov(X.T))
    leading = directions.eigenvectors.real[:, np.argsort(-directions.eigenvalues.real)[:2]]
    assert subspace_distance(model.components_.T, leading) < 1e-5


def test_the_cost_is_that_of_the_printed_objective():
    X, y = measured()
    X = (X - X.mean(axis=0)) @ np.linalg.cholesky(np.linalg.inv(np.cov(X.T)))
    model = PSVM(cost=6, n_cutoffs=1, class_weight=None).fit(X, y)
    # libsvm minimises half the squared norm plus C times the summed hinge.
    machine = SVC(kernel="linear", C=6 / len(y) / 2, tol=1e-9).fit(X, y >= model.cutoffs_[0])
    np.testing.assert_allclose(model.normals_, machine.coef_, atol=1e-5)


def test_finds_a_known_plane_and_rises_with_the_response():
    X, y = measured(2000, 6)
    assert subspace_distance(PSVM().fit(X, y).components_.T, np.eye(6)[:, :2]) < 0.15
    for sign in (1, -1):
        assert sign * PSVM(1).fit(X, sign * y).components_[0, 0] > 0.5


def test_a_response_that_is_mostly_zero_still_has_a_cutoff():
    X, _ = measured(1000)
    model = PSVM().fit(X, (X[:, 2] - 2).clip(min=0))
    assert len(model.cutoffs_) == 1
    assert subspace_distance(model.components_.T, np.eye(4)[2]) < 0.15


@pytest.mark.parametrize(("y", "rule"), [([3] * 6, "must vary"), (list("abcabc"), "numbers")])
def test_bad_responses_are_refused(y, rule):
    with pytest.raises(ValueError, match=rule):
        PSVM().fit(measured(6)[0], y)
