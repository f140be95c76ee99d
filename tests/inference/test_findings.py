"""The summary's sentences, against scenes whose truth is known."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from builders import PLOT, plot_layers, preferring, smooth, uniform_points

import spatialsdr as sdr
from spatialsdr.inference.curves import ResponseCurves
from spatialsdr.report.leanings import Leanings
from spatialsdr.report.makeup import describe_makeup, likenesses
from spatialsdr.report.summary import Findings
from spatialsdr.report.whereabouts import describe_curve, describe_layer

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
MADE_OF = "What are they made of?"


def scene_of(arrays, log_intensity, count=600):
    layers = sdr.Covariates.from_arrays(arrays, PLOT)
    return sdr.SpatialScene(preferring(layers, log_intensity, count), layers)


def makeup(fit):
    return describe_makeup("SP1", likenesses(fit._fit, "SP1"))


def test_words_follow_the_map_where_a_loading_has_the_other_sign():
    arrays = {"rain": smooth(0), "cloud": 0.8 * smooth(0) + 0.6 * smooth(1), "ph": smooth(2)}
    scene = scene_of(arrays, lambda v: 1.3 * v.rain - 0.5 * v.cloud, 1500)
    analysis = sdr.analyze(scene, sdr.SIR(), n_resamples=20)
    assert analysis.fit.loadings["SP1"]["cloud"] < 0
    words = analysis.findings[MADE_OF]
    assert re.match(r"SP1 rises with rain \(.*\) and rises with cloud", words)
    assert "cloud (whose loading and r differ in sign)" in words


def test_twins_are_grouped_and_leave_room_for_other_layers():
    twins = {f"heat{i}": smooth(0) + 0.2 * smooth(5 + i) for i in range(4)}
    arrays = twins | {"height": -smooth(0), "ph": smooth(1)}
    words = makeup(scene_of(arrays, lambda v: 0.6 * v.ph + 0.9 * v.height).fit(sdr.SIR()))
    first, second = words.split(" Too alike to tell apart: ")
    assert len(re.findall("heat|height", first)) == 1 and "rises with ph" in first
    assert len(re.findall("heat|height", second)) == 5 and "reversed" in second


def test_a_layer_of_classes_is_ranked_as_one_with_its_shares():
    arrays = {"a": smooth(0), "soil": np.where(smooth(1) > 0.5, "peat", "sand")}
    scene = scene_of(arrays, lambda v: 0.4 * v.a + 1.3 * (v.soil == "peat"))
    assert re.match(r"SP1 differs by soil .*highest in peat", makeup(scene.fit(sdr.WPSVM(1))))
    shares = re.match(
        r"In soil, peat holds (\d+)% .*? on (\d+)%", describe_layer(scene._survey, "soil")
    )
    on_peat = (scene.covariates.at(scene._survey.events.xy)["soil"] == "peat").mean()
    expected = 100 * on_peat, 100 * (smooth(1) > 0.5).mean()
    assert tuple(map(int, shares.groups())) == pytest.approx(expected, abs=1.5)


def test_a_kernel_fit_gives_a_peak_in_the_layers_own_units():
    height = 1200 + 150 * smooth(0)
    scene = scene_of({"height": height, "b": smooth(1)}, lambda v: -((v.height - 1200) ** 2) / 2e4)
    summary = scene.fit(sdr.KernelWPSVM(1)).summary()
    assert "SP1 peaks at middling height" in summary and "densest where SP1 is high" in summary
    found = re.search(r"height of ([\d,]+) to ([\d,]+) hold (\d+)% .*? on (\d+)%", summary)
    low, high, events, area = (int(it.replace(",", "")) for it in found.groups())
    at_events = scene.covariates.at(scene._survey.events.xy)["height"]
    assert 1050 < low < 1200 < high < 1350
    assert events == pytest.approx(100 * at_events.between(low, high).mean(), abs=0.6)
    assert area == pytest.approx(100 * ((height >= low) & (height <= high)).mean(), abs=1.5)


@pytest.mark.parametrize(("sign", "words"), [(-1, "at middling values"), (0.3, "at both ends")])
def test_a_peak_is_told_from_a_trend(sign, words):
    layers = plot_layers()
    fit = sdr.SpatialScene(preferring(layers, lambda v: sign * v.a**2), layers).fit(sdr.SAVE(1))
    assert f"densest {words} of SP1" in fit.summary()


def test_events_in_a_sliver_of_the_window_are_on_the_curve_and_in_the_words():
    depth = smooth(0) + 6 * (smooth(0) > np.quantile(smooth(0), 0.992))
    scene = scene_of({"depth": depth, "b": smooth(1)}, lambda v: 5.0 * (v.depth > 6), 200)
    fit = scene.fit(sdr.SIR())
    curve = sdr.response_curves(fit, n_resamples=10).table
    assert curve["value"].max() > np.percentile(fit.scores[:200], 90)
    assert f"where SP1 is high, at up to {curve['intensity'].max():.1f} times" in fit.summary()


def test_a_slope_within_its_band_is_not_a_finding():
    intensity = np.geomspace(2, 0.5, 9)
    curve = pd.DataFrame({"intensity": intensity, "percentile": np.linspace(1, 99, 9)})
    narrow, wide = (curve.assign(lower=intensity / it, upper=intensity * it) for it in (1.1, 3))
    assert "where SP1 is low" in describe_curve("SP1", narrow).sentence
    assert describe_curve("SP1", wide) is None


def test_a_second_gradient_is_described_only_where_there_is_one():
    layers = plot_layers()
    one, two = (
        sdr.SpatialScene(preferring(layers, response, 800), layers).fit(sdr.DR()).summary()
        for response in (lambda v: v.a, lambda v: v.a - 0.7 * v.b**2)
    )
    assert not re.search("SP2 (rises|falls)", one)
    assert re.search("SP2 (rises|falls) with b", two)


def curve_of(intensity, band=1.05):
    intensity = np.array(intensity, float)
    return pd.DataFrame(
        {
            "value": np.linspace(-2, 2, 5),
            "intensity": intensity,
            "lower": intensity / band,
            "upper": intensity * band,
            "percentile": [1, 20, 50, 80, 99],
        }
    )


RISING, PEAKED = curve_of([0.3, 0.6, 1, 1.5, 2]), curve_of([0.3, 0.9, 1.5, 0.9, 0.3])


def answers_given(fit, *curves):
    """What is said of a fit, had its predictors these curves and clear held-out gains."""
    table = pd.concat(it.assign(predictor=f"SP{at}") for at, it in enumerate(curves, 1))
    gains = pd.DataFrame({"improvement": 1.0, "improvement_se": 0.1}, index=[1, 2])
    dimension = SimpleNamespace(n_components=len(curves), table=gains)
    return Findings(fit._fit, None, dimension, None, ResponseCurves(table, 0.95, 125)).answers()


@pytest.mark.parametrize(
    ("tail", "words"), [(1.25, "middling values of SP1 (0.0 to 1.0)"), (6, "SP1 is high")]
)
def test_an_uncertain_tail_gives_no_peak(tail, words):
    curve = curve_of([0.2, 0.7, 1.3, 1.4, tail], np.array([1.2, 1.1, 1.1, 1.1, 8]))
    assert f"{words}, at up to 1.4 times" in describe_curve("SP1", curve).sentence


def test_no_place_is_densest_unless_it_is_clearly_above_the_mean():
    assert describe_curve("SP1", curve_of([0.3, 0.9, 1.05, 1.1, 1.15], 1.2)) is None


def test_a_layer_that_only_the_predictor_follows_gets_no_direction():
    # The predictor follows both layers, but the events are spread evenly over `echo`.
    arrays = {"a": smooth(0), "echo": 0.6 * smooth(0) + 0.8 * smooth(1)}
    fit = scene_of(arrays, lambda v: 1.2 * v.a - 0.72 * v.echo).fit(sdr.SIR())
    rival = scene_of(arrays, lambda v: v.a + v.echo).fit(sdr.SIR())
    rival._fit.rows = fit._fit.rows
    answers = answers_given(rival, RISING)
    assert re.match(r"SP1 rises with a \(.*\)\. It also resembles echo,", answers[MADE_OF])
    assert "echo" not in answers["Where are the events?"]


def test_a_direction_that_the_events_contradict_is_not_stated():
    fit = scene_of({"a": smooth(0), "b": smooth(1)}, lambda v: v.a).fit(sdr.SIR())
    falling = curve_of(RISING["intensity"][::-1])
    assert "SP1 rises with a" in answers_given(fit, RISING)[MADE_OF]
    assert "SP1 resembles a, but in no direction" in answers_given(fit, falling)[MADE_OF]


def test_a_peaked_contrast_does_not_reverse_the_first_predictors_layers():
    arrays = {"a": smooth(0), "b": smooth(1)}
    fit = scene_of(arrays, lambda v: v.a + v.b).fit(sdr.DR(2))
    first, second = answers_given(fit, RISING, PEAKED)[MADE_OF].split("SP2", 1)
    assert "rises with a" in first and "rises with b" in first
    assert "resembles" in second and not re.search("rises|falls", second)


def test_clumps_and_empty_slivers_are_not_taken_for_a_choice_of_classes():
    soil = np.where(smooth(1) > 0, "peat", "sand").astype(object)
    soil[:5, :5] = "rock"
    layers = sdr.Covariates.from_arrays({"a": smooth(0), "soil": soil}, PLOT)
    even = uniform_points(200)
    even = even[layers.at(even)["soil"] != "rock"]
    on_peat = even[layers.at(even)["soil"] == "peat"]
    extras = np.empty((0, 2)), np.repeat(on_peat[:2], 60, axis=0), np.repeat(on_peat, 2, axis=0)
    fits = (sdr.SpatialScene(np.vstack([even, it]), layers).fit(sdr.SIR()) for it in extras)
    assert [Leanings.of(fit._fit, 125).responds("soil") for fit in fits] == [False, False, True]
