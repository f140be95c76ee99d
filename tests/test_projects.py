"""Whole jobs, from files as ecologists have them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from builders import preferring, smooth, write_raster

import spatialsdr as sdr


def test_lon_lat_records_against_a_multi_band_geotiff(tmp_path):
    bands = np.stack([smooth(seed, (180, 360), 5) for seed in range(3)]).astype("float32")
    names = ["bio1", "bio4", "bio12"]
    climate = write_raster(
        tmp_path / "climate.tif", bands, (-180, -90, 180, 90), names=names, crs=4326
    )
    xy = preferring(sdr.read_covariates(climate), lambda v: 1.5 * v.bio12, 8000)
    records = pd.DataFrame({"decimalLatitude": xy[:, 1], "decimalLongitude": xy[:, 0]})
    records.to_csv(tmp_path / "gbif.csv", sep="\t", index=False)

    with pytest.warns(sdr.DataWarning, match="outside the window"):
        scene = sdr.SpatialScene(tmp_path / "gbif.csv", climate, window=(-100, -30, 40, 30))
    fit = scene.fit(sdr.WPSVM(1))
    fit.to_geotiff(tmp_path / "map.tif")

    assert sdr.subspace_distance(fit.basis, [[0], [0], [1]]) < 0.15
    assert sdr.evaluate(scene, {"it": sdr.WPSVM(1)}, cell_size=1_000_000)["auc"]["it"] > 0.75
    with rasterio.open(tmp_path / "map.tif") as raster:
        assert (raster.crs.to_epsg(), tuple(raster.bounds)) == (4326, (-100, -30, 40, 30))


def test_projected_project_with_holes_land_cover_and_streams(tmp_path):
    bounds = (500_000, 1_000_000, 510_000, 1_005_000)
    lake = shapely.Point(505_000, 1_002_500).buffer(800)
    reserve = gpd.GeoSeries([shapely.box(*bounds).buffer(-200) - lake], crs=32617)
    reserve.to_file(tmp_path / "reserve.shp")
    # One stream runs just outside the layers.
    lines = [[(499_900, 990_000), (499_900, 1_010_000)], [(507_000, 990_000), (509_000, 1_010_000)]]
    streams = gpd.GeoSeries(shapely.linestrings(lines), crs=32617)
    streams.to_crs(4326).to_file(tmp_path / "streams.gpkg")
    write_raster(tmp_path / "dem.tif", 50 * smooth(0) + 400, bounds, crs=32617)
    codes = np.where(smooth(1) > 0, 1, 2).astype("uint8")
    write_raster(tmp_path / "landcover.tif", codes, (-81.05, 9, -80.85, 9.15), crs=4326)
    xy = np.random.default_rng(0).uniform(bounds[:2], bounds[2:], (8000, 2))
    nests = gpd.GeoSeries(shapely.points(xy), crs=32617)
    with rasterio.open(tmp_path / "landcover.tif") as raster:
        forest = np.ravel(list(raster.sample(nests.to_crs(4326).get_coordinates().to_numpy()))) == 1
    chance = np.exp(-nests.distance(streams.union_all()) / 800) * np.where(forest, 1, 0.3)
    nests = nests[nests.within(reserve[0]) & (np.random.default_rng(1).random(8000) < chance)]
    nests.to_file(tmp_path / "nests.shp")

    layers = sdr.read_covariates(
        tmp_path / "*.tif", categorical={"landcover": {1: "forest", 2: "open"}}
    )
    layers |= sdr.derive.terrain(layers.select("dem"), "slope")
    layers |= sdr.derive.distance(tmp_path / "streams.gpkg", like=layers)
    scene = sdr.SpatialScene(tmp_path / "nests.shp", layers, window=tmp_path / "reserve.shp")
    fit = scene.fit(sdr.WPSVM(1))

    loadings = fit.loadings["SP1"]
    assert scene.n_events == len(nests)
    assert loadings.abs().idxmax() == loadings.idxmin() == "distance_to_streams"
    assert loadings.idxmax() == "landcover=forest"
    assert layers.at([[500_050, 1_002_050]])["distance_to_streams"][0] == pytest.approx(150, abs=1)
    assert not shapely.contains_xy(lake, *fit.sample.coordinates.T).any()
    assert fit.predictors().at([[505_000, 1_002_500]]).isna().all(axis=None)
