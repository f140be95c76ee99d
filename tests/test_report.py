import re
import shutil
from dataclasses import replace
from html import unescape
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from builders import PLOT, first_map, plot_layers, preferring, smooth, uniform_points
from matplotlib.figure import Figure
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

import spatialsdr as sdr

SCRIPT, DOLLARS = "<script>alert(1)</script>", "$x_$"


@pytest.fixture(scope="module")
def scene():
    arrays = {
        SCRIPT: smooth(0),
        DOLLARS: smooth(1),
        "cover": np.where(smooth(2) > 0, "$a_$", "<b>"),
    }
    rows = pd.DataFrame(preferring(plot_layers(), lambda v: 1.2 * v.a, 450), columns=["x", "y"])
    rows["sp"] = [SCRIPT, DOLLARS, "{{ 7 * 191 }}`${x}`"] * 150
    return sdr.SpatialScene(rows, sdr.Covariates.from_arrays(arrays, PLOT))


@pytest.fixture(scope="module")
def analysis(scene):
    return sdr.analyze(scene, n_resamples=10)


@pytest.fixture(scope="module")
def community(scene):
    return sdr.fit_each(scene, "sp", sdr.SIR())


def test_analyze_finds_the_planted_gradient(analysis):
    assert (analysis.dimension.n_components, analysis.fit.names, analysis.notes) == (1, ["SP1"], [])
    summary = analysis.summary()
    assert "Does habitat matter? Yes (" in summary
    assert f"SP1 goes with high {SCRIPT}" in summary
    assert f"AUC {analysis.comparison['auc']['KernelWPSVM']:.2f}" in summary


def test_the_summary_of_random_events_claims_nothing():
    summary = sdr.SpatialScene(uniform_points(300), plot_layers()).fit(sdr.WPSVM()).summary()
    assert "It is not shown (" in summary
    assert "None is established" in summary


