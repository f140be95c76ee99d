import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import spatialsdr as sdr

plt.switch_backend("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    # The variable is for notebooks and worker processes.
    os.environ["OMP_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def folder_in(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the folder of the plot's files")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def bci():
    return folder_in("SPATIALSDR_BCI")


@pytest.fixture(scope="session")
def scbi():
    return folder_in("SPATIALSDR_SCBI")


@pytest.fixture(scope="session")
def gorillas():
    return sdr.datasets.load_gorillas()


@pytest.fixture(scope="session")
def bei():
    return sdr.datasets.load_bei()
