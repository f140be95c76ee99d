"""Tables 2.1 to 2.5 of Datta (2019)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ranksums

from .. import simulate
from ..inference.dimension import select_dimension
from ..inference.evaluation import evaluate
from ..modelling.sample import Sample
from ..reduction import (
    DR,
    SAVE,
    SIR,
    WPSVM,
    IndexModel,
    KernelWPSVM,
    printed_kernel_wpsvm,
    printed_wpsvm,
    subspace_distance,
)
from ..scene import SpatialScene
from .replication import Replication, printed_figures

_SETTINGS = ["model", "scale", "p", "side"]


def tables(replication: Replication) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table by name. "recipe" is the printed method; other methods have our defaults."""
    measures = {"2.4": _dimension_found, "2.5": _separation}
    for number, printed in printed_figures("reduction").groupby("table"):
        name = f"table-{number}"
        ours = replication.means(
            measures.get(str(number), _errors), printed[_SETTINGS], name, errors=True
        )
        theirs = printed.drop(columns="table").set_index(_SETTINGS).dropna(axis=1)
        yield name, theirs.add_prefix("printed ").join(ours)


def _simulate(generator: np.random.Generator, model: str, **setting: Any) -> simulate.Simulation:
    return simulate.model(model, **setting, random_state=generator)


def _as_many_dummies(scene: SpatialScene) -> Sample:
    """The dissertation gives no count; one for each event comes closest to its figures."""
    return scene.sample(scene.n_events, corners=True)


def _errors(generator: np.random.Generator, **setting: Any) -> dict[str, float]:
    simulation = _simulate(generator, **setting)
    scene, k = simulation.scene, simulation.basis.shape[1]
    errors = {
        kind.__name__: subspace_distance(scene.fit(kind(k)).basis, simulation.basis)
        for kind in (SIR, SAVE, DR, WPSVM, IndexModel)
    }
    sample = _as_many_dummies(scene)
    recipe = printed_wpsvm(k).fit(sample.X, sample.y)
    return errors | {"recipe": subspace_distance(recipe.components_.T, simulation.basis)}


def _dimension_found(generator: np.random.Generator, **setting: Any) -> dict[str, float]:
    simulation = _simulate(generator, **setting)
    scene, k = simulation.scene, simulation.basis.shape[1]
    return {
        "cvbic": select_dimension(scene, method="cvbic", n_dummies=scene.n_events).n_components
        == k,
        "ratio": select_dimension(scene, method="ratio").n_components == k,
        "cv": select_dimension(scene).n_components == k,
    }


def _separation(generator: np.random.Generator, **setting: Any) -> dict[str, float]:
    """The in-sample Wilcoxon p-value, beside two checks that show it to be an artefact."""
    scene, recipe = _simulate(generator, **setting).scene, printed_kernel_wpsvm(1)
    random_xy = simulate.poisson(scene.n_events, window=scene.window, random_state=generator)

    def wilcoxon(scene: SpatialScene, estimator: Any) -> float:
        fit = scene.fit(estimator, _as_many_dummies(scene))
        return float(ranksums(*(fit.scores[fit.sample.y == label, 0] for label in (1, 0))).pvalue)

    def held_out(estimator: Any, **options: Any) -> float:
        return float(evaluate(scene, {"": estimator}, n_colors=2, **options)["auc"].iloc[0])

    return {kind.__name__: wilcoxon(scene, kind(1)) for kind in (SIR, SAVE, DR)} | {
        "recipe": wilcoxon(scene, recipe),
        "recipe, random events": wilcoxon(SpatialScene(random_xy, scene.covariates), recipe),
        "held-out AUC, recipe": held_out(recipe, n_dummies=scene.n_events),
        "held-out AUC, KernelWPSVM": held_out(KernelWPSVM()),
    }
