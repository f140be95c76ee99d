"""Held-out AUC on the tree species of Barro Colorado Island, beside MaxEnt.

Run ``python -m benchmarks.bci`` with SPATIALSDR_BCI naming the folder of the plot's files.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialsdr as sdr

CELL_SIZE = 100
FEWEST_TREES, MOST_TREES = 300, 2500


def load_plot() -> sdr.SpatialScene:
    """The living trees of the 2005 census, with 13 soil layers, elevation and slope."""
    if not os.environ.get("SPATIALSDR_BCI"):
        raise SystemExit("Set SPATIALSDR_BCI to the folder of Barro Colorado Island files.")
    folder = Path(os.environ["SPATIALSDR_BCI"])
    layers = sdr.read_covariates([folder / "bci.block20.data.xls", folder / "BCIelev.tsv"])
    layers |= sdr.derive.terrain(layers.select("elev"), "slope")
    census = sdr.read_points(folder / "bci2005_census6_all.csv.gz")
    return sdr.SpatialScene(census.query("DFstatus == 'alive'"), layers, window=(0, 0, 1000, 500))


def list_species(plot: sdr.SpatialScene) -> list[str]:
    """The species with 300 to 2,500 trees, in alphabetical order.

    Counting from zero, the even-numbered ones tuned the defaults and the others are reported.
    """
    counts = plot.points["sp"].value_counts()
    return sorted(counts.index[counts.between(FEWEST_TREES, MOST_TREES)])


def peer_auc(scene: sdr.SpatialScene, peer: str) -> float:
    """The held-out AUC of one of the `PEERS` on the sample and folds of `sdr.evaluate`."""
    sample, scores = scene.sample(), []
    X, y = sample.X.to_numpy(), sample.y
    for train, test in scene.folds(CELL_SIZE).split(X, y, sample.coordinates):
        scores.append(roc_auc_score(y[test], PEERS[peer](X[train], y[train])(X[test])))
    return float(np.mean(scores))


def _fit_maxent(X: np.ndarray, y: np.ndarray, **options) -> Callable[[np.ndarray], np.ndarray]:
    from elapid import MaxentModel

    model = MaxentModel(**options)
    model.fit(X, y)
    return model.predict


def _fit_log_linear(X: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    model = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf, max_iter=1000))
    return model.fit(X, y).decision_function


PEERS = {
    "MaxEnt": _fit_maxent,
    # Its default hinges and products overfit clumped trees.
    "MaxEnt, LQ": partial(_fit_maxent, feature_types=["linear", "quadratic"]),
    "log-linear": _fit_log_linear,
}


def _own_auc(scene: sdr.SpatialScene, name: str) -> float:
    # On the same two folds as the peers.
    table = sdr.evaluate(scene, {name: getattr(sdr, name)()}, cell_size=CELL_SIZE, n_colors=2)
    return float(table.loc[name, "auc"])


def _is_on_both_colours(scene: sdr.SpatialScene) -> bool:
    return len(np.unique(scene.folds(CELL_SIZE).colors(scene._survey.events.xy))) == 2


def main() -> None:
    plot = load_plot()
    own = ("DR", "WPSVM", "KernelWPSVM", "IndexModel")
    methods = {name: partial(peer_auc, peer=name) for name in PEERS}
    methods |= {name: partial(_own_auc, name=name) for name in own}
    scores, seconds = {}, dict.fromkeys(methods, 0.0)
    print(f"{'':10}", *(f"{name:>12}" for name in methods))
    for species in list_species(plot)[1::2]:
        scene, row = plot.subset(f"sp == {species!r}"), {}
        if not _is_on_both_colours(scene):
            print(f"{species:10} left out: its trees are all on one colour of the board")
            continue
        for name, method in methods.items():
            start = time.perf_counter()
            row[name] = method(scene)
            seconds[name] += time.perf_counter() - start
        scores[species] = row
        _print_row(species, row)
    table = pd.DataFrame(scores)
    _print_row("mean AUC", table.mean(axis=1).to_dict())
    _print_row("se of gap", (table - table.loc["KernelWPSVM"]).sem(axis=1).to_dict())
    _print_row("seconds", seconds, digits=1)


def _print_row(label: str, values: dict[str, float], *, digits: int = 3) -> None:
    print(f"{label:10}", *(f"{value:12.{digits}f}" for value in values.values()), flush=True)


if __name__ == "__main__":
    main()
