import numpy as np
import pytest
import shapely
from builders import PLOT, plot_layers, preferring, uniform_points
from scipy.stats import norm

import spatialsdr as sdr
from spatialsdr.spatial.sampling.thinning import kernel_intensity, survivors

BOW_TIE = shapely.Polygon([(0, 0), (1000, 500), (1000, 0), (0, 500)])
HOLED = shapely.box(*PLOT) - shapely.Point(500, 250).buffer(200)
SLIVER = shapely.LineString([(5, 5), (995, 495)]).buffer(2)
ISLANDS = shapely.box(0, 0, 2, 2) | shapely.box(994, 498, 1000, 500)


def dummies(sample):
    return sample.coordinates[sample.y == 0]


def scene_in(window):
    inside = shapely.get_coordinates(shapely.make_valid(window).representative_point())
    return sdr.SpatialScene(inside, plot_layers(), window=window)


@pytest.mark.parametrize("method", ["halton", "sobol", "uniform"])
@pytest.mark.parametrize("window", [BOW_TIE, HOLED, SLIVER, ISLANDS])
def test_exactly_as_many_as_asked_and_all_inside(window, method):
    xy = dummies(scene_in(window).sample(1234, method=method))
    assert len(np.unique(xy, axis=0)) == len(xy) == 1234
    assert shapely.intersects_xy(shapely.make_valid(window), *xy.T).all()


@pytest.mark.parametrize(("window", "west"), [(BOW_TIE, 0.5), (SLIVER, 0.5), (ISLANDS, 0.25)])
def test_parts_get_dummies_in_proportion_to_area(window, west):
    assert (dummies(scene_in(window).sample(4000))[:, 0] < 500).mean() == pytest.approx(
        west, abs=0.01
    )


def test_quasi_random_dummies_are_more_even_than_random_ones():
    scene = scene_in(shapely.box(*PLOT))
    spread = {
        method: np.histogram2d(*dummies(scene.sample(5000, method=method)).T, bins=10)[0].std()
        for method in ("halton", "sobol", "uniform")
    }
    assert max(spread["halton"], spread["sobol"]) < spread["uniform"] / 2.5


@pytest.mark.parametrize(("events", "expected"), [(10, 2000), (700, 2800)])
def test_default_count(events, expected):
    assert (
        len(dummies(sdr.SpatialScene(uniform_points(events), plot_layers()).sample())) == expected
    )


def test_without_a_window_dummies_fill_the_valid_footprint():
    values = np.ones((10, 10))
    values[:, 8:] = np.nan
    scene = sdr.SpatialScene([[1, 1], [2, 2]], sdr.Covariates.from_arrays({"a": values}, PLOT))
    assert dummies(scene.sample()).max(axis=0) == pytest.approx([800, 500], abs=2)
    assert len(dummies(scene.sample(method="pixels"))) == 80
    assert scene._survey.domain.area == 400_000


def test_corners_and_seeds():
    scene = scene_in(shapely.box(*PLOT))
    corners = dummies(scene.sample(10, corners=True))[10:]
    assert sorted(corners.tolist()) == [[0, 0], [0, 500], [1000, 0], [1000, 500]]
    assert np.array_equal(scene.sample().coordinates, scene.sample().coordinates)
    assert not np.array_equal(scene.sample().coordinates, scene.sample(random_state=1).coordinates)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_dummies": 10**10}, "n_dummies must be a whole number from 2 to 20,000,000"),
        ({"n_dummies": 2.5}, "whole number"),
        ({"method": "grid"}, "method must be one of"),
        ({"method": "pixels", "n_dummies": 5}, "every cell"),
        ({"thin": True, "bandwidth": 0.01}, "spacing of the dummies"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        scene_in(HOLED).sample(**options)


def test_kernel_intensity_matches_the_closed_form_on_a_rectangle():
    events = uniform_points(300) * [0.6, 1]
    xy = dummies(scene_in(shapely.box(*PLOT)).sample(20_000))
    at, width = xy[:400], 60
    kernel = norm.pdf(at[:, None] - events, scale=width).prod(axis=2).sum(axis=1)
    inside = (norm.cdf((PLOT[2:] - at) / width) - norm.cdf(-at / width)).prod(axis=1)
    estimate = kernel_intensity(events, xy, width)[:400] * len(xy) / 500_000
    np.testing.assert_allclose(estimate, kernel / inside, atol=0.025 * estimate.max())


def test_retention_falls_linearly_with_intensity():
    kept = survivors(np.repeat([0.0, 1, 3, 4], 10_000), seed=0).reshape(4, -1)
    assert kept.mean(axis=1) == pytest.approx([1, 0.75, 0.25, 0], abs=0.015)


def test_thinning_keeps_events_and_removes_dummies_near_them():
    layers = plot_layers()
    scene = sdr.SpatialScene(preferring(layers, lambda v: 2 * v.a), layers)
    whole, thinned = scene.sample(), scene.sample(thin=True)
    assert thinned.y.sum() == 400
    assert len(thinned) + len(thinned.removed) == len(whole)
    assert layers.at(thinned.removed).a.mean() > layers.at(dummies(thinned)).a.mean() + 0.3


def test_thinning_by_a_given_layer():
    east = sdr.Covariates.from_arrays({"intensity": [[0, 7]]}, PLOT)
    sample = scene_in(HOLED).sample(thin=east)
    assert dummies(sample)[:, 0].max() < 500 <= sample.removed[:, 0].min()
