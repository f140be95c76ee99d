"""The SCBI forest plot in Virginia, from the folder that SPATIALSDR_SCBI names."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import logit

import spatialsdr as sdr

PLOT = (0, 0, 400, 640)


def folder() -> Path:
    if not os.environ.get("SPATIALSDR_SCBI"):
        raise SystemExit("Set SPATIALSDR_SCBI to the folder of the SCBI plot's files.")
    return Path(os.environ["SPATIALSDR_SCBI"])


@cache
def trees():
    return sdr.link_censuses(folder() / "scbi.stem2.rdata", folder() / "scbi.stem3.rdata")


@cache
def layers() -> sdr.Covariates:
    """pH, P, elevation, slope and convexity."""
    soils = sdr.read_covariates(folder() / "soil_nutrients.csv").select(["pH2", "P"])
    height = sdr.read_covariates(folder() / "scbi_elev.csv").select("elev")
    return soils | height | sdr.derive.terrain(height, ["slope", "convexity"])


def recruits() -> sdr.SpatialScene:
    """Those that deer browse, with the fence as a further layer."""
    rows = trees().query("recruited == True and sp not in ['libe', 'astr']")
    rows, maps, window = (
        sdr.georeference(thing, folder() / "posts.csv", "EPSG:26917")
        for thing in (rows, layers(), PLOT)
    )
    fence = sdr.derive.inside(folder() / "deer_exclosure_2011.shp", maps.select("P"), name="fence")
    return sdr.SpatialScene(rows, maps | fence, window=window)


@cache
def stand():
    """The trees, their layers, and the log odds of death that species and size give."""
    rows = sdr.SpatialScene(trees().query("died.notna() and dbh > 0"), layers(), window=PLOT).points
    rates = rows.groupby("sp")["died"].transform(lambda own: (own.sum() + 1) / (len(own) + 4))
    size = np.log(rows["dbh"])
    odds = logit(rates.to_numpy(float)) - 0.4 * (size - size.groupby(rows["sp"]).transform("mean"))
    return rows[["sp", "dbh", "geometry"]], layers().at(rows.get_coordinates()), odds.to_numpy()
