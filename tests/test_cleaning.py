"""Flaws of real layers change no conclusion, and what is real in them is kept."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
import shapely
from builders import PLOT, first_map, plot_layers, preferring, smooth

import spatialsdr as sdr
from spatialsdr._parallel import run_each
from spatialsdr.reduction.links.smooth import Link

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
KINDS = [sdr.IndexModel, sdr.WPSVM, sdr.KernelWPSVM, sdr.SIR, sdr.SAVE, sdr.DR, sdr.NNIR, sdr.TSE]
ARRAYS = {"a": smooth(0), "b": smooth(1), "c": smooth(2)}
POINTS = preferring(plot_layers(), lambda v: -((v.a - 0.8) ** 2) / 2)


def layers(arrays, **options):
    return sdr.Covariates.from_arrays(arrays, PLOT, **options)


def scene_of(arrays, points=POINTS, **options):
    return sdr.SpatialScene(points, layers(arrays), **options)


def likeness(first, second):
    return abs(np.corrcoef(first.ravel(), second.ravel())[0, 1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spoiler", ["rare class", "rounded duplicate", "stray cell"])
def test_a_spoiler_leaves_the_map_as_it_was(kind, spoiler):
    # With this seed the stray cell is one of temperature, and holds an event.
    clean, spoiled = (
        sdr.simulate.realistic("peaked", spoiler=name, random_state=45).scene
        for name in (None, spoiler)
    )
    assert likeness(first_map(clean.fit(kind(1))), first_map(spoiled.fit(kind(1)))) > 0.95


def test_ordinary_layers_reach_the_estimator_untouched(bei):
    sample = bei.sample()
    pd.testing.assert_frame_equal(sample.X, bei.covariates.at(sample.coordinates), check_exact=True)
    assert bei.notes == []


def test_a_stray_cell_is_named_and_does_not_hide_extrapolation():
    typed = 20 + ARRAYS["a"]
    typed[10, 30] = -2000
    with pytest.warns(sdr.DataWarning, match=r"'a' reaches -2000 at \(305, 395\)"):
        fit = scene_of(ARRAYS | {"a": typed}).fit(sdr.DR(1))
    assert np.abs(first_map(fit)).max() < 5
    colder = layers(ARRAYS | {"a": ARRAYS["a"]})
    assert (fit.extrapolation(colder).to_arrays()["extrapolation"] == 1).all()


def test_a_long_tail_is_held_but_not_taken_for_a_mistake():
    frost = np.exp(2 * ARRAYS["b"])
    held = first_map(scene_of({"frost": frost}).fit(sdr.SIR())).ravel()[frost.argsort(axis=None)]
    steps = np.diff(held) * np.sign(held[-1] - held[0])
    assert (steps >= 0).all() and not steps[-5:].any() and steps[:-100].all()


@pytest.mark.parametrize("as_class", [True, False])
def test_a_small_patch_that_holds_many_events_is_habitat(as_class):
    bog = np.zeros((50, 100))
    bog[:5, :6] = 1
    points = np.vstack(
        [POINTS[:200], np.random.default_rng(0).uniform([0, 450], [60, 500], (150, 2))]
    )
    scene = scene_of(ARRAYS | {"bog": np.where(bog, "bog", "dry") if as_class else bog}, points)
    assert likeness(first_map(scene.fit(sdr.DR(1))), bog) > 0.95


def test_a_pooled_class_counts_in_the_intensity_by_its_evidence():
    cover = np.where(ARRAYS["b"] > 0, "wood", "grass").astype(object)
    cover[0, :15], cover[49, 99] = "lake", "pit"
    points = np.random.default_rng(0).uniform(PLOT[:2], PLOT[2:], (20_000, 2))
    points = np.vstack([points[(points[:, 0] > 150) | (points[:, 1] < 490)], [995, 5]])
    scene = scene_of({"cover": cover, "c": ARRAYS["c"]}, points)
    fit = scene.fit(sdr.SAVE(1))
    assert "'cover=lake', 'cover=pit'" in scene.notes[0] and fit.loadings["SP1"]["cover=lake"] == 0
    relative = fit.intensity().to_arrays()["intensity"] * 500_000 / len(points)
    assert relative.mean() == pytest.approx(1)
    assert relative[0, :15].max() < 0.15 and 0.5 < relative[49, 99] < 2


def test_the_basis_gives_the_maps_from_the_layers_as_they_are():
    cover = np.where(ARRAYS["c"] > 0, "wood", "grass").astype(object)
    cover[0, :5] = "pit"
    metres = (300 + 20 * ARRAYS["a"]).round()
    arrays = {"m": metres, "ft": (metres / 0.3048).round(), "b": ARRAYS["b"], "cover": cover}
    fit = scene_of(arrays).fit(sdr.DR())
    assert any(note.startswith("'m', 'ft' nearly") for note in fit.scene.notes)
    assert fit.loadings.abs().max(axis=None) < 2
    table = pd.get_dummies(pd.DataFrame({k: v.ravel() for k, v in arrays.items()}), prefix_sep="=")
    by_hand = table[fit.basis.index].astype(float) @ fit.basis["SP1"]
    assert np.ptp(by_hand - first_map(fit).ravel()) < 1e-9


def test_a_slight_difference_that_drives_the_events_is_kept():
    ground = 500 + 200 * ARRAYS["b"]
    arrays = {"ground": ground, "surface": ground + 20 + 4 * ARRAYS["a"], "c": ARRAYS["c"]}
    assert likeness(first_map(scene_of(arrays).fit(sdr.DR(1))), ARRAYS["a"]) > 0.9


@pytest.mark.parametrize(
    "kind", [sdr.KernelWPSVM(kernel="gaussian"), sdr.WPSVM(), sdr.IndexModel()]
)
def test_layers_are_held_to_their_range_unless_asked(kind):
    model = scene_of(ARRAYS).fit(kind).model
    table = pd.DataFrame({"a": 0.5, "b": ARRAYS["b"].min() - np.array([0, 3, 30]), "c": 0.0})
    held, free = model.predict(table), model.unclamped().predict(table)
    assert held["intensity"][1] == pytest.approx(held["intensity"][2])
    assert held["suitability"][1] < model.threshold() < held["suitability"][0]
    pd.testing.assert_series_equal(held.iloc[0], free.iloc[0])
    if model.is_linear:
        np.testing.assert_allclose(held["SP1"].diff()[1], -3 * model.basis["SP1"]["b"], atol=1e-9)
    else:
        assert np.ptp(held["SP1"]) < 1e-9 and np.ptp(free["SP1"]) > 0.1


def test_cells_without_effort_are_beyond_the_range():
    effort = layers({"effort": 1.0 * (ARRAYS["b"] < 1)})
    fit = scene_of(ARRAYS, bias=effort).fit(sdr.KernelWPSVM())
    beyond = fit.extrapolation(layers(ARRAYS)).to_arrays()["extrapolation"]
    assert beyond[ARRAYS["b"] > 1.001].all() and not beyond[ARRAYS["b"] < 1].any()
    np.testing.assert_allclose(fit.predictors(layers(ARRAYS)).to_arrays()["SP1"], first_map(fit))


def test_the_link_does_not_rise_beyond_the_events():
    # Events at both ends of what they span would bend a free link up towards a far, empty island.
    generator = np.random.default_rng(0)
    events = generator.choice([-2, 2], 300) + 0.3 * generator.normal(size=300)
    z = np.r_[events, generator.normal(size=3000), 9, 9.1][:, None]
    link = Link.fit(z, np.arange(len(z)) < 300)
    # The outline is rounded outwards by a quarter of a deviation.
    edge = link(np.linspace(events.max(), events.max() + 0.25, 50)[:, None]).max()
    assert link(np.linspace(3, 9, 30)[:, None]).max() <= edge + 1e-3


def test_regional_records_are_pointed_out_and_buffer_gives_them_a_window():
    world = sdr.Covariates.from_arrays(ARRAYS, (-180, -90, 180, 90))
    points = np.random.default_rng(0).uniform([10, 55], [30, 65], (100, 2))
    scene = sdr.SpatialScene(points, world)
    assert scene.crs.to_epsg() == 4326 and "buffer=" in scene.caution
    near = sdr.SpatialScene(points[:1], world, buffer=500_000)
    outline = shapely.get_coordinates(near.window)
    metres = scene.crs.get_geod().inv(*np.broadcast_arrays(*points[0], *outline.T))[2]
    np.testing.assert_allclose(metres, 500_000, rtol=0.04)
    assert near.caution is None and scene_of(ARRAYS).caution is None


def test_a_window_that_misses_every_centre_still_has_a_map():
    points = np.random.default_rng(0).uniform([0, 96], [1000, 104], (200, 2))
    fit = scene_of(ARRAYS, points, window=(0, 96, 1000, 104)).fit(sdr.SIR())
    assert np.isfinite(first_map(fit)).any()


def test_a_weak_second_predictor_does_not_set_groups_apart():
    drivers = {"p": lambda v: v.b, "q": lambda v: -0.7 * v.b, "r": lambda v: v.c}
    tables = [
        pd.DataFrame(preferring(plot_layers(), f, 500, seed), columns=["x", "y"]).assign(sp=sp)
        for seed, (sp, f) in enumerate(drivers.items())
    ]
    scene = sdr.SpatialScene(pd.concat(tables), plot_layers("abcdef"))
    distances = sdr.fit_each(scene, "sp", sdr.WPSVM(3)).distances
    assert distances["p"]["q"] < 0.3 and distances["p"]["r"] > 0.9


def test_analyze_keeps_its_method_without_a_clear_lead():
    scenes = [scene_of(ARRAYS, preferring(plot_layers(), lambda v: v.a, 150, s)) for s in range(3)]
    analyses = [sdr.analyze(scene, n_components=1, n_resamples=10) for scene in scenes]
    assert any(a.comparison["auc"].drop("KernelWPSVM").idxmax() != "IndexModel" for a in analyses)
    assert {analysis.method for analysis in analyses} == {"IndexModel"}


@pytest.mark.parametrize("is_terminal", [True, False])
def test_one_progress_bar_and_only_on_a_terminal(monkeypatch, is_terminal):
    bars, stream = [], io.StringIO()
    monkeypatch.setattr(stream, "isatty", lambda: is_terminal)
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(
        "spatialsdr._parallel.tqdm", lambda r, name, *_, **__: bars.append(name) or r
    )
    run_each(lambda n: run_each(abs, [n], n_jobs=1, label="inner"), [1], n_jobs=1, label="outer")
    assert bars == ["outer"] * is_terminal
