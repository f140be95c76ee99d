import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from statsmodels.regression.mixed_linear_model import MixedLM

from spatialsdr.screening import mixed_model, screen_and_test
from spatialsdr.simulate import family_data

FAMILIES = np.arange(150) // 5
SAME_FAMILY = np.equal.outer(FAMILIES, FAMILIES).astype(float)


def draw(kinship, seed=0, p=3):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(len(kinship), p))
    noise = np.linalg.cholesky(2 * kinship + np.eye(len(X))) @ generator.normal(size=len(X))
    return X, noise


def test_reml_matches_statsmodels():
    X, noise = draw(SAME_FAMILY)
    y = 3 + X[:, 0] + noise
    ours = mixed_model(X, y, SAME_FAMILY)
    peer = MixedLM(y, np.c_[np.ones(150), X], FAMILIES).fit(method="bfgs", gtol=1e-10)
    np.testing.assert_allclose(ours.table["estimate"], peer.fe_params, rtol=1e-5)
    np.testing.assert_allclose(
        ours.variances["estimate"], [peer.cov_re[0, 0], peer.scale], rtol=1e-5
    )
    # statsmodels takes its errors from the observed information, and these are the expected.
    np.testing.assert_allclose(ours.table["standard_error"], peer.bse_fe, rtol=0.02)
    assert ours.variances["standard_error"]["genetic"] == pytest.approx(peer.bse_re[0], rel=0.15)


def test_reml_matches_the_dense_likelihood_for_a_genomic_kinship():
    markers = np.random.default_rng(1).normal(size=(80, 60))
    kinship = markers @ markers.T / 60
    X, y = draw(kinship)
    design = np.c_[np.ones(80), X]

    def fit(logs):
        inverse = np.linalg.inv(np.exp(logs[0]) * kinship + np.exp(logs[1]) * np.eye(80))
        information = design.T @ inverse @ design
        beta = np.linalg.solve(information, design.T @ inverse @ y)
        rest = y - design @ beta
        deviance = (
            rest @ inverse @ rest
            + np.linalg.slogdet(information)[1]
            - np.linalg.slogdet(inverse)[1]
        )
        return deviance, beta, np.sqrt(np.diag(np.linalg.inv(information)))

    best = minimize(lambda logs: fit(logs)[0], [0, 0], method="Nelder-Mead", tol=1e-9).x
    ours = mixed_model(X, y, kinship)
    np.testing.assert_allclose(ours.variances["estimate"], np.exp(best), rtol=1e-5)
    np.testing.assert_allclose(
        ours.table[["estimate", "standard_error"]].T, fit(best)[1:], rtol=1e-5
    )


def test_repeated_columns_and_labelled_kinship():
    X, y = draw(SAME_FAMILY)
    expected = mixed_model(X, y, SAME_FAMILY).table.to_numpy()
    order = np.random.default_rng(0).permutation(150)
    shuffled = pd.DataFrame(SAME_FAMILY).iloc[order, order]
    table = mixed_model(np.c_[X, 2 * X[:, 0]], pd.Series(y), shuffled).table
    np.testing.assert_allclose(table[:4], expected, rtol=1e-5)
    assert table.iloc[4].isna().all()


def test_splitting_keeps_the_error_rate_that_reuse_loses():
    rates = {}
    for split in (True, False):
        results = [
            screen_and_test(*draw(SAME_FAMILY, seed, 500), SAME_FAMILY, split=split)
            for seed in range(30)
        ]
        rates[split] = np.mean([(result.table["pvalue"][1:] <= 0.05).mean() for result in results])
    assert rates[True] == pytest.approx(0.05, abs=0.03)
    assert rates[False] > 0.2


def test_families_are_never_divided_and_mapped_files_work(tmp_path):
    data = family_data("S1", n=200, p=300)
    np.save(tmp_path / "X.npy", data.X)
    result = screen_and_test(np.load(tmp_path / "X.npy", mmap_mode="r"), data.y, data.kinship)
    assert len(result.screening_rows) == len(result.testing_rows) == 100
    assert not data.kinship[np.ix_(result.screening_rows, result.testing_rows)].any()
    pd.testing.assert_frame_equal(result.table, screen_and_test(data.X, data.y, data.kinship).table)


@pytest.mark.parametrize("fit", [mixed_model, screen_and_test])
@pytest.mark.parametrize(
    ("kinship", "message"),
    [
        (SAME_FAMILY[1:, 1:], "must be 150 x 150"),
        (SAME_FAMILY - np.eye(150), "positive semi-definite"),
        (np.triu(SAME_FAMILY), "symmetric"),
        (SAME_FAMILY * np.nan, "missing values"),
        (np.eye(150), "relate some rows"),
    ],
)
def test_unusable_kinship(fit, kinship, message):
    with pytest.raises(ValueError, match=message):
        fit(*draw(SAME_FAMILY), kinship)
