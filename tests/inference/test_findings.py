"""The summary's sentences, against scenes whose truth is known and counts made here."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import PLOT, plot_layers, preferring, smooth, uniform_points
from scipy.spatial.distance import pdist

import spatialsdr as sdr
from spatialsdr.report.words import chance, number

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
WHERE = "Where are the events?"


def scene_of(arrays, log_intensity, count=600, **options):
    layers = sdr.Covariates.from_arrays(arrays, PLOT)
    return sdr.SpatialScene(preferring(layers, log_intensity, count), layers, **options)


def test_the_gorillas_evidence_is_grassland_and_primary_forest_is_in_doubt(gorillas):
    summary = gorillas.fit(sdr.SIR()).summary()
    assert "The evidence is fewer events in vegetation=Grassland" in summary
    assert re.search(r"vegetation=Primary, against 30% of the area\. Clumping alone", summary)
    assert re.search(r"Between nearby places, .* it has 0\.\d+ times", summary)


def test_a_fence_is_a_class_and_leads():
    is_fenced = smooth(3, sigma=8) > 1
    scene = scene_of(
        {"a": smooth(0), "fence": 1.0 * is_fenced}, lambda v: 0.4 * v.a + 2.5 * v.fence
    )
    inside = scene.covariates.at(scene.points.get_coordinates())["fence"].mean()
    lead = f"{inside:.0%} of the events lie in fence=1, against {is_fenced.mean():.0%} of the area."
    summary = scene.fit(sdr.SIR()).summary()
    assert f"{WHERE} {lead}" in summary and "fence=0 has" not in summary


@pytest.mark.parametrize(("sign", "words"), [(-1, "more"), (0.35, "fewer")])
def test_a_peak_is_told_from_a_dip_and_gets_no_ratio(sign, words):
    scene = scene_of({"a": smooth(0), "b": smooth(1)}, lambda v: sign * v.a**2)
    summary = scene.fit(sdr.SAVE(1)).summary()
    assert f"The evidence is {words} events at middling a" in summary and "a rise of" not in summary


def test_a_range_is_in_the_layers_units_with_shares_that_can_be_counted():
    height = 1200 + 150 * smooth(0)
    scene = scene_of({"height": height, "b": smooth(1)}, lambda v: -((v.height - 1200) ** 2) / 2e4)
    pattern = (
        r"(\d+)% of the events lie where height is from ([\d,]+) up to ([\d,]+), against (\d+)%"
    )
    found = re.search(pattern, scene.fit(sdr.SIR()).summary())
    events, low, high, area = (int(it.replace(",", "")) for it in found.groups())
    at_events = scene.covariates.at(scene.points.get_coordinates())["height"]
    assert 1050 < low < 1200 < high < 1350
    assert events == round(100 * at_events.between(low, high).mean())
    assert area == round(100 * ((height >= low) & (height < high)).mean())


def test_records_crowded_into_the_cold_are_told_of_temperature():
    heat = 25 - np.exp(1.2 * smooth(0, sigma=6))
    scene = scene_of({"heat": heat, "rain": smooth(1)}, lambda v: 4.0 * (v.heat < 20), 200)
    assert re.search(
        rf"{re.escape(WHERE)} \d+% .* where heat is below", scene.fit(sdr.SIR()).summary()
    )


def test_few_events_and_repeated_visits_are_cautioned():
    def summary(xy):
        return sdr.SpatialScene(xy, plot_layers()).fit(sdr.SIR()).summary()

    assert summary(uniform_points(12)).startswith("Caution: With only 12 events")
    assert "200 events are at only 40 places" in summary(np.repeat(uniform_points(40), 5, axis=0))
    assert "Caution" not in summary(uniform_points(200))


def test_the_clumping_sentence_counts_pairs():
    xy = sdr.simulate.thomas(400, window=PLOT, spread=8)
    text = sdr.diagnose(sdr.SpatialScene(xy, plot_layers()).fit(sdr.SIR())).summary()
    found = re.search(r"([\d,]+) pairs of events lie within ([\d.]+) .* explain ([\d,]+)", text)
    pairs, reach, expected = (float(it.replace(",", "")) for it in found.groups())
    assert pairs == (pdist(xy) <= reach).sum()
    assert expected == pytest.approx(len(xy) ** 2 / 2 * np.pi * reach**2 / 500_000, rel=0.3)


def test_the_story_is_the_same_under_other_seeds_and_follows_the_tables():
    scene = scene_of({name: smooth(i) for i, name in enumerate("abc")}, lambda v: v.a - 0.6 * v.b)
    one, other = (sdr.analyze(scene, n_resamples=10, random_state=seed) for seed in (1, 2))
    for question in ("Does habitat matter?", WHERE, "How many gradients?"):
        assert one.findings[question] == other.findings[question]
    table = one.effects.table.copy()
    table.loc["a", ["ratio", "lower", "upper"]] = 0.5, 0.4, 0.6
    altered = replace(one, effects=replace(one.effects, table=table))
    assert "goes with 0.5 times the events (0.4 to 0.6)" in altered.findings[WHERE]


def test_the_methods_tell_what_was_done_to_the_records():
    rows = pd.DataFrame(preferring(plot_layers(), lambda v: v.a, 150), columns=["x", "y"])
    rows.loc[:2, "x"] = -3, -500, np.nan
    options = {"buffer": 137, "snap": 21, "one_per_cell": True}
    analysis = sdr.analyze(sdr.SpatialScene(rows, plot_layers(), **options), n_resamples=10)
    facts = "within 137 map", "within 21 map", "One record", "1 (outside the window)"
    for fact in (*facts, "1 (missing coordinates)", f"suitable from {analysis.threshold():.2f}"):
        assert fact in analysis.methods


def test_rounding_never_moves_a_figure_onto_the_line():
    assert [number(it) for it in (1.0004, 0.996, 1.04, 12.34, 1234)] == [
        "1",
        "0.996",
        "1.04",
        "12",
        "1,200",
    ]
    assert [chance(it) for it in (0.0504, 0.0312)] == ["p = 0.0504", "p = 0.031"]
