import numpy as np
import pytest
import rasterio
import rioxarray
from builders import PLOT, smooth, uniform_points, write_raster

import spatialsdr as sdr


@pytest.mark.parametrize("options", [{}, {"mask_and_scale": True}, {"band_as_variable": True}])
def test_rioxarray_objects_equal_their_files(tmp_path, options):
    raw = (100 * np.stack([smooth(0), smooth(1)]) + 1000).astype("uint16")
    raw[0, :9] = 0
    path = write_raster(tmp_path / "a.tif", raw, names=["heat", "rain"], nodata=0, crs="EPSG:32632")
    with rasterio.open(path, "r+") as raster:
        raster.scales, raster.offsets = [0.1, 0.1], [-5, -5]
    with rioxarray.open_rasterio(path, **options) as array:
        layers = sdr.read_covariates(array)
    assert (layers.names, layers.crs.to_epsg(), layers.bounds) == (["heat", "rain"], 32632, PLOT)
    xy = uniform_points(200)
    np.testing.assert_allclose(layers.at(xy), sdr.read_covariates(path).at(xy), rtol=1e-6)


def test_a_sliced_and_flipped_array_keeps_its_place():
    layers = sdr.Covariates.from_arrays({"a": smooth(0)}, PLOT)
    array = layers.to_xarray()["a"].isel(x=slice(20, 60), y=slice(None, None, -1)).T
    xy = uniform_points(50, bounds=(200, 0, 600, 500))
    np.testing.assert_equal(sdr.read_covariates(array).at(xy).to_numpy(), layers.at(xy).to_numpy())


def test_round_trip_with_classes(gorillas):
    dataset = gorillas.covariates.to_xarray()
    assert dataset.rio.crs.to_epsg() == 32632
    assert dataset.rio.bounds() == pytest.approx(gorillas.covariates.bounds)
    xy = gorillas.covariates.grid.centres()
    assert sdr.read_covariates(dataset).at(xy).equals(gorillas.covariates.at(xy))
