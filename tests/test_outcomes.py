"""Outcomes at known places, against logistic regressions and counts made here."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from builders import plot_layers, smooth, uniform_points, write_raster
from scipy.special import expit

import spatialsdr as sdr
from spatialsdr.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
XY, GENERATOR = uniform_points(4000), np.random.default_rng(0)
SITES = pd.DataFrame(XY, columns=["x", "y"]).join(plot_layers().at(XY))
SITES["died"] = GENERATOR.random(4000) < expit(-1.5 + 0.8 * SITES.a)
TREES = SITES[["x", "y", "died"]]


def scene_of(trees, **options):
    return sdr.SpatialScene(trees, plot_layers(), outcome="died", **options)


@pytest.mark.parametrize(
    "estimator", [sdr.KernelWPSVM(), sdr.IndexModel(1), sdr.WPSVM(1), sdr.SIR()]
)
def test_the_map_is_the_true_chance_and_adds_up(estimator, tmp_path):
    fit = scene_of(TREES).fit(estimator)
    model = sdr.load_model(fit.save(tmp_path / "died.sdr"))
    found = model.probability(plot_layers()).to_arrays()["probability"]
    assert np.abs(found - expit(-1.5 + 0.8 * smooth(0))).mean() < 0.025
    assert model.predict(SITES)["probability"].sum() == pytest.approx(TREES.died.sum())
    with pytest.raises(ValueError, match="'died' has no intensity; it maps probability"):
        fit.intensity()


def test_odds_ratios_equal_those_of_a_logistic_regression():
    table = sdr.effects(scene_of(TREES)).table
    numbers = SITES.assign(died=1 * SITES.died)
    alone, joint = (smf.logit(f"died ~ {terms}", numbers).fit(disp=0) for terms in ("a", "a+b+c"))
    assert np.log(table["overall"]["a"]) == pytest.approx(alone.params["a"], abs=0.01)
    np.testing.assert_allclose(np.log(table["ratio"]), joint.params[1:], atol=0.03)


def test_deaths_that_follow_species_and_size_alone_show_no_habitat():
    generator = np.random.default_rng(1)
    is_ash, size = (
        generator.random(4000) < expit(2 * SITES.a),
        SITES.b + generator.normal(size=4000),
    )
    died = generator.random(4000) < expit(-2 + 2 * is_ash - 0.7 * size)
    scene = scene_of(
        TREES.assign(died=died, Species=np.where(is_ash, "ash", "oak"), dbh=np.exp(size))
    )
    assert (sdr.shift_test(scene, given=None).table["pvalue"][["a", "b"]] < 0.01).all()
    assert sdr.shift_test(scene).table["pvalue"]["a"] > 0.05
    test, table = sdr.shift_test(scene, given="dbh"), sdr.effects(scene, given="dbh").table
    assert test.given == ["dbh", "Species"] and test.pvalue > 0.05
    np.testing.assert_allclose(table[["overall", "ratio"]], 1, atol=0.15)


def test_every_row_is_accounted_for_and_a_subset_keeps_its_own_absences():
    words = (
        TREES.died.map({True: " Yes", False: "no"})
        .mask(TREES.index < 7)
        .mask(TREES.index == 9, "?")
    )
    with pytest.warns(sdr.DataWarning, match=r"Left out 8 of 4,000 rows .* Some hold '\?'"):
        scene = scene_of(TREES.assign(died=words, count=0, occurrenceStatus="absent"))
    assert (len(scene.points), len(scene.dropped)) == (3992, 8)
    west = scene.subset("x < 300")
    kept = TREES.loc[west.points.index]
    assert (west.n_events, len(west.sample())) == (kept.died.sum(), len(kept))


@pytest.mark.parametrize(
    ("trees", "options", "rule"),
    [
        (TREES.assign(died=np.arange(4000) % 6), {}, "An outcome is 1 or True"),
        (TREES.assign(died=True), {}, "true in 4,000 and false in 0"),
        (TREES, {"target_group": XY}, "target_group= has no use"),
        (TREES, {"one_per_cell": True}, "one_per_cell= has no use"),
    ],
)
def test_bad_outcomes_are_refused(trees, options, rule):
    with pytest.raises(ValueError, match=rule):
        scene_of(trees, **options)


def test_a_pattern_of_points_cannot_be_given_their_columns():
    with pytest.raises(ValueError, match="empty places have no 'died'"):
        sdr.shift_test(sdr.SpatialScene(TREES, plot_layers()), given="died")


def test_a_table_of_sites_is_scored_with_the_true_skill_statistic():
    fit = sdr.SpatialScene.from_tables(SITES[:2000], outcome="died").fit(sdr.IndexModel(1))
    new, scores = SITES[2000:], fit.score(SITES[2000:], omission="tss")
    chances = fit.predict(new)["probability"]

    def skill(cut):
        return (chances[new.died] >= cut).mean() - (chances[~new.died] >= cut).mean()

    assert list(fit.loadings.index) == ["a", "b", "c"]
    assert scores["tss"] == pytest.approx(skill(scores["threshold"]))
    assert scores["tss"] > max(map(skill, np.linspace(0, 1, 101))) - 0.03
    assert scores["brier"] == pytest.approx(((chances - new.died) ** 2).mean())


def test_records_with_absences_can_choose_their_best_threshold():
    fit = sdr.SpatialScene(XY[:2000][TREES.died[:2000]], plot_layers()).fit(sdr.SIR())
    found, absent = (XY[2000:][TREES.died[2000:] == kind] for kind in (True, False))
    others = [fit.score(found, absent, omission=share)["tss"] for share in (0.1, 0.3, 0.5)]
    assert fit.score(found, absent, omission="tss")["tss"] >= max(others)
    with pytest.raises(ValueError, match="where there are absences"):
        fit.threshold("tss")


def test_the_command_reports_an_outcome_in_its_own_words(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TREES.assign(sp=["ash", "oak"] * 2000)[:1500].to_csv("trees.csv", index=False)
    write_raster("a.tif", smooth(0))
    assert main(["fit", "trees.csv", "a.tif", "--outcome", "died", "--out", "one"]) == 0
    text = capsys.readouterr().out
    assert "given sp). The evidence is higher odds of 'died' where a is high" in text
    page = (tmp_path / "one/report.html").read_text("utf-8")
    assert "odds ratios" in page and "uitability" not in page and "per area" not in page
    assert (tmp_path / "one/probability.tif").exists()
    assert (
        main(["fit", "trees.csv", "a.tif", "--outcome", "died", "--by", "sp", "--out", "each"]) == 0
    )
    assert 0.15 < sdr.read_covariates("each/maps/ash.tif").to_arrays()["ash"].mean() < 0.27
    assert pd.read_csv("each/effects.csv")["overall"].between(1.6, 3).all()
    SITES[:600].to_csv("sites.csv", index=False)
    assert (
        main(["fit", "sites.csv", "sites.csv", "--outcome", "died", "--quick", "--out", "sites"])
        == 0
    )
    assert len(pd.read_csv("sites/predictions.csv")["probability"]) == 600
