import numpy as np
import pandas as pd
import pytest
from builders import PLOT, first_map, plot_layers, smooth, uniform_points
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialsdr as sdr

XY = uniform_points(800)
AT, NOISE = plot_layers().at(XY), np.random.default_rng(1).normal(size=len(XY))
SIZE = np.exp(AT.a - AT.c + 0.5 * NOISE)


def scene_with(marks, layers=None, **columns):
    trees = pd.DataFrame({"x": XY[:, 0], "y": XY[:, 1], "dbh": marks, **columns})
    return sdr.SpatialScene(trees, layers or plot_layers())


@pytest.fixture(scope="module")
def fit():
    return scene_with(SIZE).fit(sdr.PSVM(), mark="dbh")


def test_the_map_is_the_true_gradient(fit):
    assert np.corrcoef(first_map(fit).ravel(), (smooth(0) - smooth(2)).ravel())[0, 1] > 0.99
    assert np.sign(fit.loadings["SP1"].round()).tolist() == [1, 0, -1]
    np.testing.assert_allclose(fit.predictors().at(XY), fit.scores, atol=1e-9)
    assert [ax.get_ylabel() for ax in fit.plot().axes] == ["", "dbh"] * 2
    assert "higher 'dbh' where a is high" in fit.summary()


def test_held_out_scores_are_near_those_of_the_true_gradient():
    truth = AT.a - AT.c
    marks = truth + NOISE
    score = scene_with(marks).fit(sdr.PSVM(), mark="dbh").evaluate()
    assert score["correlation"] == pytest.approx(marks.corr(truth, "spearman"), abs=0.03)
    assert score["explained"] == pytest.approx(1 - NOISE.var() / marks.var(), abs=0.04)


def test_patchy_marks_that_ignore_the_layers_get_no_story():
    patches = sdr.Covariates.from_arrays({"p": smooth(99)}, PLOT).at(XY).p
    fit = scene_with(patches + 0.3 * NOISE, plot_layers("abcdefgh")).fit(sdr.PSVM(), mark="dbh")
    assert fit.evaluate()["correlation"] > 0.15
    assert "It is not shown" in fit.summary()


def test_the_pvalue_notices_a_peaked_response():
    fit = scene_with(0.5 * NOISE - AT.b**2).fit(sdr.PSVM(), mark="dbh")
    assert fit.pvalue < 0.01


def test_missing_marks_are_left_out_with_a_note():
    marks = SIZE.astype("Float64").mask(SIZE.index < 30)
    with pytest.warns(sdr.DataWarning, match="Left out 30 of 800 rows"):
        fit = scene_with(marks).fit(sdr.PSVM(), mark="dbh")
    assert "Left out 30" in fit.notes[0]
    np.testing.assert_array_equal(fit.marks, SIZE[30:])


def test_a_stray_cell_and_a_class_with_one_tree_do_not_write_the_result():
    a, soil = smooth(0), np.zeros((50, 100))
    row, column = int(50 - XY[0, 1] / 10), int(XY[0, 0] / 10)
    a[row, column], soil[row, column], soil[:, :40] = 1e6, 2, 1
    layers = sdr.Covariates.from_arrays(
        {"a": a, "c": smooth(2), "soil": soil}, PLOT, categorical="soil"
    )
    with pytest.warns(sdr.DataWarning) as told:
        fit = scene_with(SIZE, layers).fit(make_pipeline(StandardScaler(), sdr.PSVM()), mark="dbh")
    assert any("'soil=2'" in str(warning.message) for warning in told)
    assert np.corrcoef(first_map(fit).ravel(), (smooth(0) - smooth(2)).ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("estimator", "mark", "rule"),
    [
        (sdr.PSVM(), None, "name its column"),
        (sdr.SIR(), "dbh", "needs PSVM"),
        (sdr.PSVM(), "height", "No column is named 'height'"),
        (sdr.PSVM(), "text", "must be numbers.*'12'"),
        (sdr.PSVM(), "empty", "at least 10 values; got 0"),
        (sdr.PSVM(), "same", "must vary"),
    ],
)
def test_bad_requests_are_refused(estimator, mark, rule):
    with pytest.raises(ValueError, match=rule):
        scene_with(SIZE, text="12", empty=None, same=4).fit(estimator, mark=mark)


@pytest.mark.parametrize(
    "check",
    [sdr.diagnose, sdr.plot.scatter, sdr.MarkFit.threshold],
)
def test_checks_of_patterns_say_that_they_do_not_apply(fit, check):
    with pytest.raises(ValueError, match=r"where the events are|'dbh' has no threshold"):
        check(fit)


