from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spatialsdr.reduction import DR, SAVE, SIR, subspace_distance

PINNED = Path(__file__).parent / "pinned"


@pytest.mark.parametrize(("kind", "count"), [(SIR, 1), (SAVE, 3), (DR, 3)])
def test_directions_match_spatstat(kind, count):
    pixels = pd.read_csv(PINNED / "pixels.csv").drop(columns=["x", "y"]).to_numpy()
    events = pixels[pd.read_csv(PINNED / "events.csv")["pixel"]]
    expected = pd.read_csv(PINNED / "directions.csv", index_col="method").loc[[kind.__name__]]
    labels = np.repeat([0, 1], [len(pixels), len(events)])
    model = kind(count).fit(np.vstack([pixels, events]), labels)
    assert len(expected) == count
    for found, wanted in zip(model.components_, expected.to_numpy(), strict=True):
        assert subspace_distance(found, wanted) < 1e-6
