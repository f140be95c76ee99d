import numpy as np
import pytest

from spatialsdr.reduction import SAVE, WPSVM, KernelWPSVM
from spatialsdr.reduction.algebra.whitening import redundant_columns
from spatialsdr.reduction.pipelines import fit_copy


def assert_invariant(estimator, X, y):
    """Shuffle rows, reorder columns, and change every unit, origin and sense at once."""
    n, p = X.shape
    # A coarse lattice, so that places repeat and neighbours tie.
    places = 0.1 * np.random.default_rng(2).integers(40, size=(n, 2))
    expected = fit_copy(estimator, X, y, coordinates=places).transform(X)
    assert expected.size
    generator = np.random.default_rng(1)
    for _ in range(2):
        units = 10 ** generator.uniform(-4, 4, p) * generator.choice([-1, 1], p)
        changed = ((X + generator.uniform(-1000, 1000, p)) * units)[:, generator.permutation(p)]
        order = generator.permutation(n)
        moved = 3.28 * places[order, ::-1] + 5e5
        fitted = fit_copy(estimator, changed[order], y[order], coordinates=moved)
        np.testing.assert_allclose(fitted.transform(changed), expected, atol=1e-6)


def test_continuous_covariates(estimator, make_pattern):
    assert_invariant(estimator, *make_pattern())


def test_duplicated_rows(estimator, make_pattern):
    X, y = make_pattern(2000)
    assert_invariant(estimator, X.round(), y)


def test_indicators(estimator, make_habitats):
    assert_invariant(estimator, *make_habitats())


def test_indicators_alone(estimator, make_habitats):
    X, y = make_habitats()
    assert_invariant(estimator, X[:, 2:], y)


def test_a_lattice_whose_rows_tie_in_length():
    X = np.indices((30, 30)).reshape(2, -1).T.astype(float)
    events = X[np.random.default_rng(0).random(900) < X[:, 0] / 60]
    y = np.repeat([0, 1], [900, len(events)])
    assert_invariant(KernelWPSVM(n_landmarks=30), np.vstack([X, events]), y)


def test_tied_eigenvalues(make_habitats):
    X, y = make_habitats()
    model = SAVE(4)
    assert_invariant(model, X, y)
    assert np.isclose(model.fit(X, y).eigenvalues_[:4], 1, rtol=1e-10).sum() == 2


def test_sign_when_the_means_are_equal():
    events, dummies = np.tile([-1.0, -1, 2], 10), np.tile([-3.0, 3], 20)
    X, y = np.concatenate([events, dummies])[:, None], np.repeat([1, 0], [30, 40])
    assert SAVE().fit(X, y).components_ > 0
    assert SAVE().fit(-X, y).components_ < 0


def constant_columns(n):
    wobble = np.random.default_rng(0).integers(-1, 2, n)
    single = np.float32(21.7) + np.spacing(np.float32(21.7)) * wobble.astype(np.float32)
    return np.column_stack([np.zeros(n), np.full(n, 0.1), 0.3 + 1e-16 * wobble, single])


def test_constant_columns_change_nothing(estimator, make_pattern, recwarn):
    X, y = make_pattern()
    expected = estimator.fit_transform(X, y)
    found = estimator.fit_transform(np.hstack([constant_columns(len(X)), X]), y)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    if not isinstance(estimator, KernelWPSVM):
        assert not estimator.components_[:, :4].any()
    assert not recwarn


def test_only_constant_columns_give_no_direction(estimator):
    with pytest.warns(UserWarning, match="no direction"):
        scores = estimator.fit_transform(constant_columns(50), np.arange(50) % 2)
    assert scores.shape == (50, 0)


def unshrunk(estimator):
    """Shrinking the loadings depends, by design, on which covariates span the space."""
    return WPSVM(shrinkage=0) if isinstance(estimator, WPSVM) else estimator


def test_collinear_columns_share_the_smallest_loadings(linear_estimator, make_pattern, recwarn):
    X, y = make_pattern()
    X = X + np.array([300, 280, 0, 0])
    expected = unshrunk(linear_estimator).fit_transform(X, y)
    layers = np.column_stack([X, X[:, 0] - X[:, 1]]).astype(np.float32)
    found = unshrunk(linear_estimator).fit_transform(layers, y)
    np.testing.assert_allclose(found, expected, atol=5e-3)
    linear_estimator.fit(layers, y)
    scale = (layers[y == 0] if linear_estimator.needs.dummies == "census" else layers).std(axis=0)
    dependence = np.array([1, -1, 0, 0, -1]) * scale
    np.testing.assert_allclose((linear_estimator.components_ * scale) @ dependence, 0, atol=1e-4)
    assert linear_estimator.eigenvalues_[4] == 0
    assert not recwarn


def test_full_indicators_equal_a_dropped_level(linear_estimator, make_habitats):
    X, y = make_habitats()
    model = unshrunk(linear_estimator)
    expected = model.fit_transform(X[:, :-1], y)
    np.testing.assert_allclose(model.fit_transform(X, y), expected, atol=1e-6)


def test_one_covariate(estimator, make_pattern):
    X, y = make_pattern()
    scores = estimator.fit_transform(X[:, :1], y)
    assert np.corrcoef(scores[:, 0], X[:, 0])[0, 1] > 0.9
    assert isinstance(estimator, KernelWPSVM) or scores.shape[1] == 1


def test_redundant_columns(make_habitats):
    X, _ = make_habitats()
    far_origin = 1e9 + X[:, 0] ** 2
    constant, collinear = redundant_columns(
        np.column_stack([constant_columns(len(X)), far_origin, X])
    )
    assert np.flatnonzero(constant).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(collinear).tolist() == [7, 8, 9, 10, 11]