def test_a_saved_fit_maps_the_mean_of_the_mark_on_other_layers(tmp_path):
    fit = scene_with(20 + 3 * AT.a + NOISE).fit(sdr.PSVM(1), mark="dbh")
    other = sdr.Covariates.from_arrays({n: smooth(7 + i) / 2 for i, n in enumerate("abc")}, PLOT)
    found = sdr.load_model(fit.save(tmp_path / "dbh.sdr")).expected(other).to_arrays()["dbh"]
    np.testing.assert_allclose(found, 20 + 3 * smooth(7) / 2, atol=0.3)
    intervals = sdr.bootstrap(fit, n_resamples=20)
    assert (intervals.lower["SP1"] > 0).tolist() == [True, False, False]
    assert sdr.importance(fit, n_repeats=1).index[0] == "a"


def test_a_fill_code_in_a_mark_is_refused_or_missing():
    trees = pd.DataFrame({"x": XY[:, 0], "y": XY[:, 1], "dbh": SIZE.mask(AT.b > 1, -99)})
    with pytest.raises(ValueError, match="Column 'dbh' holds -99"):
        sdr.SpatialScene(trees, plot_layers()).fit(sdr.PSVM(), mark="dbh")
    with pytest.warns(sdr.DataWarning, match="Left out"):
        scene = sdr.SpatialScene(sdr.read_points(trees, nodata=-99), plot_layers())
        np.testing.assert_array_equal(scene.fit(sdr.PSVM(), mark="dbh").marks, SIZE[AT.b <= 1])
    kept = sdr.SpatialScene(sdr.read_points(trees, nodata=[]), plot_layers())
    assert kept.fit(sdr.PSVM(), mark="dbh").marks.min() == -99


def test_effects_and_curves_of_a_mark_are_in_its_own_units():
    fit = scene_with(20 + 3 * AT.a + NOISE).fit(sdr.PSVM(1), mark="dbh")
    table = sdr.effects(fit).table
    assert table["overall"]["a"] == pytest.approx(np.polyfit(AT.a, fit.marks, 1)[0], abs=0.02)
    assert table["ratio"].tolist() == pytest.approx([3, 0, 0], abs=0.2)
    curve = sdr.layer_curves(fit, "a").table.query("-1.5 < value < 1.5")
    for kind in ("observed", "partial"):
        np.testing.assert_allclose(curve[kind], 20 + 3 * curve["value"], atol=0.45)
    band = fit.uncertainty().to_arrays()
    assert (
        (band["lower"] < 20 + 3 * smooth(0)) & (20 + 3 * smooth(0) < band["upper"])
    ).mean() > 0.9


def test_a_number_keeps_its_loading_beside_a_class():
    use = np.digitize(smooth(5), [-0.8, 0.1, 0.9]).astype(float)
    layers = sdr.Covariates.from_arrays({"a": smooth(0), "use": use}, PLOT, categorical="use")
    xy = uniform_points(6000)
    at = layers.at(xy)
    is_farm = at["use"].astype(float) == 1
    size = 0.2 * (at["a"] + is_farm / is_farm.std()) + np.random.default_rng(0).normal(size=6000)
    trees = pd.DataFrame(xy, columns=["x", "y"]).assign(size=size)
    fit = sdr.SpatialScene(trees, layers).fit(sdr.PSVM(), mark="size")
    assert fit.correlations["SP1"]["a"] == pytest.approx(0.5**0.5, abs=0.2)


@pytest.mark.parametrize("smoothing", [(1, 25), (12, 0.5)])
def test_marks_and_layers_that_only_run_the_same_way_are_seldom_tied(smoothing):
    def field(seed):
        return smooth(seed, (150, 300), smoothing)[:50, :100]

    def pvalue(seed):
        layers = sdr.Covariates.from_arrays(
            {n: field(9 * seed + i) for i, n in enumerate("abcdz")}, PLOT
        )
        scene = scene_with(layers.at(XY).z + 0.3 * NOISE, layers.select(list("abcd")))
        return sdr.shift_test(scene._survey.of_mark("dbh"), n_shifts=199).pvalue

    assert sum(pvalue(seed) <= 0.05 for seed in range(40)) <= 5


def test_each_species_mark_is_fitted_and_tested():
    taste = np.tile([1.0, -1.0], 400)
    scene = scene_with(10 * taste + taste * AT.a + NOISE, sp=np.where(taste > 0, "oak", "ash"))
    result = sdr.fit_each(scene, "sp", mark="dbh")
    assert result.effects["overall"].unstack()["a"].to_dict() == pytest.approx(
        {"ash": -1, "oak": 1}, abs=0.15
    )
    assert (result.table["qvalue"] < 0.01).all() and (result.table["correlation"] > 0.5).all()
    assert "normal scores" in result.methods
    with pytest.raises(ValueError, match="name its column"):
        sdr.fit_each(scene, "sp", sdr.PSVM())
