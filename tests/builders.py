"""Small inputs for tests."""

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

import spatialsdr as sdr

PLOT = (0, 0, 1000, 500)


def smooth(seed, shape=(50, 100), sigma=3):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma, mode="wrap")
    return (field - field.mean()) / field.std()


def plot_layers(names="abc"):
    return sdr.Covariates.from_arrays({name: smooth(i) for i, name in enumerate(names)}, PLOT)


def uniform_points(count, seed=0, bounds=PLOT):
    return np.random.default_rng(seed).uniform(bounds[:2], bounds[2:], (count, 2))


def preferring(layers, log_intensity, count=400, seed=0):
    """Points drawn with an intensity that depends on the layers' values."""
    candidates = uniform_points(50 * count, seed, layers.bounds)
    weights = np.nan_to_num(np.exp(np.asarray(log_intensity(layers.at(candidates)), float)))
    return np.random.default_rng(seed).choice(candidates, count, False, weights / weights.sum())


def north_up(bounds, shape):
    xmin, ymin, xmax, ymax = bounds
    return rasterio.Affine((xmax - xmin) / shape[1], 0, xmin, 0, (ymin - ymax) / shape[0], ymax)


def write_raster(path, values, bounds=PLOT, *, names=None, **profile):
    bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    count, height, width = bands.shape
    profile = {"driver": "GTiff", "transform": north_up(bounds, (height, width))} | profile
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=bands.dtype, **profile
    ) as raster:
        raster.write(bands)
        if names:
            raster.descriptions = names
    return path


def first_map(fit):
    return fit.predictors().to_arrays()["SP1"]
