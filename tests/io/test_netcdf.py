from itertools import permutations

import numpy as np
import pytest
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
