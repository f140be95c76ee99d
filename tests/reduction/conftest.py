import numpy as np
import pytest

from spatialsdr.reduction import DR, NNIR, SAVE, SIR, TSE, WPSVM, KernelWPSVM


class Scattered:
    """Gives the rows random places, for the checks that know nothing of coordinates."""

    def fit(self, X, y, coordinates=None):
        if coordinates is None:
            n_rows = np.asarray(y).size
            coordinates = np.random.default_rng(0).random((n_rows, 2))
        return super().fit(X, y, coordinates)


class ScatteredNNIR(Scattered, NNIR):
    pass


class ScatteredTSE(Scattered, TSE):
    pass


LINEAR = [WPSVM, SIR, SAVE, DR, ScatteredNNIR, ScatteredTSE]


@pytest.fixture(params=[KernelWPSVM, *LINEAR], ids=lambda kind: kind.__name__)
def estimator(request):
    return request.param()


@pytest.fixture(params=LINEAR, ids=lambda kind: kind.__name__)
def linear_estimator(request):
    return request.param()


@pytest.fixture
def make_pattern():
    """Make correlated covariates, and labels that follow the first two."""

    def make(n=1200, p=4, *, seed=0, offset=-1.5):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(n, p)) + 0.5 * generator.normal(size=(n, 1))
        odds = np.exp(offset + X[:, 0] - 0.4 * X[:, 1] ** 2)
        return X, (generator.random(n) < odds / (1 + odds)).astype(int)

    return make


@pytest.fixture
def make_habitats():
    """Make two weak gradients and full indicators of five habitats, two of them without events."""

    def make(n=1200, *, seed=0):
        generator = np.random.default_rng(seed)
        gradients = generator.normal(size=(n, 2))
        habitat = generator.choice(5, size=n, p=[0.4, 0.3, 0.2, 0.06, 0.04])
        chance = np.array([0.1, 0.4, 0.2, 0, 0])[habitat] * np.exp(0.1 * gradients[:, 0])
        X = np.column_stack([gradients, np.eye(5)[habitat]])
        return X, (generator.random(n) < chance).astype(int)

    return make


@pytest.fixture(params=[ScatteredNNIR, ScatteredTSE], ids=lambda kind: kind.__name__)
def neighbour_estimator(request):
    return request.param()
