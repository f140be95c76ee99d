"""The estimators beside their peers."""

import shutil
import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

import spatialsdr as sdr
from spatialsdr.reduction.algebra.whitening import fit_whitening

from .inputs import labelled_rows, write_stack
from .measure import Comparison, faster, in_new_process, memory, seconds


def _peer_path(machine, features, y, weights, cost) -> float:
    """Seconds for the same problems, as ½‖β‖² + C Σ cᵢ hinge; from every fourth weight."""
    balance = len(y) / (2 * np.bincount(y))

    def solve():
        for weight in weights[1::4]:
            costs = dict(enumerate(balance * [weight, 1 - weight]))
            machine(C=cost / (2 * len(y)), class_weight=costs).fit(features, y)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return seconds(solve) * len(weights) / len(weights[1::4])


def _svc(**options):
    return SVC(kernel="linear", **options)


def _liblinear(**options):
    return LinearSVC(loss="hinge", **options)


def linear_svm(folder: Path) -> Iterator[Comparison]:
    cases = [
        (2500, 5, _svc, "`SVC`"),
        (18_000, 15, _liblinear, "`LinearSVC`"),
        (200_000, 15, _liblinear, "`LinearSVC`"),
    ]
    for n, p, machine, name in cases:
        X, y = labelled_rows(n, p)
        model = sdr.WPSVM()
        ours = seconds(lambda: model.fit(X, y))  # noqa: B023
        peer = _peer_path(machine, fit_whitening(X).apply(X), y, model.weights_, model.cost)
        yield faster(f"WPSVM, 20 weights, {n:,} x {p}", ours, name, peer)


def kernel_svm(folder: Path) -> Iterator[Comparison]:
    X, y = labelled_rows(5000, 10)
    model, features = sdr.KernelWPSVM(kernel="gaussian", cost=20), []
    ours = seconds(lambda: model.fit(X, y))

    def decompose():
        kernel = np.exp(-cdist(X, X, "sqeuclidean") / (2 * model.bandwidth_**2))
        kernel -= kernel.mean(axis=0)
        kernel -= kernel.mean(axis=1, keepdims=True)
        features[:] = [np.linalg.eigh(kernel)[1][:, -model.n_basis_ :] * np.sqrt(len(X))]

    peer = seconds(decompose) + _peer_path(_svc, features[0], y, model.weights_, model.cost)
    yield faster("Gaussian KernelWPSVM, 5,000 x 10", ours, "dense `eigh` and `SVC`", peer)
    peak, _ = in_new_process(
        "import spatialsdr as sdr\nfrom benchmarks.inputs import labelled_rows\n"
        "sdr.KernelWPSVM().fit(*labelled_rows(1_000_000, 15))"
    )
    yield memory("KernelWPSVM, 1,000,000 x 15", peak)


def moments(folder: Path) -> Iterator[Comparison]:
    if not shutil.which("Rscript"):
        print("Rscript is not installed, so spatstat is left out.")
        return
    xy = np.random.default_rng(0).uniform(0, 2000, (5000, 2))
    scenes = {
        "bei": sdr.datasets.load_bei(),
        "2,000 x 2,000 x 10": sdr.SpatialScene(xy, write_stack(folder, 2000, 10)),
    }
    script = Path(__file__).with_name("spatstat.R")
    peers = iter(
        subprocess.run(
            ["Rscript", script], check=True, capture_output=True, text=True
        ).stdout.split()
    )
    for name, scene in scenes.items():
        for kind in (sdr.SIR, sdr.SAVE, sdr.DR):
            ours = seconds(lambda: scene.fit(kind(1)).predictors().to_arrays())  # noqa: B023
            yield faster(
                f"{kind.__name__} with its map, {name}", ours, "spatstat `sdr`", float(next(peers))
            )


COMPARISONS = [linear_svm, kernel_svm, moments]
