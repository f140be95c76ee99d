import numpy as np
import pytest
import shapely
from builders import plot_layers, uniform_points
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import spatialsdr as sdr


@given(
    st.lists(st.tuples(st.integers(-40, 40), st.integers(-40, 40)), min_size=1, max_size=50),
    st.sampled_from([0.1, 1, 2.5, 100]),
    st.sampled_from([2, 4]),
)
def test_every_point_is_in_exactly_one_fold(quarters, size, n_colors):
    # Multiples of a quarter square, so that many points lie on lines.
    quarters = np.array([(0, 0), (4, 0), (0, 4), (4, 4), *quarters])
    origin = (0.3, -7.0)
    board = sdr.ChessboardSplit(size, origin, n_colors=n_colors)
    folds = list(board.split(quarters, groups=origin + quarters * size / 4))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(quarters)))
    for color, (train, test) in enumerate(folds):
        assert sorted([*train, *test]) == list(range(len(quarters)))
        column, row = (quarters[test] // 4).T
        assert ((column + row) % 2 if n_colors == 2 else column % 2 + row % 2 * 2).tolist() == [
            color
        ] * len(test)


def test_board_is_anchored_at_the_windows_corner(gorillas, bei):
    assert gorillas.folds(500).origin == gorillas.window.bounds[:2]
    assert bei.folds().cell_size == 100


def test_a_fold_without_events_suggests_a_size_that_works():
    scene = sdr.SpatialScene(uniform_points(50, bounds=(0, 0, 99, 99)), plot_layers())
    with pytest.raises(ValueError, match=r"give \[50, 0, 0, 0\]. Try cell_size=50"):
        sdr.evaluate(scene, {"SIR": sdr.SIR()}, cell_size=100)
    assert scene.folds().cell_size == 50


def test_grid_search_takes_coordinates_as_groups(bei):
    sample = bei.sample(2000)
    model = make_pipeline(sdr.DR(), LogisticRegression())
    search = GridSearchCV(model, {"dr__n_components": [1, 2]}, cv=bei.folds(), scoring="roc_auc")
    search.fit(sample.X, sample.y, groups=sample.coordinates)
    assert search.n_splits_ == 2
    assert search.best_score_ > 0.55


def test_drawn_squares_tile_the_window_and_agree_with_the_folds(gorillas):
    board = gorillas.folds()
    squares = board.polygons(gorillas._survey.domain)
    assert squares.area.sum() == pytest.approx(gorillas.window.area)
    inner = shapely.get_coordinates(squares.representative_point())
    assert board.colors(inner).tolist() == squares["fold"].tolist()
