"""Empirical likelihood screening."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from statsmodels.emplike.descriptive import DescStatUV

from spatialsdr.screening.additive import NEL
from spatialsdr.screening.additive.projection import centred
from spatialsdr.screening.additive.splines import spline_bases
from spatialsdr.simulate.tables import additive_data

from .measure import Comparison, faster, seconds

_PEER_COLUMNS = 100


def _peer(moments: np.ndarray) -> list[float]:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return [max(DescStatUV(each).test_mean(0)[0] for each in column) for column in moments]


def likelihood_screen(folder: Path) -> Iterator[Comparison]:
    for n, p in (100, 1000), (400, 10_000):
        data = additive_data(3, n=n, p=p)
        ours = seconds(partial(NEL().fit, data.X, data.y))
        # The peer is given its splines for nothing; our time includes building them.
        moments = centred(spline_bases(data.X[:, -_PEER_COLUMNS:], 7)) * centred(data.y)
        peer = seconds(partial(_peer, moments)) * p / _PEER_COLUMNS
        name = f"statsmodels `test_mean` ({_PEER_COLUMNS} columns x {p // _PEER_COLUMNS})"
        yield faster(f"NEL, {n} x {p:,}", ours, name, peer)


COMPARISONS = [likelihood_screen]
