import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from spatialsdr.reduction import WPSVM, KernelWPSVM
from spatialsdr.reduction.machines.leave_one_out import left_out_fits
from spatialsdr.reduction.machines.ranks import HalfRanks
from spatialsdr.reduction.machines.rising_link import RisingLink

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
        KernelWPSVM(n_landmarks=None).fit(*make_pattern(5001))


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


def test_with_every_row_a_landmark_sp1_is_a_weighted_kernel_ridge_regression(make_pattern):
    X, y = make_pattern(120, offset=0)
    model = KernelWPSVM(1, relevance=False).fit(X, y)
    rows = model._standardize(X)
    gram = np.exp(-cdist(rows, rows, "cityblock") / model.bandwidth_)
    costs = np.where(y, 0.65 / y.sum(), 0.35 / (1 - y).sum())
    terms = np.stack([rows, rows**2])
    gaps = (terms[:, y == 1].mean(1) - terms[:, y == 0].mean(1)) ** 2 / terms[:, y == 0].var(1)
    ridge = 0.25 / np.sqrt(gaps.sum(axis=0).max()) / y.sum() ** 0.7
    # The dual form, bordered for the intercept.
    system = np.pad(gram + np.diag(ridge / costs), (0, 1), constant_values=1)
    system[-1, -1] = 0
    fit = gram @ np.linalg.solve(system, np.append(2 * y - 1, 0))[:-1]
    expected = (fit - fit.mean()) / fit.std(ddof=1)
    np.testing.assert_allclose(model.transform(X)[:, 0], expected, atol=2e-3)


def test_left_out_fits_equal_refits_without_the_row_and_its_landmark():
    generator = np.random.default_rng(0)
    X, landmarks = generator.normal(size=(30, 2)), np.array([4, 17, 0, 29, 8])
    labels, costs = generator.choice([-1.0, 1], 30), generator.uniform(0.5, 2, 30)
    kernel = np.exp(-cdist(X, X[landmarks], "cityblock"))
    features, penalty = np.c_[kernel, np.ones(30)], np.pad(kernel[landmarks], (0, 1))
    reference, factors = features[10:].mean(axis=0), np.array([1.0, 6])

    def solution(factor, without):
        rows, kept = np.arange(30) != without, np.append(landmarks != without, True)
        weighted = features.T * costs * rows
        system = (weighted @ features + factor * penalty)[np.ix_(kept, kept)]
        return np.eye(6)[:, kept] @ np.linalg.solve(system, (weighted @ labels)[kept])

    expected = [
        [(features[i] - reference) @ solution(f, i) + reference @ solution(f, -1) for f in factors]
        for i in range(30)
    ]
    found = left_out_fits(
        features,
        labels,
        costs,
        curvature=features.T * costs @ features,
        penalty=penalty,
        factors=factors,
        landmarks=landmarks,
        reference=reference,
    )
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_half_ranks_lie_between_scores_and_ranks_and_indicators_span_two():
    generator = np.random.default_rng(0)
    X = np.c_[generator.lognormal(size=4000), generator.random(4000) < 0.01]
    found = HalfRanks.of(X, np.ones(4000, dtype=bool))(X)
    scores = ((X[:, 0] - X[:, 0].mean()) / X[:, 0].std()).clip(-4, 4)
    ranks = (rankdata(X[:, 0]) / 4000 - 0.5) * np.sqrt(12)
    np.testing.assert_allclose(found[:, 0], (scores + ranks) / 2, atol=0.05)
    assert np.ptp(found[:, 1]) == pytest.approx(2)


@pytest.mark.parametrize("shift", [1.5, 0, -1])
def test_the_link_finds_true_log_odds_and_always_rises(shift):
    events = norm.ppf(np.arange(1, 102) / 102) + shift
    link = RisingLink.fit(events, 500, norm.ppf(np.arange(1, 5001) / 5001))
    assert (np.diff(link(np.linspace(-9, 9, 200)[:, None])) > 0).all()
    if shift >= 0:
        at = np.linspace(-1, 2.5, 8)
        expected = np.log(0.1) + shift * at - shift**2 / 2
        np.testing.assert_allclose(link(at[:, None]), expected, atol=0.25)


def test_a_sample_of_many_dummies_ignores_their_order(make_pattern):
    X, y = make_pattern(6000, offset=-3)
    order = np.random.default_rng(0).permutation(6000)
    first, second = (KernelWPSVM(3).fit(X[rows], y[rows]) for rows in (slice(None), order))
    assert first.n_components_ == 3
    np.testing.assert_allclose(first.transform(X[:99]), second.transform(X[:99]), atol=1e-6)


def test_gaussian_options_choose_that_kernel_and_are_refused_by_the_other(make_pattern):
    X, y = make_pattern(100)
    assert KernelWPSVM(n_landmarks=9, relevance=False).fit(X, y).kernel_ == "laplace"
    assert KernelWPSVM(weights=np.array([0.4, 0.5])).fit(X, y).kernel_ == "gaussian"
    with pytest.raises(ValueError, match="Only the Gaussian kernel takes 'cost'"):
        KernelWPSVM(kernel="laplace", cost=1).fit(X, y)
    with pytest.raises(ValueError, match=r"kernel must be .*; got 'rbf'"):
        KernelWPSVM(kernel="rbf").fit(X, y)


def test_a_wrong_window_mask_is_refused(make_pattern):
    X, y = make_pattern(100)
    for mask, rule in [(y, "True or False"), (y == 1, "no event"), (y == 0, "not every dummy")]:
        with pytest.raises(ValueError, match=rule):
            KernelWPSVM().fit(X, y, is_window=mask)
    with pytest.raises(ValueError, match="needs the Laplace kernel"):
        KernelWPSVM(kernel="gaussian").fit(X, y, is_window=y == 2)
