import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from spatialsdr.reduction import WPSVM, KernelWPSVM


def test_exact_recipe_matches_the_formulas(make_pattern):
    X, y = make_pattern(80, offset=0)
    new, _ = make_pattern(30, seed=1)
    n = len(X)
    rows, new_rows = ((part - X.mean(axis=0)) / X.std(axis=0, ddof=1) for part in (X, new))
    bandwidth = np.median(cdist(rows[y == 1], rows[y == 0]))
    gram, new_gram = (
        np.exp(-cdist(part, rows, "sqeuclidean") / (2 * bandwidth**2)) for part in (rows, new_rows)
    )
    centring = np.eye(n) - 1 / n
    values, vectors = np.linalg.eigh(centring @ gram @ centring)
    values, vectors = values[-n // 4 :], vectors[:, -n // 4 :]
    # The basis is orthonormal, so γᵀγ + Σ cᵢ hinge is libsvm's problem with C = 1/2.
    normals = np.vstack(
        [
            SVC(kernel="linear", C=0.5, class_weight={1: 1 - weight, 0: weight}, tol=1e-10)
            .fit(vectors, y)
            .coef_
            for weight in np.arange(1, 21) / 21
        ]
    )
    directions = np.linalg.svd(normals)[2][:2].T
    directions *= np.sign((vectors @ directions)[y == 1].mean(axis=0))
    expected = (new_gram - gram.mean(axis=0)) @ (vectors / values) @ directions * np.sqrt(n - 1)

    model = KernelWPSVM(
        n_landmarks=None, relevance=False, shrinkage=0, cost=1, weights="uniform", class_weight=None
    ).fit(X, y)
    assert model.n_basis_ == n // 4
    assert model.bandwidth_ == pytest.approx(bandwidth)
    np.testing.assert_allclose(model.transform(new), expected, atol=1e-5)


def test_landmarks_approximate_the_exact_kernel(make_pattern):
    X, y = make_pattern(600, 3)
    exact = KernelWPSVM(1, n_landmarks=None, n_basis=40, bandwidth=2).fit_transform(X, y)
    approximate = KernelWPSVM(1, bandwidth=2).fit_transform(X, y)
    # The predictors have unit variance, and single outliers lie far from every landmark.
    assert np.sqrt(np.mean((approximate - exact) ** 2)) < 0.01


def test_finds_a_ring_that_the_linear_method_misses():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.8
    kernel, linear = (
        roc_auc_score(y[1500:], kind(1).fit(X[:1500], y[:1500]).transform(X[1500:]))
        for kind in (KernelWPSVM, WPSVM)
    )
    assert kernel > 0.97
    assert linear < 0.6


def test_the_seed_picks_the_landmarks(make_pattern):
    X, y = make_pattern()
    first, again, other = (
        KernelWPSVM(n_landmarks=20, random_state=seed).fit_transform(X, y) for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3


def test_exact_kernel_is_refused_on_many_rows(make_pattern):
    with pytest.raises(ValueError, match=r"at most 5,000 rows; got 5,001\. Use n_landmarks=256"):
        KernelWPSVM(n_landmarks=None).fit(*make_pattern(5001))


def test_bandwidth_is_positive_when_most_pairs_coincide():
    X = np.repeat([0.0, 1, 0, 1], [80, 20, 95, 5])[:, None]
    model = KernelWPSVM(kernel="gaussian").fit(X, np.repeat([1, 0], 100))
    assert model.bandwidth_ == pytest.approx(1 / X.std(ddof=1))
    assert model.transform([[1.0]]) > model.transform([[0.0]])


def test_relevance_finds_one_curved_response_among_twenty_covariates():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(6000, 20))
    y = generator.random(6000) < 0.3 * np.exp(-(X[:, 7] ** 2))
    scaled, plain = (KernelWPSVM(1, relevance=on).fit(X[:1000], y[:1000]) for on in (True, False))
    assert scaled.relevance_.argmax() == 7
    assert roc_auc_score(y[1000:], scaled.transform(X[1000:])) > 0.68
    assert roc_auc_score(y[1000:], plain.transform(X[1000:])) < 0.62
