"""A message's advice, typed as it stands, reaches the file that the message was about."""

import inspect
import io
import re
import shlex
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from builders import plot_layers, preferring, smooth, uniform_points, write_raster

import spatialsdr as sdr
from spatialsdr.cli import flags, inputs, main
from spatialsdr.cli.arguments import parser


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xy = preferring(plot_layers(), lambda v: v.a, 100)
    pd.DataFrame(xy, columns=["x", "y"]).to_csv("points.csv", index=False)
    write_raster("a.tif", smooth(0))


def scene(arguments):
    with warnings.catch_warnings(action="ignore", category=sdr.DataWarning):
        return inputs.read_scene(
            parser().parse_args(["fit", *shlex.split(arguments), "--out", "out"])
        )


def refusal(arguments, capsys):
    assert main([*arguments.split(), "--out", "out"]) == 1
    return capsys.readouterr().err


def quadrats(names):
    across, up = np.meshgrid(np.arange(1, 11), np.arange(1, 6))
    return pd.DataFrame(dict(zip(names, (across.ravel(), up.ravel(), across.ravel()), strict=True)))


@pytest.mark.parametrize(
    ("reader", "known"),
    [
        (sdr.read_points, flags.POINTS),
        (sdr.read_covariates, flags.LAYERS),
        (sdr.SpatialScene, flags.SCENE),
    ],
)
def test_every_option_of_the_readers_has_a_flag(reader, known):
    options = inspect.signature(reader).parameters.values()
    assert {option.name for option in options if option.kind == option.KEYWORD_ONLY} <= set(known)


def test_each_table_has_its_own_coordinate_columns(capsys):
    pd.read_csv("points.csv").set_axis(["p", "q"], axis=1).to_csv("odd.csv", index=False)
    pd.DataFrame(uniform_points(70), columns=["r", "s"]).to_csv("group.csv", index=False)
    quadrats(["c", "d", "pH"]).to_csv("soil.csv", index=False)
    arguments = "odd.csv soil.csv --quadrat-size 100 --target-group group.csv"
    for names in ("pq", "cd", "rs"):
        advice = re.findall(r"--[\w-]+=", refusal(f"fit {arguments}", capsys))
        arguments += "".join(f" {flag}{name}" for flag, name in zip(advice, names, strict=True))
    read = scene(arguments)
    assert read.covariates.at([[250, 10]])["pH"].tolist() == [3]
    assert (read.sample().y == 0).sum() == 70


def test_a_windows_layer_can_be_chosen(capsys):
    for name, east in (("plot", 1000), ("half", 500)):
        shapes = gpd.GeoDataFrame(geometry=[shapely.box(0, 0, east, 500)], crs=32617)
        shapes.to_file("site.gpkg", layer=name)
    sdr.SpatialScene("points.csv", "a.tif").fit(sdr.SIR()).save("m.sdr")
    for command in ("fit points.csv", "predict m.sdr"):
        assert "--window-layer=" in refusal(f"{command} a.tif --window site.gpkg", capsys)
    chosen = "a.tif --window site.gpkg --window-layer=half"
    assert scene(f"points.csv {chosen}").window.bounds == (0, 0, 500, 500)
    assert main(f"predict m.sdr {chosen} --out out".split()) == 0
    assert sdr.read_covariates("out/intensity.tif").bounds == (0, 0, 500, 500)


def test_nodata_can_differ_between_layers_and_bias(capsys):
    hole = np.arange(5000).reshape(50, 100) == 0
    write_raster("wet soil.tif", np.where(hole, 7, smooth(1)))
    write_raster("depth.tif", np.where(hole, 7, smooth(2)))
    write_raster("effort.tif", np.where(np.arange(100) < 50, -9999, np.exp(smooth(3))))
    advice = flags.reworded("Use nodata={'wet soil': 7}", flags.LAYERS).removeprefix("Use ")
    layers = scene(f"points.csv 'wet soil.tif' depth.tif {advice}").covariates
    assert layers.at([[5, 495]]).isna().to_numpy().tolist() == [[True, False]]
    arguments = "points.csv a.tif --bias effort.tif"
    advice = re.search(r"--bias-nodata=[^\s,]+", refusal(f"fit {arguments}", capsys))[0]
    assert scene(f"{arguments} {advice}").sample().coordinates[:, 0].min() >= 500


def test_classes_can_be_named():
    write_raster("cover.tif", np.where(smooth(1) > 0, 4, 9).astype("uint8"))
    write_raster("zone.tif", np.where(smooth(2) > 0, 1, 2).astype("uint8"))
    advice = flags.reworded("categorical={'cover': {code: name}}", flags.LAYERS)
    typed = advice.replace("CODE:NAME,...", "4:wet, open,9:dry")
    layers = scene(f"points.csv cover.tif zone.tif {typed} --categorical zone").covariates
    assert layers.class_names == {"cover": {4: "wet, open", 9: "dry"}, "zone": {}}


def test_absences_are_kept_with_the_flag_that_the_note_names(capsys):
    status = ["present"] * 90 + ["absent"] * 10
    pd.read_csv("points.csv").assign(occurrenceStatus=status).to_csv("gbif.csv", index=False)
    assert main(["fit", "gbif.csv", "a.tif", "--quick", "--method", "sir", "--out", "out"]) == 0
    assert "--all-rows keeps" in capsys.readouterr().err
    assert len(Path("out/dropped.csv").read_text().splitlines()) == 11
    assert scene("gbif.csv a.tif --all-rows").n_events == 100


@pytest.mark.parametrize(
    "more", ["--quick --jobs 2", "--quick --given a", "--min-events 5", "--bias-crs 4326"]
)
def test_a_flag_that_would_be_ignored_is_refused(more, capsys):
    with pytest.raises(SystemExit):
        main(f"fit points.csv a.tif --out out {more}".split())
    assert more.split()[-2] in capsys.readouterr().err


def test_a_name_that_the_log_cannot_spell_is_escaped(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr("sys.stdout", stream)
    assert main(["fit", "points.csv", "a.tif", "--quick", "--out", "λόφος"]) == 0
    stream.seek(0)
    assert "\\u03bb" in stream.read()
