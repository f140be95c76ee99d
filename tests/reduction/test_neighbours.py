import numpy as np
import pytest

from spatialsdr.reduction import DR, NNIR, TSE, subspace_distance
from spatialsdr.reduction.moments import neighbour_differences


def test_tied_neighbours_share_and_repeated_places_are_not_neighbours():
    places = np.array([[0.0, 0], [0, 0], [1, 0], [2, 0]])
    events = np.array([[0.0], [0], [1], [4]])
    assert neighbour_differences(events, places).item() == pytest.approx((1 + 1 + 5 + 9) / 4)


def test_a_direction_in_which_neighbours_never_differ_comes_first():
    generator = np.random.default_rng(0)
    X = np.column_stack([generator.normal(size=(600, 2)), generator.random(600) < 0.5])
    y = (X[:, 2] == 1) & (generator.random(600) < 0.3)
    model = NNIR(3).fit(X, y, coordinates=generator.random((600, 3)))
    assert model.n_components_ == 3
    assert subspace_distance(model.components_[0], [0, 0, 1]) < 1e-6


def test_events_at_one_place_give_no_direction(make_pattern):
    with pytest.warns(UserWarning, match="no direction"):
        assert NNIR().fit(*make_pattern(60), coordinates=np.ones((60, 2))).n_components_ == 0


def test_the_first_directions_of_two_steps_are_directional(make_pattern):
    X, y = make_pattern()
    model = TSE(3, n_directional=2).fit(X, y, np.random.default_rng(0).random((len(X), 2)))
    assert model.n_components_ == 3
    np.testing.assert_allclose(model.components_[:2], DR().fit(X, y).components_, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "places", "message"),
    [
        (NNIR(), None, "needs the coordinates.*got None"),
        (TSE(), np.ones((59, 2)), r"got \(59, 2\)"),
        (NNIR(), np.full((60, 2), np.nan), "must be finite"),
        (TSE(n_directional=3), np.ones((60, 2)), "n_directional.*from 1 to 2; got 3"),
    ],
)
def test_bad_input_is_explained(make_pattern, model, places, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*make_pattern(60), coordinates=places)
