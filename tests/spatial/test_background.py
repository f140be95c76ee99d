import numpy as np
import pytest
from builders import PLOT, plot_layers, preferring, smooth

import spatialsdr as sdr

LAYERS = plot_layers()
# The species likes b, but is looked for where a is high.
RECORDS = preferring(LAYERS, lambda v: v.a + v.b, 1500)
EFFORT = sdr.Covariates.from_arrays({"effort": np.exp(smooth(0))}, PLOT)


@pytest.mark.parametrize("estimator", [sdr.SIR(), sdr.WPSVM(1)], ids=["SIR", "WPSVM"])
@pytest.mark.parametrize(
    "correction",
    [{"bias": EFFORT}, {"target_group": preferring(LAYERS, lambda v: v.a, 6000, 1)}],
    ids=["layer", "group"],
)
def test_sampling_bias_is_taken_out(correction, estimator):
    naive = sdr.SpatialScene(RECORDS, LAYERS).fit(estimator).loadings["SP1"]
    corrected = sdr.SpatialScene(RECORDS, LAYERS, **correction).fit(estimator).loadings["SP1"]
    assert naive["a"] / naive["b"] > 0.7
    assert abs(corrected["a"] / corrected["b"]) < 0.2


def test_dummies_follow_the_bias_layer_and_unsearched_events_are_dropped():
    bias = sdr.Covariates.from_arrays({"visits": [[0, 1, 3, np.nan]]}, PLOT)
    with pytest.warns(sdr.DataWarning, match="no sampling effort"):
        scene = sdr.SpatialScene(RECORDS, LAYERS, bias=bias)
    sample = scene.sample(4000)
    counts = np.histogram(sample.coordinates[sample.y == 0, 0], 4, (0, 1000))[0]
    assert counts == pytest.approx([0, 1000, 3000, 0], abs=20)


def test_negative_effort_is_refused():
    with pytest.raises(ValueError, match="nowhere negative"):
        sdr.SpatialScene(RECORDS, LAYERS, bias=LAYERS.select("a"))


@pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
def test_effort_between_the_centres_of_the_cells_counts():
    # Transects 1 m wide, clear of the centres of the 10 m cells and of their halves.
    visits = np.zeros((500, 1000))
    visits[:, 0:500:10], visits[:, 500::10] = 1, 4
    xy = np.column_stack([RECORDS[:, 0] // 10 * 10 + 0.5, RECORDS[:, 1]])
    scene = sdr.SpatialScene(xy, LAYERS, bias=sdr.Covariates.from_arrays({"v": visits}, PLOT))
    blocks = visits.reshape(50, 10, 100, 10).mean(axis=(1, 3)).ravel()
    np.testing.assert_allclose(
        scene._survey.background.mean_effort(scene._survey.domain.grid), blocks / 4
    )
    assert sdr.shift_test(scene, "b").pvalue < 0.05
    assert np.isfinite(scene.fit(sdr.SIR()).suitability().to_arrays()["suitability"]).all()


def test_a_coarse_bias_layer_gives_each_cell_its_value():
    bias = sdr.Covariates.from_arrays({"visits": [[1, 2, 8, 4]]}, PLOT)
    scene = sdr.SpatialScene(RECORDS, LAYERS, bias=bias)
    means = scene._survey.background.mean_effort(scene._survey.domain.grid).reshape(50, 100)
    assert (means == np.repeat([1, 2, 8, 4], 25) / 8).all()
