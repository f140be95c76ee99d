"""The test and the effects of one species, beside spatstat's cluster model."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import spatialsdr as sdr

from . import bci
from .measure import Comparison, faster, seconds

LAYERS, PLOT = ["Al", "Ca", "P", "pH", "elev"], (0, 0, 1000, 500)


def kppm(trees: pd.DataFrame, layers: sdr.Covariates, folder: Path) -> pd.DataFrame:
    """For each `sp` of the trees, a Thomas model's ``seconds`` and ``pvalue``."""
    trees.to_csv(folder / "trees.csv", index=False)
    centres = layers.grid.centres()
    cells = pd.DataFrame(centres, columns=["x", "y"]).join(layers.at(centres.clip(0, PLOT[2:])))
    cells.to_csv(folder / "layers.csv", index=False)
    script = ["Rscript", Path(__file__).with_name("kppm.R"), folder]
    lines = subprocess.check_output(script, text=True).splitlines()
    return pd.DataFrame(np.loadtxt(lines), columns=["seconds", "pvalue"])


def one_species(folder: Path) -> Iterator[Comparison]:
    if not os.environ.get("SPATIALSDR_BCI"):
        print("SPATIALSDR_BCI is not set, so the test and the effects are left out.")
        return
    plot = bci.load_plot()
    layers, names = plot.covariates.select(LAYERS), bci.list_species(plot)[1::6]
    trees = plot.points.query("sp in @names")
    table = trees.get_coordinates().assign(sp=trees["sp"])
    peer = kppm(table, layers, folder)["seconds"].median()
    for check in (sdr.shift_test, sdr.effects):
        # A new scene each time, since a scene keeps what it has worked out.
        ours = [
            seconds(lambda own=own, run=check: run(sdr.SpatialScene(own, layers, window=PLOT)))
            for _, own in table.groupby("sp")
        ]
        work = f"`{check.__name__}`, five layers, median of {len(names)} BCI species"
        yield faster(work, np.median(ours), "spatstat `kppm` and `vcov`", peer)


COMPARISONS = [one_species]
