from itertools import permutations

import numpy as np
import pyproj
import pytest
import rioxarray
import xarray
from scipy.io import netcdf_file

import spatialsdr as sdr

AXES = {
    "lon": (np.arange(-4.5, 0), "degrees_east"),
    "lat": (np.arange(52.5, 50, -1), "degrees_north"),
    "time": (np.arange(2.0), "days since 2000-01-01"),
}


@pytest.mark.parametrize("order", list(permutations(AXES)))
def test_variables_in_any_order_of_dimensions(tmp_path, order):
    with netcdf_file(tmp_path / "climate.nc", "w") as file:
        for name in order:
            file.createDimension(name, len(AXES[name][0]))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = AXES[name]
        mesh = np.meshgrid(*(AXES[name][0] for name in order), indexing="ij")
        at = dict(zip(order, mesh, strict=True))
        file.createVariable("heat", "d", order)[:] = at["lat"] + 10 * at["time"]
        file.createVariable("rain", "d", order)[:] = at["lon"]
    layers = sdr.read_covariates(tmp_path / "climate.nc")
    assert (layers.bounds, layers.crs.to_epsg()) == ((-5, 50, 0, 53), 4326)
    expected = {"heat_1": 50.5, "heat_2": 60.5, "rain_1": -3.5, "rain_2": -3.5}
    assert layers.at([[-3.5, 50.5]]).iloc[0].to_dict() == expected


def write(path, variables):
    """Each variable is (dimensions, values, attributes)."""
    with netcdf_file(path, "w") as file:
        file.Conventions = "CF-1.8"
        for name, (dimensions, values, attributes) in variables.items():
            values = np.asarray(values)
            for dimension, size in zip(dimensions.split(), values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, size)
            variable = file.createVariable(name, values.dtype, dimensions.split())
            variable.data[...] = values
            for key, value in attributes.items():
                setattr(variable, key, np.float64(value) if type(value) is float else value)
    return path


@pytest.fixture(params=["file", "decoded", "undecoded", "all coordinates"])
def read(request, tmp_path):
    """Reads variables directly, or through xarray."""

    def layers(variables, **options):
        path = write(tmp_path / "v.nc", variables)
        how = {"undecoded": {"decode_cf": False}, "all coordinates": {"decode_coords": "all"}}
        if request.param != "file":
            path = xarray.load_dataset(path, **how.get(request.param, {}))
        return sdr.read_covariates(path, **options)

    return layers


DEGREES = {
    "lon": ("lon", np.arange(20.5, 24), {"units": "degreesE"}),
    "lat": ("lat", [-3.5, -2.5], {"units": "degree_north"}),
}
NAN = np.nan
CODINGS = {
    "codes": (
        "f4",
        [5, -1, -2, -3],
        {"_FillValue": -1, "missing_value": [-2, -3]},
        [5] + [NAN] * 3,
    ),
    "range": ("f4", [0.1, 0.7, 0.8, -4], {"valid_range": [0.1, 0.7]}, [0.1, 0.7, NAN, NAN]),
    "least": ("i2", [3, 0, -7, 9], {"valid_min": 0}, [3, 0, NAN, 9]),
    "packed": (
        "i2",
        [-50, 400, 401, -51],
        {"valid_min": -50, "valid_max": 400, "scale_factor": 0.1, "add_offset": 273.0},
        [268, 313, NAN, NAN],
    ),
    "unpacked limits": (
        "i2",
        [0, 100, 2000, -900],
        {"valid_range": np.array([0.5, 20.5]), "scale_factor": 0.01, "add_offset": 5.0},
        [5, 6, NAN, NAN],
    ),
    "unsigned": (
        "i1",
        [100, -56, -1, -5],
        {"_Unsigned": "true", "_FillValue": -1, "valid_range": [0, -6], "scale_factor": 0.5},
        [50, 100, NAN, NAN],
    ),
    "unsigned shorts": (
        "i2",
        [1, -25536, 3, -1],
        {"_Unsigned": "true", "_FillValue": -1},
        [1, 40000, 3, NAN],
    ),
    "flags beyond the range": (
        "i2",
        [0, 80, 120, 121],
        {"valid_range": [0, 100], "flag_values": [120, 121], "flag_meanings": "coast land"},
        [0, 80, NAN, NAN],
    ),
}


@pytest.mark.filterwarnings("ignore:.*multiple fill values")
@pytest.mark.parametrize("coding", CODINGS)
def test_stored_numbers_become_values(read, coding):
    kind, stored, attributes, expected = CODINGS[coding]
    attributes = {
        key: np.array(value, kind) if isinstance(value, int | list) else value
        for key, value in attributes.items()
    }
    layers = read(DEGREES | {"v": ("lat lon", np.array([stored, stored[::-1]], kind), attributes)})
    assert (layers.bounds, layers.crs.to_epsg(), layers.categorical) == ((20, -4, 24, -2), 4326, [])
    np.testing.assert_allclose(layers.to_arrays()["v"], [expected[::-1], expected], rtol=1e-6)


