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


def test_demo_can_be_repeated(tmp_path):
    (tmp_path / "spatialsdr-demo").mkdir()
    assert main(["demo"]) == 0
    with rasterio.open("spatialsdr-demo-2/predictors.tif") as raster:
        assert raster.descriptions[0] == "SP1"
    assert "vegetation=Primary" in pd.read_csv("spatialsdr-demo-2/loadings.csv", index_col=0).index
    assert (tmp_path / "spatialsdr-demo-2/predictors.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("method", "estimator"), [("DR", sdr.DR()), ("kernel", sdr.KernelWPSVM())])
def test_fit_gives_what_python_gives(method, estimator, capsys):
    command = ["fit", "points.csv", "a.tif", "=$b_$.tif", "--window", "0,0,900,500", "--out", "out"]
    assert main([*command, "--method", method]) == 0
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
