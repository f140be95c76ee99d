import clarabel
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

from spatialsdr.reduction import WPSVM, subspace_distance
from spatialsdr.reduction.algebra.rows import distinct_rows
from spatialsdr.reduction.svm import interior_point, working_set, zero_range
from spatialsdr.reduction.svm.guesses import Guess

GRID = [0.1, 0.3, 0.45, 0.5, 0.62, 0.9]


def clarabel_solution(X, y, weight, cost, class_weight):
    """Solve the primal as printed, in raw units, with a slack for every row."""
    n, p = X.shape
    signs = np.where(y == 1, 1.0, -1.0)
    costs = cost / n * np.where(y == 1, 1 - weight, weight)
    if class_weight == "balanced":
        costs *= n / (2 * np.bincount(y)[y])
    quadratic = sparse.block_diag([2 * np.cov(X.T).reshape(p, p), sparse.csc_array((n + 1, n + 1))])
    margins = signs[:, None] * np.column_stack([X - X.mean(axis=0), np.ones(n)])
    identity = sparse.eye_array(n)
    constraints = sparse.block_array([[sparse.csc_array(-margins), -identity], [None, -identity]])
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-13
    solution = clarabel.DefaultSolver(
        sparse.csc_matrix(sparse.triu(quadratic)),
        np.concatenate([np.zeros(p + 1), costs]),
        sparse.csc_matrix(constraints),
        np.concatenate([-np.ones(n), np.zeros(n)]),
        [clarabel.NonnegativeConeT(2 * n)],
        settings,
    ).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return solution.x[: p + 1]


def assert_matches_clarabel(X, y, *, weights=GRID, cost=20.0, class_weight="balanced", kept=None):
    """Compare normals, or with `kept` columns of full rank, the decision values they give."""
    model = WPSVM(cost=cost, weights=weights, class_weight=class_weight).fit(X, y)
    reduced = X if kept is None else X[:, kept]
    expected = np.array([clarabel_solution(reduced, y, w, cost, class_weight) for w in weights])
    found, wanted = model.normals_, expected[:, :-1]
    if kept is not None:
        found, wanted = (X - X.mean(axis=0)) @ found.T, (reduced - reduced.mean(axis=0)) @ wanted.T
    assert np.abs(found - wanted).max() < 1e-5 * np.abs(wanted).max()
    return model, expected


@pytest.mark.parametrize("cost", [0.01, 1, 20, 1e4])
@pytest.mark.parametrize("n", [40, 500])
def test_normals_match_clarabel_at_any_cost(make_pattern, n, cost):
    X, y = make_pattern(n)
    assert_matches_clarabel(X * [1, 10, 0.5, 2] + 30, y, cost=cost)


def test_unbalanced_classes_without_class_weights(make_pattern):
    X, y = make_pattern(800, offset=-3.5)
    assert y.mean() < 0.06
    assert_matches_clarabel(X, y, weights=[0.02, 0.04, 0.06, 0.1], class_weight=None)


def test_duplicated_rows_in_both_classes(make_pattern):
    X, y = make_pattern(900, 3)
    assert_matches_clarabel(X.round(), y)


@pytest.mark.parametrize("cost", [1, 1e5])
def test_separable_classes(make_pattern, cost):
    X, _ = make_pattern(400)
    assert_matches_clarabel(X, (X[:, 0] + X[:, 1] > 1).astype(int), cost=cost)


def test_whole_categories_on_the_margin(make_habitats):
    assert_matches_clarabel(*make_habitats(), weights=[0.2, 0.35, 0.5, 0.6], kept=slice(6))


def test_intercepts_are_for_centred_covariates(make_pattern):
    X, y = make_pattern(500)
    model, expected = assert_matches_clarabel(X + 100, y, weights=[0.02, 0.43, 0.61, 0.98])
    np.testing.assert_allclose(model.intercepts_, expected[:, -1], atol=1e-6)


def test_weights_may_repeat_and_come_in_any_order(make_pattern):
    model, _ = assert_matches_clarabel(*make_pattern(400), weights=[0.6, 0.4, 0.6, 0.5])
    assert model.weights_.tolist() == [0.6, 0.4, 0.6, 0.5]


@pytest.mark.parametrize("shortcut", [True, False])
def test_zero_normals_are_exact_zeros(make_pattern, monkeypatch, shortcut):
    if not shortcut:
        monkeypatch.setattr(zero_range, "_depth", lambda *_: zero_range.Depth(0.0, 0.0))
    weights = [0.01, 0.15, 0.25, 0.8, 0.95]
    model, expected = assert_matches_clarabel(
        *make_pattern(600), weights=weights, cost=1, class_weight=None
    )
    is_zero = np.abs(expected[:, :-1]).max(axis=1) < 1e-7
    assert is_zero.tolist() == [True, False, False, True, True]
    assert (model.normals_[is_zero] == 0).all()
    assert model.intercepts_[is_zero].tolist() == [1, -1, -1]


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes = []

    def record(rows, *arguments):
        sizes.append(rows.shape[1])
        return interior_point.solve_batch(rows, *arguments)

    monkeypatch.setattr(working_set, "solve_batch", record)
    return sizes