def test_unsigned_classes(read):
    codes = np.array([220, 7, 128, 7], "u1").view("i1")
    flags = {"_Unsigned": "true", "flag_values": codes[:3], "flag_meanings": "ice fen bog"}
    layers = read(DEGREES | {"v": ("lat lon", [codes, codes], flags)})
    assert layers.at([[x, -3] for x in (20.5, 21.5, 22.5)])["v"].tolist() == ["ice", "fen", "bog"]


def test_only_mapped_variables_are_layers(read):
    time = {"units": "days since 1961-01-01", "climatology": "spans"}
    others = {
        "time": ("time", np.arange(4.0), time),
        "spans": ("time two", np.arange(8.0).reshape(4, 2), {}),
        "zonal": ("time lat", np.ones((4, 2)), {}),
        "v": ("lat lon", np.ones((2, 4)), {}),
    }
    assert read(DEGREES | others).names == ["v"]


@pytest.mark.parametrize("steps", [np.linspace(1, 1.04, 200), [1, 1, 1, 2, 2]])
def test_uneven_steps_are_refused(read, steps):
    lat = {"lat": ("lat", np.cumsum(steps) / 10, {"units": "degrees_north"})}
    with pytest.raises(ValueError, match="y coordinates must be evenly spaced"):
        read(DEGREES | lat | {"v": ("lat lon", np.ones((len(steps), 4)), {})})


CONIC = {
    "grid_mapping_name": "lambert_conformal_conic",
    "standard_parallel": np.array([25.0, 60.0]),
    "longitude_of_central_meridian": -100.0,
    "latitude_of_projection_origin": 42.5,
    "false_easting": 0.0,
    "false_northing": 0.0,
}
POLE = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 42.5,
    "grid_north_pole_longitude": 83.0,
}


@pytest.mark.parametrize(
    ("mapping", "unit", "step", "size"),
    [(CONIC, "km", 5, 1000), (CONIC, "m", 5000, 1), (POLE, "degrees", 0.05, 1)],
)
def test_grid_mappings_and_units_of_axes(read, mapping, unit, step, size):
    x, y = step * np.arange(300.0, 306), step * np.arange(100.0, 105)
    to_degrees = pyproj.Transformer.from_crs(pyproj.CRS.from_cf(mapping), 4326, always_xy=True)
    lon, lat = to_degrees.transform(*np.meshgrid(size * x, size * y))
    if mapping is CONIC:
        mapping, x = mapping | {"false_easting": 40.0 * step}, x + 40 * step
    layers = read(
        {
            "i": ("i", x, {"units": unit, "axis": "X"}),
            "j": ("j", y, {"units": unit, "axis": "Y"}),
            "frame": ("", np.int32(0), mapping),
            "v": ("j i", 100 * lat, {"grid_mapping": "frame"}),
        }
    )
    found = layers.at(np.column_stack([lon.ravel(), lat.ravel()]), crs=4326)["v"]
    np.testing.assert_allclose(found, 100 * lat.ravel())
    # The ground rises to the true north.
    assert sdr.derive.terrain(layers, "northness").to_arrays()["northness"].max() < -0.99


def test_heights_in_a_stated_unit(read):
    axes = {side: (side, 10.0 * np.arange(4), {"axis": side.upper()}) for side in "xy"}
    layers = read(axes | {"v": ("y x", np.tile(1000.0 * np.arange(4), (4, 1)), {"units": "cm"})})
    with pytest.warns(sdr.DataWarning, match="'cm'"):
        np.testing.assert_allclose(sdr.derive.terrain(layers, "slope").to_arrays()["slope"], 45)


def test_rioxarray_gives_the_same_and_a_stale_range_is_refused(tmp_path):
    limits = {"valid_range": np.array([270, 330], "f4"), "_FillValue": np.float32(-1)}
    values = np.array([[280, 290, 300, 400]] * 2, "f4")
    path = write(tmp_path / "v.nc", DEGREES | {"v": ("lat lon", values, limits)})
    with rioxarray.open_rasterio(path) as array:
        np.testing.assert_equal(
            sdr.read_covariates(array).to_arrays()["v"][0], [280, 290, 300, NAN]
        )
    kelvin = xarray.load_dataset(path)["v"]
    with pytest.raises(ValueError, match="beyond its valid range, 270 to 330"):
        sdr.read_covariates((kelvin - 273).assign_attrs(kelvin.attrs))
