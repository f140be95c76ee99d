import numpy as np
import pytest
from sklearn.utils import estimator_checks

from spatialsdr.reduction import DR, SAVE, SIR, WPSVM, IndexModel, KernelWPSVM, subspace_distance


@pytest.mark.filterwarnings("ignore:.*found no direction")
@estimator_checks.parametrize_with_checks(
    [WPSVM(), KernelWPSVM(), SIR(), SAVE(), DR(), IndexModel()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:.*found no direction")
def test_scikit_learn_checks_with_coordinates_supplied(neighbour_estimator):
    estimator_checks.check_estimator(neighbour_estimator, on_skip=None)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_checks_outside_the_default_suite(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_predictors_are_standard_and_higher_at_events(estimator, make_pattern):
    X, y = make_pattern()
    scores = estimator.fit_transform(X, y)
    reference = scores[y == 0] if estimator.needs.dummies == "census" else scores
    np.testing.assert_allclose(reference.mean(axis=0), 0, atol=1e-8)
    np.testing.assert_allclose(reference.std(axis=0, ddof=1), 1)
    assert (scores[y == 1].mean(axis=0) > scores[y == 0].mean(axis=0)).all()
    assert (np.diff(estimator.eigenvalues_) <= 0).all()
    names = ["SP1"] if isinstance(estimator, SIR) else ["SP1", "SP2"]
    assert estimator.get_feature_names_out().tolist() == names


def test_transform_is_the_same_across_blocks(linear_estimator, make_pattern):
    model = linear_estimator.fit(*make_pattern())
    pixels = make_pattern(40_000, seed=1)[0].astype(np.float32)
    expected = (pixels - model.mean_) @ model.components_.T
    np.testing.assert_allclose(model.transform(pixels), expected, atol=1e-12)


@pytest.mark.parametrize("labels", [(-1, 1), (False, True), (0.25, 7.5), ("dummy", "event")])
def test_the_larger_label_is_the_event(make_pattern, labels):
    X, y = make_pattern()
    expected = DR().fit(X, y).components_
    np.testing.assert_array_equal(DR().fit(X, np.array(labels)[y]).components_, expected)


@pytest.mark.parametrize(
    "model", [SIR(3), WPSVM(3, weights=[0.5]), KernelWPSVM(3, kernel="gaussian", weights=[0.5])]
)
def test_zero_eigenvalues_give_no_direction(model, make_pattern, recwarn):
    assert model.fit_transform(*make_pattern()).shape == (1200, 1)
    assert model.n_components_ == np.count_nonzero(model.eigenvalues_) == 1
    assert not recwarn


@pytest.mark.parametrize("whiten", [True, False])
def test_no_direction_at_all_is_a_warning(make_pattern, whiten):
    X, y = make_pattern()
    with pytest.warns(UserWarning, match="no direction"):
        model = WPSVM(weights=[0.001, 0.999], whiten=whiten).fit(X, y)
    np.testing.assert_array_equal(model.normals_, np.zeros((2, 4)))
    assert model.components_.shape == (0, 4)
    assert model.transform(X).shape == (1200, 0)


@pytest.mark.parametrize("kind", [SIR, WPSVM, KernelWPSVM])
def test_identical_classes_have_no_direction(kind, make_pattern):
    X, _ = make_pattern(200)
    with pytest.warns(UserWarning, match="no direction"):
        assert kind().fit(np.vstack([X, X]), np.repeat([0, 1], 200)).n_components_ == 0


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("n_components", 0),
        ("cost", 0),
        ("cost", np.nan),
        ("weights", "even"),
        ("weights", [0.5, 1.0]),
        ("weights", []),
        ("weights", 20),
        ("n_weights", 1.5),
        ("class_weight", "equal"),
        ("n_landmarks", 0),
        ("n_basis", -1),
        ("shrinkage", -0.1),
        ("bandwidth", 0),
    ],
)
def test_bad_options_are_named_with_their_value(make_pattern, option, value):
    with pytest.raises(ValueError, match=f"^{option}.* must be") as caught:
        KernelWPSVM(kernel="gaussian", **{option: value}).fit(*make_pattern(60))
    assert f"got {value!r}" in str(caught.value)


@pytest.mark.parametrize("count", [1, 3])
def test_labels_must_take_two_values(make_pattern, count):
    with pytest.raises(ValueError, match=f"exactly two values.*got {count} class"):
        SIR().fit(make_pattern(60)[0], np.arange(60) % count)


def test_subspace_distance_is_the_sine_of_the_largest_angle():
    plane = np.eye(3)[:, :2]
    tilted = np.array([[1, 0], [0, np.cos(0.3)], [0, np.sin(0.3)]])
    assert subspace_distance(plane, tilted @ [[2, 1], [0, -5]]) == pytest.approx(np.sin(0.3))
    assert subspace_distance(plane, plane[:, 0]) == pytest.approx(1)
    assert subspace_distance(plane, plane[:, :0]) == pytest.approx(1)


@pytest.mark.parametrize("other", [np.eye(3)[:2], np.ones(4), [1, np.nan, 0]])
def test_subspace_distance_refuses_what_is_no_matching_basis(other):
    with pytest.raises(ValueError, match="must"):
        subspace_distance(np.ones(3), other)