def test_analyze_takes_a_kernel_estimator(scene, tmp_path):
    result = sdr.analyze(scene, sdr.KernelWPSVM(1), n_resamples=10)
    assert (result.intervals, result.importance.index[0]) == (None, SCRIPT)
    assert "<h2>Importance</h2>" in result.to_html(tmp_path / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_report_opens_without_errors_or_requests(analysis, tmp_path):
    address = analysis.to_html(tmp_path / "report.html", title=SCRIPT).as_uri()
    faults, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        first = page.inner_text("body")
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        text = page.inner_text("body")
        assert page.locator("script").count() == 0
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert faults == []
    assert len(first.split()) < 550 and "Guan" not in first
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert len(widths) >= 6 and min(widths) > 0
    assert text.startswith(SCRIPT) and DOLLARS in text
    assert re.search(r"seed\s+0", text) and re.search(rf"spatialsdr\s+{sdr.__version__}", text)


def test_displays_keep_names_as_text(scene, analysis, community):
    shown = [
        scene,
        scene.covariates,
        scene.sample(),
        analysis,
        analysis.fit,
        analysis.test,
        analysis.intervals,
    ]
    for result in [*shown, analysis.summary(), community, sdr.screen_layers(scene, n_shifts=19)]:
        html = result._repr_html_()
        assert "&lt;script&gt;" in html and "<script>" not in html
    for result in (analysis.dimension, analysis.curves):
        assert "<table" in result._repr_html_()


def test_every_panel_draws_on_the_given_axes_with_names_as_text(scene, analysis, community):
    panels = {
        sdr.plot.layer: ((scene, "cover"), "$a_$"),
        sdr.plot.sample: ((scene, scene.sample(thin=True)), "thinned out"),
        sdr.plot.chessboard: ((scene,), "fold 1"),
        sdr.plot.predictor: ((analysis.fit,), "200 map units"),
        sdr.plot.scatter: ((scene.fit(sdr.DR()),), "SP2"),
        sdr.plot.loadings: ((analysis.intervals,), DOLLARS),
        sdr.plot.importance: ((sdr.importance(analysis.fit, n_repeats=1),), DOLLARS),
        sdr.plot.response: ((analysis.curves,), "SP1"),
        sdr.plot.dimension: ((analysis.dimension,), "Chosen: 1"),
        sdr.plot.community: ((community,), DOLLARS),
        sdr.plot.scores: ((sdr.screen_layers(scene, n_shifts=19),), DOLLARS),
    }
    for draw, (arguments, label) in panels.items():
        figure = Figure()
        ax = figure.add_subplot()
        assert draw(*arguments, ax=ax) is ax
        # Mathematics as malformed as these names would fail here.
        figure.savefig(BytesIO())
        assert label in {text.get_text().replace(r"\$", "$") for text in figure.findobj(Text)}


def test_a_map_shows_the_predictor_north_up_under_the_events(scene, analysis):
    ax = sdr.plot.predictor(analysis.fit)
    np.testing.assert_allclose(
        ax.images[0].get_array(), analysis.fit.predictors().to_arrays()["SP1"]
    )
    assert (ax.images[0].origin, ax.images[0].get_extent()) == ("upper", [0, 1000, 0, 500])
    np.testing.assert_equal(ax.collections[-1].get_offsets().data, scene._survey.events.xy)


def test_explore_without_a_crs_keeps_names_as_text(analysis):
    html = analysis.fit.explore().get_root().render()
    assert "L.CRS.Simple" in html and "tile.openstreetmap" not in html
    assert "alert(1)</script>" not in html
    assert "7 * 191" in html


def test_explore_puts_the_gorillas_in_cameroon(gorillas):
    (south, west), (north, east) = gorillas.fit(sdr.SIR()).explore().get_bounds()
    expected = gorillas.points.to_crs(4326).total_bounds
    assert 9.7 < west < expected[0] < expected[2] < east < 9.8
    assert 6.09 < south < expected[1] < expected[3] < north < 6.15


def test_both_pages_open_with_the_caution_and_list_every_note(tmp_path):
    layers = sdr.Covariates.from_arrays({"a": smooth(0), "b": smooth(1)}, PLOT, "EPSG:32632")
    rows = pd.DataFrame(uniform_points(120, bounds=(0, 0, 90, 60)), columns=["x", "y"])
    rows.loc[0, "x"], rows["sp"] = -5, ["oak", "ash"] * 60
    with pytest.warns(sdr.DataWarning):
        scene = sdr.SpatialScene(rows, layers)
        analysis = sdr.analyze(scene, sdr.SIR(), n_resamples=10)
        community = sdr.fit_each(scene, "sp", sdr.SIR())
    report = analysis.to_html(tmp_path / "report.html").read_text("utf-8")
    pages = report, community.to_html(tmp_path / "trees.html").read_text("utf-8")
    assert len(scene.notes) >= 2
    for text in [analysis.summary(), *map(unescape, pages)]:
        assert text.index(scene.caution) < text.index("Does habitat matter?")
        assert all(text.count(note) == 1 for note in scene.notes)


def test_a_report_that_doubts_habitat_shows_no_intervals(analysis, tmp_path):
    doubted = replace(analysis, test=replace(analysis.test, pvalue=0.3))
    for result, has_intervals in ((analysis, True), (doubted, False)):
        page = result.to_html(tmp_path / "report.html", overwrite=True).read_text("utf-8")
        assert (
            ("resampled blocks, and only" in page) == ("<th>loading</th>" in page) == has_intervals
        )
        assert ("not shown" in page) != has_intervals


def test_the_methods_paragraph_has_the_settings_that_were_used(scene, tmp_path):
    result = sdr.analyze(scene, sdr.DR(1), n_resamples=11, cell_size=125, random_state=7)
    text = result.methods
    for fact in ("450 locations", "seed 7", "directional regression", "side 125", "from 11"):
        assert fact in text
    assert "Datta" not in text and "Guan, Y. and Wang, H. (2010)" in text
    page = unescape(result.to_html(tmp_path / "report.html").read_text("utf-8"))
    assert all(paragraph in page for paragraph in text.split("\n\n"))
    assert "auc_sd" not in page and "AUC, spread over folds" in page


def test_the_gradients_correlations_are_those_of_their_maps(scene, community):
    layer = scene.covariates.select(SCRIPT).to_arrays()[SCRIPT].ravel()
    for name, gradient in community.gradients.to_arrays().items():
        expected = np.corrcoef(layer, gradient.ravel())[0, 1]
        assert community.correlations.loc[SCRIPT, name] == pytest.approx(expected, abs=0.02)


def test_checks_take_a_fit_or_an_analysis_in_place_of_its_scene(scene, analysis):
    for source in (analysis, analysis.fit):
        assert sdr.effects(source).table.equals(analysis.effects.table)
    for check in (sdr.bootstrap, sdr.diagnose, sdr.importance, sdr.layer_curves):
        with pytest.raises(TypeError, match=r"needs a fit.*; got SpatialScene"):
            check(scene)
    with pytest.raises(TypeError, match=r"needs a SpatialScene.*; got Model"):
        sdr.shift_test(analysis.model)


def test_all_that_an_analysis_predicts_comes_from_the_fit_that_maps(scene, analysis, tmp_path):
    own, model = analysis.map_fit, sdr.load_model(analysis.save(tmp_path / "model.sdr"))
    assert own is not analysis.fit and "IndexModel gives SP1; KernelWPSVM maps" in repr(model)
    for found in (analysis.suitability(), model.suitability(scene.covariates)):
        np.testing.assert_allclose(
            *(it.to_arrays()["suitability"] for it in (found, own.suitability()))
        )
    assert analysis.threshold(0.2) == model.threshold(0.2) == own.threshold(0.2)
    assert analysis.importance.equals(sdr.importance(own, n_repeats=2))
    assert analysis.layer_curves.table.equals(
        sdr.layer_curves(own, analysis.importance.index).table
    )
    assert model.loadings.equals(analysis.fit.loadings)
    along, mapped = (
        first_map(analysis.fit).ravel(),
        np.log(own.intensity().to_arrays()["intensity"]),
    )
    curve = np.polynomial.Polynomial.fit(along, mapped.ravel(), 5)(along)
    assert analysis.share == pytest.approx(np.corrcoef(curve, mapped.ravel())[0, 1] ** 2, abs=0.02)
