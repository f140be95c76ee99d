import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau, pearsonr, zscore
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from spatialsdr.screening import HOLP, RRCS, SIS, Combined
from spatialsdr.simulate import family_data

SCREENS = [HOLP(), SIS(), RRCS(), Combined()]
each_screen = pytest.mark.parametrize("screen", SCREENS, ids=repr)


def data(n=40, p=90):
    generator = np.random.default_rng(0)
    X = generator.normal(5, 3, (n, p))
    return X, X[:, 0] - X[:, 1] + generator.normal(size=n)


@parametrize_with_checks(SCREENS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_sis_is_the_absolute_correlation():
    X, y = data()
    np.testing.assert_allclose(SIS().fit(X, y).scores_, np.abs(pearsonr(X, y[:, None]).statistic))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("repeated", [False, True])
def test_holp_is_the_least_norm_solution(order, repeated):
    X, y = data(40, 60_000)
    if repeated:
        X[1] = X[0]
    expected = np.abs(np.linalg.pinv(zscore(X), rcond=1e-10) @ zscore(y))
    scores = HOLP().fit(np.asarray(X, order=order), y).scores_
    np.testing.assert_allclose(scores, expected, atol=1e-10 * expected.max())
    np.testing.assert_allclose(
        HOLP().fit(X.astype("float32"), y).scores_, expected, atol=1e-5 * expected.max()
    )


@pytest.mark.parametrize(("n", "ridge", "alpha"), [(200, "auto", 200), (200, 3, 3), (40, 3, 3)])
def test_holp_with_a_ridge(n, ridge, alpha):
    X, y = data(n)
    expected = Ridge(alpha).fit(zscore(X), zscore(y)).coef_
    np.testing.assert_allclose(HOLP(ridge=ridge).fit(X, y).scores_, np.abs(expected), atol=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_mapped_matrix_is_never_copied(tmp_path, dtype):
    X = np.lib.format.open_memmap(
        tmp_path / "X.npy", "w+", dtype, (200, 200_000 if dtype == "int8" else 50_000)
    )
    X[:] = np.random.default_rng(0).integers(3, size=X.shape, dtype="int8")
    tracemalloc.start()
    best = HOLP(1).fit(X, X[:, 123]).get_support(indices=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best.tolist() == [123]
    assert peak < 0.75 * X.nbytes


@given(st.integers(3, 300), st.sampled_from([2, 5, 10**9]), st.sampled_from([2, 7, 10**9]))
def test_kendalls_tau_matches_scipy(n, x_levels, y_levels):
    generator = np.random.default_rng(n)
    X, y = generator.integers(x_levels, size=(n, 4)), generator.integers(y_levels, size=n)
    X[0], X[1], y[0], y[2] = 0, 1, 0, 1
    expected = [abs(kendalltau(column, y).statistic) for column in X.T]
    np.testing.assert_allclose(RRCS().fit(X, y).scores_, expected, atol=1e-12, rtol=0)


@each_screen
def test_scores_ignore_the_origin_and_units_of_y_and_constants_score_zero(screen):
    X, y = data()
    X[:, 5] = 0.1
    scores = screen.fit(X, y).scores_
    assert scores[5] == 0
    assert screen.get_support().sum() == 10
    np.testing.assert_allclose(screen.fit(X, 1000 - 3 * y).scores_, scores, atol=1e-10)


@each_screen
def test_gaps_and_a_constant_response_are_refused(screen):
    X, y = data()
    with pytest.raises(ValueError, match="y must vary"):
        screen.fit(X, 0 * y + 2)
    with pytest.raises(ValueError, match="y contains NaN"):
        screen.fit(X, np.r_[np.nan, y[1:]])
    X[3, 7] = np.nan
    with pytest.raises(ValueError, match="row 3 of column 7"):
        screen.fit(X, y)


@pytest.mark.parametrize(("scenario", "rho", "blind"), [("S1", 0.3, SIS), ("S3", 0.9, HOLP)])
def test_the_combined_screen_covers_for_each_of_its_parts(scenario, rho, blind):
    case = family_data(scenario, n=400, rho=rho)
    assert not blind().fit(case.X, case.y).get_support()[case.active].all()
    assert Combined().fit(case.X, case.y).get_support()[case.active].all()
