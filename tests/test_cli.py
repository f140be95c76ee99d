import numpy as np
import pandas as pd
import pytest
import rasterio
from builders import plot_layers, preferring, smooth, write_raster

import spatialsdr as sdr
from spatialsdr.cli import main


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xy = preferring(plot_layers(), lambda v: v.a)
    pd.DataFrame(xy, columns=["x", "y"]).to_csv("points.csv", index=False)
    write_raster("a.tif", smooth(0))
    write_raster("=$b_$.tif", smooth(1))
    (tmp_path / "words.csv").write_text("name,size\noak,3\n")
    (tmp_path / "empty.csv").write_text("")
    for suffix in ("tif", "shp", "xlsx", "zip", "csv.gz", "rds", "parquet"):
        (tmp_path / f"junk.{suffix}").write_text("junk")


def assert_same_maps(fitted, predicted):
    for name in ("predictors", "intensity", "suitability"):
        with (
            rasterio.open(f"{fitted}/{name}.tif") as a,
            rasterio.open(f"{predicted}/{name}.tif") as b,
        ):
            assert (a.descriptions, a.transform, a.crs) == (b.descriptions, b.transform, b.crs)
            assert np.nanstd(a.read()) > 0
            np.testing.assert_array_equal(a.read(), b.read())


def test_demo_can_be_repeated_and_its_model_gives_its_maps(tmp_path):
    (tmp_path / "spatialsdr-demo").mkdir()
    assert main(["demo", "--quick"]) == 0
    with rasterio.open("spatialsdr-demo-2/predictors.tif") as raster:
        assert raster.descriptions[0] == "SP1"
    assert "vegetation=Primary" in pd.read_csv("spatialsdr-demo-2/loadings.csv", index_col=0).index
    assert (tmp_path / "spatialsdr-demo-2/predictors.png").read_bytes().startswith(b"\x89PNG")
    layers = str(sdr.datasets.folder("gorillas"))
    assert main(["predict", "spatialsdr-demo-2/model.sdr", layers, "--out", "again"]) == 0
    assert_same_maps("spatialsdr-demo-2", "again")


