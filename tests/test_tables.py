"""A scene from tables of the layers' values."""

import numpy as np
import pandas as pd
import pytest
from builders import plot_layers, preferring, uniform_points

import spatialsdr as sdr
from spatialsdr.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")


def with_values(xy):
    return pd.DataFrame(xy, columns=["x", "y"]).join(plot_layers().at(xy))


EVENTS = with_values(preferring(plot_layers(), lambda v: v.a, 240))
BACKGROUND = with_values(uniform_points(1500, 3))


def loadings(events=EVENTS, background=BACKGROUND, **options):
    return sdr.SpatialScene.from_tables(events, background, **options).fit(sdr.SIR()).loadings


@pytest.mark.parametrize(
    ("name", "of_events", "of_background"),
    [
        ("taxon", ["Ara", "Amazona"] * 120, "pseudo-absence"),
        ("pa", 1, 0),
        ("presence", True, False),
        ("weight", 1.0, 0.16),
        ("year", np.arange(240) % 20 + 2001, 0),
        ("Unnamed: 0", range(240), range(1500)),
        ("n", range(1, 241), range(1, 1501)),
        ("number", range(1500, 1740), range(1500)),
        ("gbifID", 7919 * np.arange(240), 104729 * np.arange(1500)),
        ("code", [f"r{n}" for n in range(240)], [f"r{n}" for n in range(1500)]),
        ("group", "birds", np.nan),
    ],
)
def test_what_only_tells_the_tables_apart_is_no_layer(name, of_events, of_background):
    with pytest.warns(sdr.DataWarning, match=f"no layers: '{name}'"):
        found = loadings(
            EVENTS.assign(**{name: of_events}), BACKGROUND.assign(**{name: of_background})
        )
    pd.testing.assert_frame_equal(found, loadings())


def test_whole_metres_and_a_flag_that_every_event_has_are_layers():
    def more(table):
        return table.assign(metres=(1e5 + 1e4 * table.b).round(), wooded=1 * (table.a > -0.5))

    found = loadings(more(EVENTS.query("a > -0.5")), more(BACKGROUND))
    assert found.index.tolist() == ["a", "b", "c", "metres", "wooded"]
    assert loadings(layers=["c", "a"]).index.tolist() == ["c", "a"]


@pytest.mark.parametrize("fill", [-9999, -32768])
def test_a_fill_value_is_refused_or_missing_and_never_a_value(fill):
    holed = BACKGROUND.assign(b=BACKGROUND.b.mask(BACKGROUND.index < 100, fill))
    with pytest.raises(ValueError, match=f"'b' holds {fill}.*nodata="):
        loadings(background=holed)
    expected = loadings(background=BACKGROUND[100:])
    pd.testing.assert_frame_equal(loadings(background=holed, nodata=fill), expected)
    model = sdr.fit_tables(EVENTS, BACKGROUND, sdr.SIR())
    with pytest.raises(ValueError, match=f"holds {fill}"):
        model.predict(holed)
    assert model.predict(holed, nodata=fill)["SP1"].isna().sum() == 100


def test_checks_of_tables_agree_with_those_of_the_maps():
    tables = sdr.SpatialScene.from_tables(EVENTS.assign(sp=["p", "q"] * 120), BACKGROUND)
    maps, new = sdr.SpatialScene(EVENTS, plot_layers()), with_values(uniform_points(99))
    fits = [scene.fit(sdr.WPSVM(1)) for scene in (tables, maps)]
    one, other = (sdr.evaluate(fit, {"": sdr.WPSVM(1)})["auc"].iloc[0] for fit in fits)
    assert one == pytest.approx(other, abs=0.02)
    one, other = (fit.score(EVENTS, new) for fit in fits)
    assert one["auc"] == pytest.approx(other["auc"], abs=0.02)
    assert sdr.importance(fits[0]).index[0] == "a" and sdr.bootstrap(fits[0]).lower["SP1"]["a"] > 0
    one, other = (sdr.layer_curves(fit, "a").table["partial"][30] for fit in fits)
    assert one == pytest.approx(other, rel=0.2)
    assert (sdr.fit_each(tables, "sp", sdr.SIR()).table["auc"] > 0.65).all()


def test_what_needs_maps_or_places_says_so():
    scene = sdr.SpatialScene.from_tables(EVENTS, BACKGROUND.drop(columns=["x", "y"]))
    for check in (sdr.shift_test, sdr.effects, sdr.diagnose, sdr.SceneFit.suitability):
        with pytest.raises(ValueError, match="needs maps"):
            check(scene.fit(sdr.SIR()))
    with pytest.raises(ValueError, match="needs x and y"):
        sdr.evaluate(scene, {"": sdr.SIR()})
    assert "needs x and y" in " ".join(sdr.analyze(scene, n_resamples=10).notes)


def test_the_command_fits_and_predicts_samples_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EVENTS.assign(species="Ara").to_csv("ara.csv", index=False)
    BACKGROUND.assign(species="background").to_csv("background.csv", index=False)
    assert main(["fit", "ara.csv", "background.csv", "--method", "sir", "--out", "fit"]) == 0
    assert main(["predict", "fit/model.sdr", "background.csv", "--out", "new"]) == 0
    expected = sdr.fit_tables(EVENTS, BACKGROUND, sdr.SIR()).predict(BACKGROUND)
    np.testing.assert_allclose(pd.read_csv("new/predictions.csv")[expected.columns], expected, 1e-6)
    assert (tmp_path / "fit/report.html").is_file()
