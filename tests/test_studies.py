import subprocess
import sys

import pandas as pd
import pytest

from spatialsdr.studies import joint, reduction
from spatialsdr.studies.__main__ import main
from spatialsdr.studies.replication import Replication, printed_figures


def test_the_printed_means_are_those_of_the_dissertation():
    means = printed_figures("reduction").groupby("table")["WPSVM"].mean()
    assert means.round(2).tolist() == [0.26, 0.87, 0.71, 0.31, 0.0]


def test_the_reduction_study_sets_ours_beside_the_printed_figures(monkeypatch, tmp_path):
    smallest = printed_figures("reduction").query("p == 5 and side == 1 and scale == 0.1")
    monkeypatch.setattr(reduction, "printed_figures", lambda _: smallest)
    main(["reduction", "--replications", "1", "--jobs", "1", "--out", str(tmp_path)])
    tables = {path.stem: pd.read_csv(path).iloc[0] for path in sorted(tmp_path.iterdir())}
    assert list(tables) == [f"table-2.{number}" for number in range(1, 6)]
    assert tables["table-2.1"]["printed WPSVM"] == 0.18
    assert tables["table-2.1"]["WPSVM"] < 0.4
    # The printed check finds a strong separation where there is none.
    assert tables["table-2.5"]["recipe, random events"] < 1e-6
    with pytest.raises(SystemExit):
        main(["reduction", "--out", str(tmp_path)])


def test_joint_screening_finds_what_marginal_screens_miss(monkeypatch):
    easiest = printed_figures("joint").head(1)
    monkeypatch.setattr(joint, "printed_figures", lambda _: easiest)
    _, table = next(joint.tables(Replication(5)))
    for name in ("P HOLP", "P SIS", "P RRCS"):
        assert table[name].item() == table[f"printed {name}"].item()


def test_gdal_and_pyplot_load_on_first_use():
    code = (
        "import sys, spatialsdr as sdr; sdr.SpatialScene, sdr.evaluate, sdr.WPSVM; "
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout.split()
    assert not {"rasterio", "pyogrio", "matplotlib"} & set(loaded)
