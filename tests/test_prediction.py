import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from builders import PLOT, first_map, plot_layers, preferring, smooth

import spatialsdr as sdr

NOW = {"a": smooth(0), "b": smooth(1), "cover": np.where(smooth(2) > 0, "oak", "pine")}


@pytest.fixture(scope="module")
def fit():
    points = preferring(plot_layers(), lambda v: v.a + v.c)
    return sdr.SpatialScene(points, sdr.Covariates.from_arrays(NOW, PLOT)).fit(sdr.WPSVM())


@pytest.mark.filterwarnings("error")
def test_layers_are_matched_by_name(fit):
    other = sdr.Covariates.from_arrays(dict(reversed(NOW.items())) | {"unused": smooth(5)}, PLOT)
    np.testing.assert_equal(fit.predictors(other).to_arrays()["SP1"], first_map(fit))
    with pytest.raises(ValueError, match="No layer is named 'b'"):
        fit.predictors(other.select(["a", "cover"]))


def test_cells_beyond_the_training_range_are_flagged(fit, tmp_path):
    # "ash" sorts first, so the other classes get new codes.
    cover = np.where(np.arange(100) == 0, "ash", NOW["cover"])
    future = sdr.Covariates.from_arrays(NOW | {"a": NOW["a"] + 1, "cover": cover}, PLOT)
    beyond = (NOW["a"] + 1 > NOW["a"].max()).astype(int) + (cover == "ash")
    with pytest.warns(
        sdr.DataWarning, match=f"{(beyond > 0).mean():.2%} of the cells .* 'a', 'cover'"
    ):
        path = fit.to_geotiff(tmp_path / "future.tif", future)
    np.testing.assert_equal(fit.extrapolation(future).to_arrays()["extrapolation"], beyond)
    with rasterio.open(path) as raster:
        assert raster.descriptions == ("SP1", "SP2", "extrapolation")
        np.testing.assert_equal(raster.read(3), beyond)
        np.testing.assert_allclose(
            (raster.read(1) - first_map(fit))[:, 1:], fit.basis["SP1"]["a"], atol=1e-5
        )


def test_geopackage_holds_points_dummies_folds_and_scores(tmp_path):
    rows = pd.DataFrame(preferring(plot_layers(), lambda v: v.a), columns=["x", "y"])
    rows = rows.assign(fid="=1+1", fold="mine", P=1.0, p=2.0).set_axis(range(100, 500))
    with pytest.warns(sdr.DataWarning, match="Dropped"):
        scene = sdr.SpatialScene(rows, plot_layers(), window=(0, 0, 900, 500))
    fit = scene.fit(sdr.WPSVM())
    path = fit.to_geopackage(tmp_path / "fit.gpkg", cell_size=100)
    points, dummies, folds, dropped = (
        gpd.read_file(path, layer=n) for n in ("points", "dummies", "folds", "dropped")
    )
    assert sorted([*points["row"], *dropped["row"]]) == list(rows.index)
    assert points[["fid", "fold_original", "P", "p_"]].iloc[0].tolist() == ["=1+1", "mine", 1, 2]
    np.testing.assert_allclose(pd.concat([points, dummies])[["SP1", "SP2"]], fit.scores)
    joined = dummies.sjoin(folds)
    assert len(joined) == 2000
    assert (joined["fold_left"] == joined["fold_right"]).all()


def test_layers_written_and_read_back_are_within_their_own_range(tmp_path):
    layers = sdr.Covariates.from_arrays({"a": 1000.1 + smooth(0), "b": smooth(1) / 3}, PLOT)
    fit = sdr.SpatialScene(preferring(layers, lambda v: 3 * v.b), layers).fit(sdr.SIR())
    saved = sdr.write_geotiff(layers, tmp_path / "layers.tif")
    assert not fit.extrapolation(saved).to_arrays()["extrapolation"].any()
