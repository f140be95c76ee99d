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
