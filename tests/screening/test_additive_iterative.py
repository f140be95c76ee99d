"""The iterative additive screens, and the examples that they are measured on."""

import numpy as np
import pytest
from scipy.stats import ks_2samp
from statsmodels.emplike.descriptive import DescStatMV

from spatialsdr.screening.additive import NEL, IterativeNEL, IterativeNLS
from spatialsdr.screening.additive.penalised import _profile, prune_by_likelihood
from spatialsdr.screening.additive.projection import prune_by_bic, standardised
from spatialsdr.screening.additive.splines import spline_bases
from spatialsdr.simulate.tables import additive_data

OPTIONS = [{}, {"pruning": "likelihood"}, {"small_sample": True}]


def chosen(selector, X, y):
    return selector.fit(X, y).get_support(indices=True).tolist()


@pytest.mark.parametrize("kind", [IterativeNEL, IterativeNLS])
@pytest.mark.parametrize(("example", "t"), [(3, 0), (3, 1), (5, 0)])
def test_exactly_the_active_columns_are_found(kind, example, t):
    data = additive_data(example, n=400, p=200, t=t)
    assert chosen(kind(), data.X, data.y) == [0, 1, 2, 3]


def test_the_hidden_column_scores_like_noise_on_its_own():
    draws = (additive_data(5, n=400, p=4, random_state=seed) for seed in range(200))
    # Reversing its rows gives a column that is truly noise; chi-squared has too light a tail.
    fits = (NEL().fit(np.c_[data.X, data.X[::-1, 3]], data.y) for data in draws)
    first, _, _, hidden, noise = np.transpose([fit.scores_ for fit in fits])
    assert ks_2samp(hidden, noise).pvalue > 0.01
    assert np.median(first) > noise.max()


def test_the_small_sample_option_finds_what_splines_miss():
    data = additive_data(5, n=80, p=500)
    assert chosen(IterativeNEL(small_sample=True), data.X, data.y) == [0, 1, 2, 3]
    assert 3 not in chosen(IterativeNEL(), data.X, data.y)


def test_pruning_drops_irrelevant_columns():
    data = additive_data(3, n=400, p=7)
    y = (data.y - data.y.mean()) / data.y.std()
    bases = standardised(spline_bases(data.X, 7))
    assert prune_by_bic(bases, y) == [0, 1, 2, 3]
    # A penalty strong enough to drop all three would shrink the true curves too much.
    assert {0, 1, 2, 3} <= set(prune_by_likelihood(bases, y)) < set(range(7))


@pytest.mark.filterwarnings("ignore:DescStat:FutureWarning")
def test_the_profile_likelihood_matches_statsmodels_and_its_own_differences():
    generator = np.random.default_rng(0)
    design, y = generator.normal(size=(80, 3)), generator.normal(size=80)
    at = np.array([0.1, -0.2, 0.1])
    profile = _profile(design, y, at)
    expected = DescStatMV(design * (y - design @ at)[:, None]).mv_test_mean(np.zeros(3))[0]
    assert 2 * profile.value == pytest.approx(expected, abs=1e-6)
    rises = [_profile(design, y, at + step).value - profile.value for step in 1e-5 * np.eye(3)]
    np.testing.assert_allclose(profile.gradient, np.array(rises) / 1e-5, atol=0.01)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_an_exact_fit_among_binary_and_constant_columns(options):
    X = np.random.default_rng(0).normal(size=(150, 12))
    X[:, 0], X[:, 5] = 0.1, X[:, 5] > 0
    assert chosen(IterativeNEL(**options), X, X[:, 2] ** 2 + 3 * X[:, 5]) == [2, 5]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_labels_and_the_size_limit(options):
    data = additive_data(3, n=300, p=20)
    assert chosen(IterativeNEL(2, **options), data.X, data.y > np.median(data.y)) == [2, 3]


def test_only_one_copy_of_a_column_is_kept():
    data = additive_data(3, n=400, p=20)
    assert sorted(j % 20 for j in chosen(IterativeNEL(), np.tile(data.X, 2), data.y)) == [
        0,
        1,
        2,
        3,
    ]


def test_the_choice_ignores_the_origin_and_units_of_y():
    data = additive_data(3, p=200, t=1)
    assert chosen(IterativeNEL(), data.X, data.y) == chosen(IterativeNEL(), data.X, 9 - data.y / 50)


@pytest.mark.parametrize(
    ("example", "options", "variance"),
    [(3, {}, 1.74), (4, {"t": 1, "noise": "wide"}, 4 * 0.518), (5, {"noise": "t4"}, 2)],
)
def test_noise_variances(example, options, variance):
    data = additive_data(example, n=50_000, p=12, **options)
    assert data.errors.var() == pytest.approx(variance, rel=0.1)


def test_the_examples_have_their_stated_structure():
    data = additive_data(3, n=50_000, p=4, t=1)
    assert np.corrcoef(data.X.T)[0, 1] == pytest.approx(0.5, abs=0.02)
    data = additive_data(5, n=50_000, p=5)
    assert np.corrcoef(data.X.T, data.y)[3] == pytest.approx(
        [0.71, 0.71, 0.71, 1, 0.71, 0], abs=0.02
    )
    data = additive_data(6, n=50_000, p=3, a=2)
    x1, x2, sine = *data.X.T[:2], np.sin(2 * np.pi * data.X[:, 2])
    errors = (data.y - 2 * (x1 - (2 * x2 - 1) ** 2 + sine / (2 - sine))) * np.sum(data.X**2, axis=1)
    assert errors.std() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("example", "options", "message"),
    [
        (2, {}, "from 3 to 6; got 2"),
        (4, {"p": 11}, "at least 12; got 11"),
        (3, {"noise": "x"}, "noise must be one of"),
        (3, {"t": -1}, "at least 0; got -1"),
        (5, {"t": 1}, "only to examples 3 and 4"),
    ],
)
def test_bad_settings_are_refused(example, options, message):
    with pytest.raises(ValueError, match=message):
        additive_data(example, **options)
