"""Layers in other units, windows that follow their rows, and files that keep their sites."""

import numpy as np
import pandas as pd
import pytest
from builders import PLOT, first_map, plot_layers, preferring, smooth, uniform_points
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
XY = preferring(plot_layers(), lambda v: v.a, 200)


def layers(first, bounds=PLOT, crs=None):
    return sdr.Covariates.from_arrays({"a": first, "b": smooth(1)}, bounds, crs)


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (15 + 3 * smooth(0), 290 + 3 * smooth(0)),
        (15 + 3 * smooth(0), 62 + 5.4 * smooth(0)),
        (80 + 70 * smooth(0), 10 + 7 * smooth(0)),
        (8 + 7 * smooth(0), 100 + 70 * smooth(0)),
        (900 + 200 * smooth(0), (900 + 200 * smooth(0)) / 0.3048),
        (1200 + 300 * smooth(0), 1.1 + 0.3 * smooth(0)),
    ],
    ids=["kelvin", "fahrenheit", "from tenths", "to tenths", "feet", "metres of rain"],
)
def test_a_layer_in_other_units_is_refused_unless_one_insists(fitted, later):
    fit = sdr.SpatialScene(XY, layers(fitted)).fit(sdr.SIR())
    with pytest.raises(ValueError, match=r"'a' was fitted from.*other units"):
        fit.suitability(layers(later))
    assert np.isfinite(fit.suitability(layers(later), check_units=False).at([5, 5])).all(axis=None)


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (20 + 0.2 * smooth(0), 25 + 0.2 * smooth(0)),
        (smooth(0), smooth(0) + 10),
        (smooth(0), 0 * smooth(0)),
    ],
)
def test_a_great_change_in_the_same_units_is_mapped(fitted, later):
    fit = sdr.SpatialScene(XY, layers(fitted)).fit(sdr.SIR())
    assert np.isfinite(fit.suitability(layers(later)).at([5, 5])).all(axis=None)


def test_a_wider_region_is_not_taken_for_other_units():
    east = layers(np.tile(np.linspace(0, 3000, 100), (50, 1)))
    fit = sdr.SpatialScene(XY, east, window=(0, 0, 300, 500)).fit(sdr.SIR())
    assert np.isfinite(fit.suitability(east).at([995, 5])).all(axis=None)


def test_the_same_ground_holds_the_same_events_in_feet_and_metres(tmp_path):
    corner, foot = np.tile([6e5, 2e5], 2), 1200 / 3937
    scene = sdr.SpatialScene(XY + corner[:2], layers(smooth(0), corner + PLOT, "EPSG:32119"))
    model = sdr.load_model(scene.fit(sdr.DR()).save(tmp_path / "m.sdr"))
    per_foot = model.intensity(layers(smooth(0), (corner + PLOT) / foot, "EPSG:2264"))
    assert per_foot.to_arrays()["intensity"].sum() * (10 / foot) ** 2 == pytest.approx(200)


def test_each_group_gets_the_buffer_and_the_target_group_near_its_own_rows():
    halves = {"west": (0, 0, 300, 500), "east": (600, 100, 1000, 400)}
    rows = pd.concat(
        pd.DataFrame(uniform_points(80, 1, bounds), columns=["x", "y"]).assign(sp=name)
        for name, bounds in halves.items()
    )
    options = {"buffer": 70, "target_group": uniform_points(900, 2)}
    both = sdr.SpatialScene(rows, plot_layers(), **options)
    alone = sdr.SpatialScene(rows.query("sp == 'east'"), plot_layers(), **options)
    community = sdr.fit_each(both, "sp", sdr.SIR())
    for fit in (both.subset("sp == 'east'").fit(sdr.SIR()), community.fits["east"]):
        np.testing.assert_equal(first_map(fit), first_map(alone.fit(sdr.SIR())))
        assert fit.sample.coordinates[:, 0].min() > 530
    assert community.table["pvalue_alone"]["east"] == sdr.shift_test(alone).pvalue
    with pytest.raises(ValueError, match="buffer must be at least half a cell"):
        sdr.SpatialScene(rows, plot_layers(), buffer=2)


def test_cleaning_can_be_turned_off():
    typed = smooth(0)
    typed[int(50 - XY[0, 1] / 10), int(XY[0, 0] / 10)] = 400
    cleaned, raw = (sdr.SpatialScene(XY, layers(typed), clean=it) for it in (True, False))
    assert cleaned.sample().X["a"].max() < 5 and raw.sample().X["a"].max() == 400 and not raw.notes


def test_a_seed_draws_other_dummies_and_a_sample_must_be_the_scenes_own():
    scene = sdr.SpatialScene(XY, plot_layers())
    seeded, sample = scene.fit(sdr.WPSVM(), random_state=4), scene.sample(random_state=4)
    assert seeded.loadings.equals(scene.fit(sdr.WPSVM(), sample).loadings)
    assert not seeded.loadings.equals(scene.fit(sdr.WPSVM()).loadings)
    with pytest.raises(ValueError, match="from this scene's sample"):
        sdr.SpatialScene(XY, plot_layers(), window=(0, 0, 999, 500)).fit(sdr.SIR(), sample)


@pytest.mark.parametrize("kind", [sdr.IndexModel, sdr.KernelWPSVM])
def test_an_estimator_is_checked_alike_inside_a_pipeline(kind):
    scene = sdr.SpatialScene(XY, plot_layers(), target_group=uniform_points(700, 5))
    bare, piped = (
        sdr.layer_curves(scene.fit(it), "a").table.filter(like="partial")
        for it in (kind(1), make_pipeline(StandardScaler(), kind(1)))
    )
    np.testing.assert_allclose(piped, bare, atol=0.01)


@pytest.mark.parametrize("kind", [sdr.SIR, sdr.IndexModel, sdr.KernelWPSVM])
def test_no_number_of_a_model_is_an_events_own(kind):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(507, 2)), columns=["a", "b"])
    # The first event lies beyond every other row.
    events = rows[:7].assign(a=[4.321, *(1 + rows["a"][1:7])])
    fit = sdr.SpatialScene.from_tables(events, rows[7:]).fit(kind(1))
    own, [response] = fit.predict(events), fit._core.surface.responses
    link = response.link
    ends = link.knots if kind is sdr.KernelWPSVM else [link.limits, link.centre + 1 / link.faces]
    for held, values in [
        (response.percentiles, np.log(own["intensity"])),
        (np.concatenate(ends, axis=None), own["SP1"]),
        (fit._core.searched.limits, events),
    ]:
        assert np.abs(np.subtract.outer(np.ravel(held), np.ravel(values))).min() > 1e-7
    assert kind is sdr.KernelWPSVM or (own["suitability"] >= fit.threshold(0)).all()
