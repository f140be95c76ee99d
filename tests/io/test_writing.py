import json
import os
import re
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
from builders import PLOT, plot_layers, preferring, smooth, write_raster

import spatialsdr as sdr
from spatialsdr.cli import main
from spatialsdr.io.staging import staging
from spatialsdr.io.writers import write_bytes, write_csv

faults = pytest.importorskip("faults", reason="needs fork and resource limits")
contents = faults.contents
# More for a wider run.
FAULTS = int(os.environ.get("SPATIALSDR_FAULTS", "2"))
FIT = "fit points.csv layers --method sir --quick --overwrite"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xy = preferring(plot_layers(), lambda v: v.a, 120)
    pd.DataFrame(xy, columns=["x", "y"]).assign(sp=["u", "v"] * 60).to_csv(
        "points.csv", index=False
    )
    for folder in ("layers", "out"):
        Path(folder).mkdir()
    write_raster("layers/a.tif", smooth(0))
    write_raster("layers/b.tif", smooth(1))
    Path("out/notes.txt").write_text("mine")


def run(command):
    return main(command.split())


def fitted(query="sp == 'u'"):
    return sdr.SpatialScene("points.csv", "layers").subset(query).fit(sdr.SIR())


def undated(folder):
    stamp = rb"\d{4}-\d\d-\d\dT[\d:.]+Z"
    return {name: re.sub(stamp, b"", data) for name, data in contents(folder).items()}


def cover(seed):
    kinds = np.where(smooth(seed) > 0, f"wood {seed}", "moor")
    return sdr.Covariates.from_arrays({"rain": smooth(seed, (300, 600)), "cover": kinds}, PLOT)


