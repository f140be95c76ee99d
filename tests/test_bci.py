"""The Barro Colorado Island files, read as they are published."""

import numpy as np
import pytest

import spatialsdr as sdr

SOILS = ["Al", "K", "P", "N(min)", "pH"]
pytestmark = pytest.mark.filterwarnings("ignore:Dropped")


@pytest.fixture(scope="module")
def census(bci):
    return sdr.read_points(bci / "bci2005_census6_all.csv.gz")


@pytest.mark.parametrize(("species", "trees"), [("laetth", 439), ("cassel", 1110)])
@pytest.mark.parametrize("thin", [False, True])
def test_the_dissertations_analysis(bci, census, species, trees, thin):
    soils = sdr.read_covariates(bci / "bci.block20.data.xls").select(SOILS)
    scene = sdr.SpatialScene(census.query("sp == @species and DFstatus == 'alive'"), soils)
    assert (scene.n_events, scene.window.bounds) == (trees, (0, 0, 1000, 500))
    for estimator in (sdr.SAVE(), sdr.DR(), sdr.WPSVM(), sdr.KernelWPSVM()):
        fit = scene.fit(estimator, scene.sample(thin=True) if thin else None)
        assert fit.loadings.shape == (5, 2)
        first = fit.predictors().to_arrays()["SP1"]
        assert first.shape == (25, 50)
        assert fit.scores[:trees, 0].mean() > fit.scores[trees:, 0].mean()
        assert np.isfinite(first).all()
