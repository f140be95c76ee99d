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


def test_the_plot_from_all_four_files(bci, census):
    layers = sdr.read_covariates(
        [bci / "bci.block20.data.xls", bci / "BCIelev.tsv", bci / "*SWP*.txt"]
    )
    layers |= sdr.derive.terrain(layers.select("elev"), "slope")
    plot = sdr.SpatialScene(census, layers, window=(0, 0, 1000, 500))
    fit = plot.subset("sp == 'laetth' and DFstatus == 'alive'").fit(sdr.WPSVM())

    assert len(plot.points) + len(plot.dropped) == 394_571
    assert plot.subset("DFstatus == 'alive'").n_events == 222_903
    assert fit.loadings.shape == (16, 2)
    assert fit.predictors().grid.cell_area == 25
    # The first rows of the three files.
    corner = layers.at([[0, 0]]).iloc[0]
    assert corner[["Al", "elev", "swp"]].tolist() == pytest.approx([700.18288, 120.63, -0.1377249])