def test_predict_takes_the_models_layers_from_a_folder(tmp_path, capsys):
    for folder, rise in (("now", 0), ("later", 1)):
        (tmp_path / folder).mkdir()
        write_raster(f"{folder}/a.tif", smooth(0) + rise)
        write_raster(f"{folder}/soil.tif", np.where(smooth(2) > 0, 4, 9).astype("uint8"))
        write_raster(f"{folder}/_finer.tif", smooth(3, (80, 80)), (0, 0, 200, 200))
    window = "--window 0,0,900,500"
    fit = f"fit points.csv now/a.tif now/soil.tif --categorical soil {window} --quick --out out"
    assert main(fit.split()) == 0
    assert main(f"predict out/model.sdr now {window} --out same".split()) == 0
    assert_same_maps("out", "same")
    capsys.readouterr()
    command = f"predict out/model.sdr later {window} --out out".split()
    assert main(command) == 1
    assert "overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0
    [note] = capsys.readouterr().err.splitlines()
    assert "extrapolation.tif maps them" in note
    assert (tmp_path / "out/model.sdr").exists()
    with rasterio.open("out/extrapolation.tif") as raster:
        seen = smooth(0)[:, :90]
        np.testing.assert_array_equal(raster.read(1), seen + 1 > seen.max())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.sdr a.tif", "No such file"),
        ("a.tif a.tif", "a.tif cannot be read as a spatialsdr model"),
        ("model.sdr =$b_$.tif", "No layer is named 'a'"),
        ("model.sdr a.tif --window 2000,0,3000,500", "does not overlap"),
    ],
)
def test_bad_input_to_predict_gives_one_line(arguments, cause, capsys, tmp_path):
    sdr.SpatialScene("points.csv", "a.tif").fit(sdr.SIR()).save("model.sdr")
    assert main(["predict", *arguments.split(), "--out", "out"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("method", "estimator"), [("DR", sdr.DR()), ("kernel", sdr.KernelWPSVM())])
def test_fit_gives_what_python_gives(method, estimator, capsys):
    command = ["fit", "points.csv", "a.tif", "=$b_$.tif", "--window", "0,0,900,500", "--out", "out"]
    assert main([*command, "--method", method, "--quick"]) == 0
    assert "note: Dropped" in capsys.readouterr().err
    with pytest.warns(sdr.DataWarning):
        scene = sdr.SpatialScene("points.csv", ["a.tif", "=$b_$.tif"], window=(0, 0, 900, 500))
    written = pd.read_csv("out/loadings.csv", index_col=0)
    assert written.index.tolist() == ["a", "'=$b_$"]
    assert written[["SP1", "SP2"]].to_numpy() == pytest.approx(
        scene.fit(estimator).loadings.to_numpy()
    )
    assert main(command) == 1
    assert "overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv a.tif", "No such file"),
        ("words.csv a.tif", "--x= and --y="),
        ("empty.csv a.tif", "no coordinate columns"),
        *[
            (f"junk.{s} a.tif", f"junk.{s} cannot be read")
            for s in ("shp", "xlsx", "zip", "csv.gz", "rds", "parquet")
        ],
        ("a.tif points.csv", "a.tif cannot be read as a vector file"),
        ("points.csv junk.tif", "junk.tif cannot be read"),
        ("points.csv points.csv", "not a regular grid"),
        ("points.csv a.tif --window 1,2,3", "Bounds must be"),
        ("points.csv a.tif --window points.csv", "no geometry"),
        ("points.csv a.tif --crs nonsense", "crs must be"),
        ("points.csv a.tif --components 0", "n_components"),
        ("points.csv a.tif --where height>1", "The columns are"),
        ("points.csv a.tif --by sp", "No column is named 'sp'"),
    ],
)
def test_bad_input_gives_one_line(arguments, cause, capsys, tmp_path):
    assert main(["fit", *arguments.split(), "--out", "out"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_bad_usage_gives_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "points.csv", "a.tif", "--out", "out", "--method", "magic"])
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_by_and_where_keep_names_as_text(tmp_path):
    names = ["../../oak", "=1+1", "<script>", "Ash", "ash", "rare"]
    table = pd.read_csv("points.csv").assign(sp=np.repeat(names, [78] * 5 + [10]), alive=1)
    pd.concat([table, table.assign(alive=0)]).to_csv("census.csv", index=False)
    command = "fit census.csv a.tif --by sp --where alive==1 --out out"
    assert main(command.split()) == 0
    groups = pd.read_csv("out/groups.csv", index_col=0)
    assert groups["n_events"].to_dict() == {n.replace("=", "'="): 78 for n in names[:5]} | {
        "rare": 10
    }
    written = {
        path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/predictors/*")
    }
    assert written == set(groups["file"].dropna())
    assert len({name.lower() for name in written}) == 5
    for maps, model in groups[["file", "model"]].dropna(how="all").to_numpy():
        again = sdr.load_model(tmp_path / "out" / model).predictors("a.tif").to_arrays()["SP1"]
        with rasterio.open(tmp_path / "out" / maps) as raster:
            np.testing.assert_allclose(raster.read(1), again, atol=1e-6)
    assert "<script>" not in (tmp_path / "out/report.html").read_text()


def test_a_pattern_too_small_for_the_checks_is_still_mapped(tmp_path, capsys):
    pd.read_csv("points.csv").head(2).to_csv("few.csv", index=False)
    assert main(["fit", "few.csv", "a.tif", "--out", "out"]) == 0
    assert "Not done:" in capsys.readouterr().out
    assert (tmp_path / "out/report.html").stat().st_size > 50_000
    assert main(["fit", "points.csv", "a.tif", "--out", "out", "--quick", "--overwrite"]) == 0
    assert (tmp_path / "out/predictors.tif").exists()
    assert not (tmp_path / "out/report.html").exists()