def test_large_problem_is_solved_on_few_rows(make_pattern, batch_sizes):
    assert_matches_clarabel(*make_pattern(10_000), weights=[0.4, 0.6])
    assert max(batch_sizes) < 500


def test_a_useless_guess_costs_time_but_not_accuracy(make_pattern, monkeypatch, batch_sizes):
    def mislead(problem, totals, band_size):
        return [Guess(np.array([-1.0, 2, 0, 1, 0]), 0.01)] * len(totals)

    monkeypatch.setattr(working_set, "guess_path", mislead)
    assert_matches_clarabel(*make_pattern(600))
    assert len(batch_sizes) > 1


def test_failure_to_converge_is_reported(make_pattern, monkeypatch):
    monkeypatch.setattr(interior_point, "MAX_ITERATIONS", 2)
    with pytest.warns(ConvergenceWarning, match="20 of 20 weights"):
        WPSVM().fit(*make_pattern(300))


def test_automatic_weights_fill_the_range_of_nonzero_normals(make_pattern):
    X, y = make_pattern(600)

    def depth(point, cloud):
        bounds = (0, 1 / len(cloud))
        return -linprog(
            -np.ones(len(cloud)), A_eq=(cloud - point).T, b_eq=[0] * 4, bounds=bounds
        ).fun

    events, dummies = X[y == 1], X[y == 0]
    low = 1 - 1 / (1 + depth(dummies.mean(axis=0), events))
    high = 1 / (1 + depth(events.mean(axis=0), dummies))
    model = WPSVM().fit(X, y)
    np.testing.assert_allclose(model.weights_, np.linspace(low, high, 22)[1:-1], atol=2e-3)
    assert model.normals_.any(axis=1).all()


@pytest.mark.parametrize("normalize", [False, True])
def test_published_recipe_takes_eigenvectors_in_raw_units(make_pattern, normalize):
    X, y = make_pattern(400, offset=0)
    X *= [1, 5, 0.2, 2]
    model = WPSVM(
        cost=1, weights="uniform", class_weight=None, normalize=normalize, shrinkage=0, whiten=False
    )
    model.fit(X, y)
    np.testing.assert_allclose(model.weights_, np.arange(1, 21) / 21)
    normals = model.normals_[model.normals_.any(axis=1)]
    if normalize:
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(normals.T @ normals)
    np.testing.assert_allclose(model.eigenvalues_, values[::-1], rtol=1e-6)
    assert subspace_distance(model.components_.T, vectors[:, -2:]) < 1e-8
    np.testing.assert_allclose(model.transform(X).std(axis=0, ddof=1), 1)


def test_unshrunk_directions_come_from_unit_normals_in_whitened_units(make_pattern):
    X, y = make_pattern()
    model = WPSVM(shrinkage=0).fit(X, y)
    root = np.linalg.cholesky(np.cov(X.T))
    normals = model.normals_ @ root
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    _, singular_values, axes = np.linalg.svd(normals)
    np.testing.assert_allclose(model.eigenvalues_, singular_values**2)
    assert subspace_distance(root.T @ model.components_.T, axes[:2].T) < 1e-8


def test_distinct_rows_are_those_numpy_finds():
    X = np.random.default_rng(0).normal(size=(5000, 4)).round()
    first, counts = distinct_rows(X)
    expected, expected_counts = np.unique(X, axis=0, return_counts=True)
    order = np.lexsort(X[first].T[::-1])
    np.testing.assert_array_equal(X[first][order], expected)
    np.testing.assert_array_equal(counts[order], expected_counts)


def test_shrinkage_sharpens_the_direction_and_leaves_the_normals(make_pattern):
    errors = []
    for seed in range(5):
        X, y = make_pattern(600, 15, seed=seed)
        shrunk, plain = (WPSVM(1, shrinkage=strength).fit(X, y) for strength in (2, 0))
        np.testing.assert_array_equal(shrunk.normals_, plain.normals_)
        errors.append([subspace_distance(m.components_.T, np.eye(15)[0]) for m in (shrunk, plain)])
    with_shrinkage, without = np.mean(errors, axis=0)
    assert with_shrinkage < 0.8 * without


def test_shrinkage_fades_as_events_accumulate(make_pattern):
    X, y = make_pattern(40_000)
    shrunk, plain = (WPSVM(1, shrinkage=strength).fit(X, y) for strength in (2, 0))
    assert subspace_distance(shrunk.components_.T, plain.components_.T) < 0.005


def test_negative_shrinkage_is_refused(make_pattern):
    with pytest.raises(ValueError, match=r"^shrinkage.* got -1"):
        WPSVM(shrinkage=-1).fit(*make_pattern(60))
