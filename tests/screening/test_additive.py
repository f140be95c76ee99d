"""The marginal additive screens, against independent implementations, and what all five share."""

import numpy as np
import pytest
from scipy.interpolate import BSpline
from sklearn.base import clone
from sklearn.linear_model import QuantileRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.emplike.descriptive import DescStatUV

from spatialsdr.screening.additive import NEL, NLS, IterativeNEL, IterativeNLS, QaSIS, splines
from spatialsdr.screening.additive.likelihood import likelihood_ratios
from spatialsdr.screening.additive.projection import joint_span, standardised
from spatialsdr.screening.additive.quantile import quantile_fits

MARGINAL = [NEL(), NLS(), QaSIS(), QaSIS(quantile=0.75)]
SELECTORS = [NEL(), NLS(), QaSIS(), IterativeNEL(), IterativeNLS(), IterativeNLS(small_sample=True)]


@pytest.fixture
def data():
    """Continuous, skewed, half-zero, three-valued, binary and noise columns."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(121, 12))
    X[:, 1] = np.exp(2 * X[:, 1])
    X[:, 2] = np.maximum(X[:, 2], 0.2)
    X[:, 3] = np.clip(X[:, 3].round(), -1, 1)
    X[:, 4] = X[:, 4] > 0.3
    y = np.sin(2 * X[:, 0]) + X[:, 4] + generator.normal(0, 0.5, len(X))
    return X, (y - y.mean()) / y.std()


def scipy_basis(x, n_splines=7):
    breaks = np.unique(np.quantile(x, np.linspace(0, 1, n_splines - 2)))
    return BSpline.design_matrix(x, np.pad(breaks, 3, mode="edge"), 3).toarray()


@parametrize_with_checks(SELECTORS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_splines", [4, 5, 7, 10])
def test_splines_match_scipy(data, n_splines):
    X = data[0][:-1]
    for x, ours in zip(X.T, splines.spline_bases(X, n_splines), strict=True):
        expected = scipy_basis(x, n_splines).T
        np.testing.assert_allclose(ours[: len(expected)], expected, atol=1e-12)
        assert not ours[len(expected) :].any()


def test_likelihood_ratio_of_known_samples():
    samples = np.array([[-1, 2, 3, -0.5, 1.5], [0] * 5, [0, 1, 2, 0, 3], [-1] * 5])
    assert likelihood_ratios(samples) == pytest.approx([2.395974963, 0, np.inf, np.inf], abs=1e-9)


@pytest.mark.parametrize("small", [1, 1e-3, 1e-10])
def test_likelihood_ratio_near_the_edge_matches_the_closed_form(small):
    # With two distinct values, the constraint alone fixes the weights.
    share = small / (1 + small)
    expected = -2 * (np.log(50 * (1 - share)) + 49 * np.log(50 * share / 49))
    ratio = likelihood_ratios(np.array([[-small] + [1.0] * 49]))
    assert ratio == pytest.approx([expected], abs=1e-9)


@pytest.mark.parametrize("centre", ["both", "response", "none"])
@pytest.mark.filterwarnings("ignore:DescStat:FutureWarning")
def test_nel_matches_statsmodels(data, centre):
    X, y = data[0], data[1] + 0.2
    expected = []
    for x in X.T:
        basis = scipy_basis(x)
        basis = basis - basis.mean(axis=0) * (centre == "both")
        moments = basis.T * (y - y.mean() * (centre != "none"))
        expected.append(
            max(
                DescStatUV(each).test_mean(0)[0] if each.min() < 0 < each.max() else np.inf
                for each in moments
                if each.any()
            )
        )
    np.testing.assert_allclose(NEL(centre=centre).fit(X, y).scores_, expected, atol=1e-9, rtol=0)


def test_infinite_scores_are_reported_and_ordered_by_the_studentised_sum(data):
    X, labels = data[0], data[1] > 0
    screen = NEL(centre="none").fit(X, labels)
    moments = [[each for each in scipy_basis(x).T * labels if each.any()] for x in X.T]
    sums = np.array([max(each.sum() ** 2 / (each @ each) for each in rows) for rows in moments])
    assert np.isinf(screen.scores_).all()
    assert np.argsort(screen.ranking_).tolist() == np.argsort(-sums).tolist()


def test_nls_matches_least_squares(data):
    X, y = data
    expected = [np.var(basis @ np.linalg.lstsq(basis, y)[0]) for basis in map(scipy_basis, X.T)]
    np.testing.assert_allclose(NLS().fit(X, y).scores_, expected, atol=1e-9)


def simplex_fit(basis, y, quantile):
    model = QuantileRegressor(quantile=quantile, alpha=0, fit_intercept=False)
    return model.fit(basis, y).predict(basis)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.75])
def test_qasis_matches_linear_programming(data, quantile):
    # Columns with ties are left to the next test, since their fits need not be unique.
    X, y = np.delete(data[0], [2, 3, 4], axis=1), data[1]
    fits = np.array([simplex_fit(scipy_basis(x), y, quantile) for x in X.T])
    expected = np.mean((fits - np.quantile(y, quantile)) ** 2, axis=1)
    np.testing.assert_allclose(QaSIS(quantile=quantile).fit(X, y).scores_, expected, atol=1e-7)


@pytest.mark.parametrize("column", [0, 2, 3, 4])
def test_quantile_fits_reach_the_least_loss_with_ties(data, column):
    basis, y = scipy_basis(data[0][:, column]), data[1].round()
    ours = quantile_fits(joint_span([standardised(basis.T)], len(y))[None], y, 0.5)[0]
    least = np.abs(y - simplex_fit(basis, y, 0.5)).sum()
    assert np.abs(y - ours).sum() == pytest.approx(least, abs=1e-7)


@pytest.mark.parametrize("screen", [*MARGINAL, NEL(centre="response")], ids=repr)
def test_scores_ignore_origins_units_and_block_size(data, screen, monkeypatch):
    X, y = data
    expected = clone(screen).fit(X, y).scores_
    monkeypatch.setattr(splines, "BLOCK_CELLS", 5 * len(X))
    moved = clone(screen).fit(1e-6 * (X + 7), 1e4 * (y + 300))
    np.testing.assert_allclose(moved.scores_, expected, atol=1e-7)


@pytest.mark.parametrize("screen", MARGINAL, ids=repr)
def test_labels_and_constant_columns(data, screen):
    X, y = data
    X[:, 5] = 0.1
    screen = clone(screen).fit(X, y > 0)
    assert screen.scores_[5] == 0
    assert screen.ranking_[0] <= 2
    assert np.isfinite(screen.scores_).all()


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_bad_data_is_refused(data, selector):
    X, y = data
    selector = clone(selector)
    with pytest.raises(ValueError, match="y must vary"):
        selector.fit(X, np.ones(len(X)))
    with pytest.raises(ValueError, match="y contains NaN"):
        selector.fit(X, np.r_[np.nan, y[1:]])
    X[3, 8] = np.nan
    with pytest.raises(ValueError, match=r"no missing values.*row 3 of column 8"):
        selector.fit(X, y)


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (NEL(centre="x"), "centre must be one of .* got 'x'"),
        (NLS(n_splines=3), "n_splines .* at least 4; got 3"),
        (QaSIS(quantile=1), "quantile must be .* got 1"),
        (IterativeNEL(pruning="scad"), "pruning must be one of .* got 'scad'"),
    ],
)
def test_bad_options_are_refused(data, selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(*data)
