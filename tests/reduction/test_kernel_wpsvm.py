import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from spatialsdr.reduction import WPSVM, KernelWPSVM, printed_kernel_wpsvm
from spatialsdr.reduction.links.rising import RisingLink
from spatialsdr.reduction.machines.laplace import Regression, half_ranks
from spatialsdr.reduction.predictors import Kernel

BOTH = pytest.mark.parametrize("kernel", ["laplace", "gaussian"])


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

    model = printed_kernel_wpsvm().fit(X, y)
    assert model.n_basis_ == n // 4
    assert model.bandwidth_ == pytest.approx(bandwidth)
    np.testing.assert_allclose(model.transform(new), expected, atol=1e-5)


def test_landmarks_approximate_the_exact_kernel(make_pattern):
    X, y = make_pattern(600, 3)
    exact = KernelWPSVM(
        1, kernel="gaussian", n_landmarks=None, n_basis=40, bandwidth=2
    ).fit_transform(X, y)
    approximate = KernelWPSVM(1, kernel="gaussian", bandwidth=2).fit_transform(X, y)
    # The predictors have unit variance, and single outliers lie far from every landmark.
    assert np.sqrt(np.mean((approximate - exact) ** 2)) < 0.01


@BOTH
def test_finds_a_ring_that_the_linear_method_misses(kernel):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.8
    curved, linear = (
        roc_auc_score(y[1500:], model.fit(X[:1500], y[:1500]).transform(X[1500:]))
        for model in (KernelWPSVM(1, kernel=kernel), WPSVM(1))
    )
    assert curved > 0.97
    assert linear < 0.6


@BOTH
def test_the_seed_picks_the_landmarks(make_pattern, kernel):
    X, y = make_pattern()
    first, again, other = (
        KernelWPSVM(kernel=kernel, n_landmarks=20, random_state=seed).fit_transform(X, y)
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3


def test_exact_kernel_is_refused_on_many_rows(make_pattern):
    with pytest.raises(ValueError, match=r"at most 5,000 rows; got 5,001\. Use n_landmarks=256"):
        KernelWPSVM(kernel="gaussian", n_landmarks=None).fit(*make_pattern(5001))


def test_bandwidth_is_positive_when_most_pairs_coincide():
    X = np.repeat([0.0, 1, 0, 1], [80, 20, 95, 5])[:, None]
    model = KernelWPSVM(kernel="gaussian").fit(X, np.repeat([1, 0], 100))
    assert model.bandwidth_ == pytest.approx(1 / X.std(ddof=1))
    assert model.transform([[1.0]]) > model.transform([[0.0]])


@BOTH
def test_relevance_finds_one_curved_response_among_twenty_covariates(kernel):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(6000, 20))
    y = generator.random(6000) < 0.3 * np.exp(-(X[:, 7] ** 2))
    scaled, plain = (
        KernelWPSVM(1, kernel=kernel, relevance=on).fit(X[:1000], y[:1000]) for on in (True, False)
    )
    assert scaled.relevance_.argmax() == 7
    assert roc_auc_score(y[1000:], scaled.transform(X[1000:])) > 0.68
    without = roc_auc_score(y[1000:], plain.transform(X[1000:]))
    # A Laplace kernel is nearly additive, and so is less easily swamped.
    assert without < {"gaussian": 0.62, "laplace": 0.68}[kernel]


def ridge_solution(kernel, rows, y, costs, ridge):
    features = np.c_[np.exp(-cdist(rows, kernel.landmarks, "cityblock")), np.ones(len(rows))]
    gram = np.exp(-cdist(kernel.landmarks, kernel.landmarks, "cityblock"))
    penalty = np.pad(ridge * (gram + 1e-4 * np.eye(len(gram))), (0, 1))
    weighted = features.T * costs
    return features, np.linalg.solve(weighted @ features + penalty, weighted @ (2 * y - 1))


def test_sp1_is_a_weighted_ridge_regression_and_a_step_is_near_a_refit(make_pattern):
    X, y = make_pattern(400, offset=0)
    model = KernelWPSVM(1, n_landmarks=40).fit(X, y)
    own = model.predictors_
    rows, copies = own.curves(own.columns(X)), np.random.default_rng(0).poisson(9, (1, 400)) / 9

    def fitted(weights):
        costs = weights * np.where(y, 0.65 / (weights @ y), 0.35 / (weights @ (1 - y)))
        features, solution = ridge_solution(own.kernel, rows, y, costs, model._machine.ridge)
        return features @ solution - (features @ solution).mean()

    plain, again = fitted(np.ones(400)), fitted(copies[0])
    np.testing.assert_allclose(model.transform(X)[:, 0], plain / plain.std(ddof=1), atol=1e-8)
    [step] = model.reweighted(X, y, copies, is_window=np.zeros(400, bool))
    miss = step(X)[:, 0] * plain.std(ddof=1) - again
    assert miss.std() < 0.25 * (again - plain).std()


