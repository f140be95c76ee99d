"""The linear screens."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from spatialsdr.screening import HOLP, RRCS

from .measure import Comparison, faster, in_new_process, memory, seconds


def joint_screen(folder: Path) -> Iterator[Comparison]:
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(680, 46_400)), generator.normal(size=680)
    peer = seconds(lambda: Ridge().fit(scale(X), y))
    yield faster(
        "HOLP, 680 x 46,400", seconds(lambda: HOLP().fit(X, y)), "`scale` and `Ridge`", peer
    )
    mapped = np.lib.format.open_memmap(folder / "X.npy", "w+", "float32", (680, 463_995))
    for row in mapped:
        row[:] = generator.random(len(row), "float32")
    _, [peak] = in_new_process(
        "import tracemalloc, numpy as np\nfrom spatialsdr.screening import HOLP\n"
        f"X = np.load({str(folder / 'X.npy')!r}, mmap_mode='r')\n"
        "tracemalloc.start()\nHOLP().fit(X, X[:, 0])\nprint(tracemalloc.get_traced_memory()[1])"
    )
    yield memory("HOLP, 680 x 463,995, allocated beyond the mapped file", int(peak) / 2**20)


def rank_screen(folder: Path) -> Iterator[Comparison]:
    X, y = np.split(np.random.default_rng(0).normal(size=(400, 2001)), [2000], axis=1)
    peer = seconds(lambda: [kendalltau(column, y[:, 0]) for column in X.T])
    yield faster(
        "RRCS, 400 x 2,000", seconds(lambda: RRCS().fit(X, y[:, 0])), "scipy `kendalltau`", peer
    )


COMPARISONS = [joint_screen, rank_screen]
