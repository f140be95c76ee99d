"""An attempt to find a saved model's sites from its file: python -m benchmarks.privacy

Each attack makes as many guesses as there are sites, and so does taking the map's best cells.
The records are drawn from real ones, on real layers; the island needs SPATIALSDR_BCI.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import spatialsdr as sdr

from .bci import list_species, load_plot
from .runs import report, run


def scenes():
    found = {"gorillas": sdr.datasets.load_gorillas(), "bei": sdr.datasets.load_bei()}
    return found | ({"island": load_plot()} if os.environ.get("SPATIALSDR_BCI") else {})


def guesses(core, X, count):
    """For each attack, rows of the cells' columns X. It may use every array of the file."""
    predictors, response = core.surface.predictors, core.surface.responses[0]
    values, cleaned = core.values(X), core.cleaning(X)
    percentiles = response.percentiles[np.linspace(0, 100, count).round().astype(int)]
    found = {
        "best cells": np.argsort(-values)[:count],
        "thresholds": KDTree(values[:, None]).query(percentiles[:, None])[1],
    }
    if predictors.kernel is None:
        link, along = response.link, predictors.first(response.link.width)(cleaned)
        misses = np.abs((along - link.centre) @ link.faces - 1).min(axis=1)
        return found | {"outline": np.argsort(misses)[:count]}
    rows = predictors.columns(cleaned)
    rows = predictors.curves(rows) if predictors.curves else rows
    nearest = KDTree(rows).query(predictors.kernel.landmarks, p=1)[1]
    by_weight = nearest[np.argsort(-predictors.weights[:, 0])]
    by_spread = nearest[np.argsort(-predictors.weights.std(axis=1))]
    return found | {
        "landmarks": pd.unique(by_weight)[:count],
        "refits": pd.unique(by_spread)[:count],
    }


def attempt(seed, whole, layers, records, estimator):
    generator = np.random.default_rng(seed)
    points = whole.points
    if layers == "island":
        points = points[points["sp"] == generator.choice(list_species(whole))]
    scene = sdr.SpatialScene(
        points.sample(records, random_state=seed), whole.covariates, window=whole.window
    )
    with tempfile.TemporaryDirectory() as folder:
        path = scene.fit(getattr(sdr, estimator)(), random_state=seed).save(Path(folder) / "m.sdr")
        core = sdr.load_model(path)._core
    survey = scene._survey
    cells = np.unique(
        np.vstack([survey.design.encode(v) for _, v in survey.window.blocks()]), axis=0
    )
    sites = set(KDTree(cells).query(survey.design.encode(survey.events.values))[1])
    return {
        name: len(sites & set(rows)) / len(sites)
        for name, rows in guesses(core, cells, records).items()
    }


def sites_found(options):
    """As a percentage."""
    wholes = scenes()

    def attempted(seed, **setting):
        return attempt(seed, wholes[setting["layers"]], **setting)

    settings = {
        "estimator": ("KernelWPSVM", "IndexModel", "WPSVM"),
        "records": (5, 20, 100),
        "layers": tuple(wholes),
    }
    results = run(attempted, settings, 10, options).drop(columns="layers")
    return (100 * results.groupby(["estimator", "records"]).mean()).round(1)


if __name__ == "__main__":
    report(__doc__, sites_found)