WRITERS = {
    "geotiff": lambda fit, **how: fit.to_geotiff("out/f.tif", **how),
    "classes": lambda fit, **how: sdr.write_geotiff(cover(fit.scene.n_events), "out/f.tif", **how),
    "geopackage": lambda fit, **how: fit.to_geopackage("out/f.gpkg", **how),
    "model": lambda fit, **how: fit.save("out/f.sdr", **how),
    "csv": lambda fit, **how: write_csv(fit.sample.X, "out/f.csv", **how),
    # As pages and pictures are written.
    "bytes": lambda fit, **how: write_bytes(fit.scores.tobytes(), "out/f.png", **how),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_failed_write_leaves_the_old_file_or_the_new(writer):
    WRITERS[writer](fitted())
    fit = fitted("sp != ''")
    tally = faults.inject(lambda: WRITERS[writer](fit, overwrite=True), "out", FAULTS, read=undated)
    print(writer, dict(tally))
    assert tally["full", "old"]


COMMANDS = ["predict u.sdr layers --overwrite", FIT]
SLOW_COMMANDS = [f"{FIT} --by sp", "demo --method sir --quick --overwrite"]


@pytest.mark.parametrize("command", COMMANDS + SLOW_COMMANDS * (FAULTS > 2))
def test_a_failed_run_leaves_the_old_results_or_the_new(command):
    fitted().save("u.sdr")
    assert run(f"{FIT} --where sp=='v' --out out") == 0
    inputs = contents(".")
    tally = faults.inject(lambda: run(f"{command} --out out"), "out", FAULTS)
    print(command, dict(tally))
    assert tally["full", "old"]
    assert all(Path(name).read_bytes() == inputs[name] for name in inputs if "out/" not in name)
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("done", range(5))
def test_renames_cut_off_by_a_power_failure_are_undone_by_the_next_write(done):
    stage = Path("out/.spatialsdr-partial-cut")
    (stage / "new").mkdir(parents=True)
    steps = [(name, f"{stage.name}/old-{name}") for name in "ab"]
    steps += [(f"{stage.name}/new/{name}", name) for name in "ac"]
    for number, (source, _) in enumerate(steps):
        Path("out", source).write_text(str(number))
    (stage / "renames.json").write_text(json.dumps(steps))
    for source, target in steps[:done]:
        Path("out", source).rename(Path("out", target))
    write_bytes(b"", "out/d")
    assert contents("out", hidden=True) == {"a": b"0", "b": b"1", "d": b"", "notes.txt": b"mine"}


def test_a_rename_that_fails_undoes_the_others():
    Path("out/models").write_text("a file where a folder must go")
    before = contents("out")
    with pytest.raises(OSError, match="moved into place"), staging(Path("out")) as stage:
        for name in ("a", "models/b"):
            write_bytes(b"new", stage.new / name)
        stage.publish([Path("out/notes.txt")])
    assert contents("out", hidden=True) == before


def test_a_stage_in_use_is_no_leftover():
    with staging(Path("out")) as stage:
        (stage.new / "slow").write_text("slow")
        write_bytes(b"", "out/quick")
        stage.publish()
    assert set(contents("out", hidden=True)) == {"notes.txt", "slow", "quick"}


def test_a_kill_at_each_step_is_repaired_by_the_next_write():
    def write(text):
        with staging(Path("out")) as stage:
            for name in ("a", "b"):
                (stage.new / name).write_text(text)
            stage.publish()

    write("old")
    assert faults.inject(lambda: write("new"), "out", 12)["killed", "repaired"] >= 3


def test_another_machines_stage_is_left_until_it_stalls_or_ages(monkeypatch):
    monkeypatch.setattr("spatialsdr.io.staging._SECONDS_BETWEEN_RENAMES", 0)
    busy, aged, cut = (Path(f"out/.spatialsdr-partial-far-{n}-a") for n in (4_000_001, 2, 3))
    for stage in (busy, aged, cut):
        stage.mkdir()
    os.utime(aged, (time.time() - 30 * 86_400,) * 2)
    (cut / "renames.json").write_text(json.dumps([["notes.txt", f"{cut.name}/kept"]]))
    Path("out/notes.txt").rename(cut / "kept")
    write_bytes(b"", "out/d")
    assert {path.name for path in Path("out").iterdir()} == {busy.name, "notes.txt", "d"}


def test_a_stage_that_was_removed_publishes_nothing():
    with pytest.raises(OSError, match="was removed"), staging(Path("out")) as stage:
        stage.discard()
        write_bytes(b"", stage.new / "half")
        stage.publish()
    assert set(contents("out", hidden=True)) == {"notes.txt"}


def test_returned_paths_exist_and_no_process_or_lock_is_needed(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for needed in ("subprocess.Popen", "fcntl.flock"):
        monkeypatch.setattr(needed, None)
    fit = fitted()
    paths = [
        sdr.write_geotiff(cover(0), "~/maps!/a.tif"),
        fit.to_geopackage("~/maps!/a;b.gpkg"),
        fit.save("~/maps!/a.sdr"),
    ]
    assert {*paths, tmp_path / "maps!/a.tif.aux.xml"} == set((tmp_path / "maps!").iterdir())
    assert sdr.read_covariates(paths[0]).categorical == ["cover"]


def test_a_killed_demo_does_not_use_up_a_folder_name(monkeypatch):
    Path("spatialsdr-demo/.spatialsdr-partial-cut").mkdir(parents=True)
    monkeypatch.setattr("spatialsdr.cli.commands._fit", lambda _, run: (run.new / "a").touch())
    assert run("demo") == 0
    assert [path.name for path in Path("spatialsdr-demo").iterdir()] == ["a"]


def test_a_folder_is_never_overwritten():
    with pytest.raises(IsADirectoryError):
        write_bytes(b"", "out", overwrite=True)


def test_a_run_removes_the_last_runs_files_and_no_others():
    Path("out/models").mkdir()
    Path("out/models/mine.sdr").write_text("mine")
    mine = contents("out")
    assert run(f"{FIT} --by sp --out out") == 0
    for side in ("gradients.tif.ovr", "predictors/u.tif.aux.xml"):
        Path("out", side).write_text("stale")
    fitted().save("u.sdr")
    assert run("predict u.sdr layers --overwrite --out out") == 0
    names = "predictors intensity suitability suitable uncertainty extrapolation novelty"
    maps = {f"{name}.tif" for name in names.split()} | {"novelty.tif.aux.xml"}
    assert set(contents("out", hidden=True)) == maps | set(mine)
    assert not Path("out/predictors").exists()
    Path("out/groups.csv").write_text("herd,size\n1,40\n")
    fitted().save("out/model.sdr")
    assert run("predict u.sdr layers --overwrite --out out") == 0
    assert {"groups.csv", "model.sdr"} <= set(contents("out"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("out/dropped.csv layers --out out", "is an input"),
        ("points.csv link.tif --out out", "is an input"),
        ("points.csv mosaic.vrt --out out", "is an input"),
        ("points.csv out/*.tif --out out", "is an input"),
        ("points.csv layers --bias out/intensity.tif --out out", "is an input"),
        ("points.csv layers --out layers/../layers", "read back as layers"),
        ("points.csv out --out other", "holds results"),
        ("points.csv layers --out points.csv/out", "could not be written"),
    ],
)
def test_a_run_that_would_harm_an_input_is_refused_before_the_work(
    arguments, cause, capsys, monkeypatch
):
    Path("out/dropped.csv").write_bytes(Path("points.csv").read_bytes())
    for name in ("predictors", "intensity", "suitability"):
        write_raster(f"out/{name}.tif", np.exp(smooth(2)))
    Path("link.tif").symlink_to("out/intensity.tif")
    rasterio.shutil.copy("out/intensity.tif", "mosaic.vrt", driver="VRT")
    before = contents(".", hidden=True)
    monkeypatch.delattr(sdr.SpatialScene, "fit")
    assert run(f"fit {arguments} --quick --overwrite") == 1
    assert cause in capsys.readouterr().err
    assert contents(".", hidden=True) == before


@pytest.mark.parametrize("crs", [None, "+proj=ob_tran +o_proj=moll +o_lat_p=45 +ellps=WGS84"])
def test_classes_keep_their_names_and_long_codes(crs):
    codes = np.where(smooth(0) > 0, 20_000_001, 20_000_000)
    names = {20_000_000: "forêt <humide>", 20_000_001: "007"}
    layers = sdr.Covariates.from_arrays(
        {"rain": smooth(1), "soil": codes, "zone": np.sign(smooth(2))},
        PLOT,
        crs,
        categorical={"soil": names, "zone": {}},
    )
    again = sdr.read_covariates(sdr.write_geotiff(layers, "f.tif"))
    assert again.class_names == {"rain": None, "soil": names, "zone": {-1: "-1", 1: "1"}}
    assert (again.crs is None) == (crs is None)
    np.testing.assert_array_equal(again.to_arrays()["soil"], codes)
    # GDAL copies only what it understood.
    rasterio.shutil.copy("f.tif", "f.vrt", driver="VRT")
    assert "<F>forêt &lt;humide&gt;</F>" in Path("f.vrt").read_text("utf-8")
    sdr.write_geotiff(layers.select("rain"), "f.tif", overwrite=True)
    assert sdr.read_covariates("f.tif").categorical == []


def test_geopackage_keeps_columns_of_any_type():
    points = sdr.read_points("points.csv").head(60)
    extra = {
        "wait": pd.to_timedelta([None, *range(59)], unit="D"),
        "month": pd.period_range("2001-01", periods=60, freq="M"),
        "size": pd.cut(np.arange(60), 3),
        "crown": points.buffer(1),
        "day": pd.date_range("2001-01-01", periods=60).date,
        "seen": np.array([None, True, False] * 20),
    }
    sdr.SpatialScene(points.assign(**extra), "layers").fit(sdr.SIR()).to_geopackage("f.gpkg")
    written = gpd.read_file("f.gpkg", layer="points")
    assert written[list(extra)].nunique().tolist() == [59, 60, 3, 60, 60, 2]
    assert pd.to_timedelta(written["wait"]).tolist()[1:] == extra["wait"].tolist()[1:]


@pytest.mark.parametrize("start", "=+-@")
def test_no_text_in_a_csv_can_run_as_a_formula(tmp_path, start):
    text = f"{start}SUM(A1)"
    write_csv(pd.DataFrame({text: [text], "number": [-1]}, [text]), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == [
        f",'{text},number",
        f"'{text},'{text},-1",
    ]