def test_left_out_fits_equal_refits_without_the_row():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(30, 2)), generator.random(30) < 0.4
    kernel, costs = (
        Kernel(generator.normal(size=(5, 2))),
        np.where(y, 0.65 / y.sum(), 0.35 / (~y).sum()),
    )

    def left_out(row, factor):
        features, whole = ridge_solution(kernel, X, y, costs, 0.05 * factor)
        _, part = ridge_solution(kernel, X, y, costs * (np.arange(30) != row), 0.05 * factor)
        return features[row] @ part + features[~y].mean(axis=0) @ (whole - part)

    found = Regression(kernel, X, y, np.zeros(30, bool), 0.05, np.ones(30)).left_out_fits(
        np.array([1.0, 6])
    )
    np.testing.assert_allclose(found, [[left_out(i, f) for f in (1, 6)] for i in range(30)], 1e-8)


@BOTH
def test_no_landmark_is_a_row(make_pattern, kernel):
    X, y = make_pattern(600)
    own = KernelWPSVM(kernel=kernel).fit(X, y).predictors_
    rows = own.curves(own.columns(X)) if own.curves else own.columns(X)
    assert cdist(rows, own.kernel.landmarks).min() > 1e-3


def test_half_ranks_lie_between_scores_and_ranks_and_indicators_span_two():
    generator = np.random.default_rng(0)
    X = np.c_[generator.lognormal(size=4000), generator.random(4000) < 0.01]
    found = half_ranks(X, np.ones(4000, dtype=bool))(X)
    scores = ((X[:, 0] - X[:, 0].mean()) / X[:, 0].std()).clip(-4, 4)
    ranks = (rankdata(X[:, 0]) / 4000 - 0.5) * np.sqrt(12)
    np.testing.assert_allclose(found[:, 0], (scores + ranks) / 2, atol=0.05)
    assert np.ptp(found[:, 1]) == pytest.approx(2)


@pytest.mark.parametrize("shift", [1.5, 0, -1])
def test_the_link_finds_true_log_odds_and_always_rises(shift):
    events = norm.ppf(np.arange(1, 501) / 501) + shift
    link = RisingLink.fit(events, norm.ppf(np.arange(1, 5001) / 5001))
    assert (np.diff(link(np.linspace(-9, 9, 200)[:, None])) > 0).all()
    if shift >= 0:
        at = np.linspace(-1, 2.5, 8)
        expected = shift * at - shift**2 / 2
        np.testing.assert_allclose(link(at[:, None]), expected, atol=0.25)


def test_a_sample_of_many_dummies_ignores_their_order(make_pattern):
    X, y = make_pattern(6000, offset=-3)
    order = np.random.default_rng(0).permutation(6000)
    first, second = (KernelWPSVM(3).fit(X[rows], y[rows]) for rows in (slice(None), order))
    assert first.n_components_ == 3
    np.testing.assert_allclose(first.transform(X[:99]), second.transform(X[:99]), atol=1e-6)


def test_the_kernel_option_alone_chooses_the_kernel(make_pattern):
    X, y = make_pattern(100)
    assert KernelWPSVM(n_landmarks=9, relevance=False).fit(X, y).kernel_ == "laplace"
    for option in ({"cost": 20}, {"n_weights": 20}, {"class_weight": None}, {"n_landmarks": None}):
        with pytest.raises(
            ValueError, match=f"Only the Gaussian kernel takes '{next(iter(option))}"
        ):
            KernelWPSVM(**option).fit(X, y)
        assert KernelWPSVM(kernel="gaussian", **option).fit(X, y).kernel_ == "gaussian"
    with pytest.raises(ValueError, match=r"kernel must be .*; got 'rbf'"):
        KernelWPSVM(kernel="rbf").fit(X, y)


def test_a_wrong_window_mask_is_refused(make_pattern):
    X, y = make_pattern(100)
    for mask, rule in [(y, "True or False"), (y == 1, "no event"), (y == 0, "not every dummy")]:
        with pytest.raises(ValueError, match=rule):
            KernelWPSVM().fit(X, y, is_window=mask)
    with pytest.raises(ValueError, match="needs the Laplace kernel"):
        KernelWPSVM(kernel="gaussian").fit(X, y, is_window=y == 2)
