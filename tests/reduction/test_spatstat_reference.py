from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spatialsdr.reduction import DR, NNIR, SAVE, SIR, TSE, subspace_distance
from spatialsdr.reduction.pipelines import fit_copy

PINNED = Path(__file__).parent / "pinned"


@pytest.mark.parametrize(("kind", "count"), [(SIR, 1), (SAVE, 3), (DR, 3), (NNIR, 3), (TSE, 2)])
def test_directions_match_spatstat(kind, count):
    pixels = pd.read_csv(PINNED / "pixels.csv")
    events = pd.read_csv(PINNED / "events.csv")
    layers = pixels.drop(columns=["x", "y"]).to_numpy()
    X = np.vstack([layers, layers[events["pixel"]]])
    places = np.vstack([pixels[["x", "y"]], events[["x", "y"]]])
    expected = pd.read_csv(PINNED / "directions.csv", index_col="method").loc[[kind.__name__]]
    labels = np.repeat([0, 1], [len(pixels), len(events)])
    model = fit_copy(kind(count), X, labels, coordinates=places)
    assert len(expected) == count
    for found, wanted in zip(model.components_, expected.to_numpy(), strict=True):
        assert subspace_distance(found, wanted) < 1e-6
