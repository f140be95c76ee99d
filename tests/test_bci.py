"""The Barro Colorado Island files, read as they are published."""

import numpy as np
import pandas as pd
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
    # The soils at the trees and over the plot, straight from the sheet's 20 m cells.
    cells = pd.DataFrame({name: values.ravel() for name, values in soils.to_arrays().items()})
    x, y = (scene.points.get_coordinates().to_numpy() // 20).astype(int).T
    shift = cells.iloc[(24 - y.clip(max=24)) * 50 + x.clip(max=49)].mean() - cells.mean()
    expected = cells @ np.linalg.solve(cells.cov(), shift)
    for estimator, least in ((sdr.SIR(), 0.9), (sdr.WPSVM(), 0.9)):
        fit = scene.fit(estimator, scene.sample(thin=True) if thin else None)
        likeness = np.corrcoef(fit.predictors().to_arrays()["SP1"].ravel(), expected)[0, 1]
        assert likeness > (1 - 1e-9 if isinstance(estimator, sdr.SIR) and not thin else least)


def test_slope_specialists_are_found(bci, census):
    # Ocotea whitei and Poulsenia armata are well known as trees of the plot's slopes.
    slope = sdr.derive.terrain(bci / "BCIelev.tsv", "slope")
    for species in ("ocotwh", "poular"):
        scene = sdr.SpatialScene(census[census["sp"] == species], slope, window=(0, 0, 1000, 500))
        assert sdr.shift_test(scene).pvalue < 0.01
        assert sdr.effects(scene).table["lower"]["slope"] > 1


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
