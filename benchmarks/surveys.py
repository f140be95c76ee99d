"""Presence and absence on the NCEAS surveys, beside tree ensembles: python -m benchmarks.surveys

Each model sees up to 500 sites of one chessboard colour, and is scored on all of the other.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score

import spatialsdr as sdr

from .nceas import CATEGORICAL, load_species
from .runs import report, run

MOST_SITES, FEWEST = 500, 10


def splits():
    """For each species with enough of both outcomes on both colours."""
    for number, species in enumerate(load_species()):
        sites = species.sites.join(species.places).assign(present=species.is_present)
        side = np.sqrt(np.prod(np.ptp(species.places.to_numpy(), axis=0)) / 50)
        is_seen = sdr.ChessboardSplit(side).colors(species.places) == 0
        seen = sites[is_seen].sample(min(is_seen.sum(), MOST_SITES), random_state=0)
        parts = seen, sites[~is_seen]
        if min(np.bincount(part["present"], minlength=2).min() for part in parts) >= FEWEST:
            yield "others" if number % 2 else "tuning", CATEGORICAL[species.region], *parts


def kernel(seen, classed):
    model = sdr.fit_tables(seen, outcome="present", categorical=classed)
    return lambda sites: model.predict(sites, check_units=False)["probability"]


def ensemble(model, seen, classed):
    def columns(sites):
        return pd.get_dummies(sites.drop(columns=["x", "y", "present"]), columns=classed)

    X = columns(seen)
    model = clone(model).fit(X, seen["present"])
    return lambda sites: model.predict_proba(
        columns(sites).reindex(columns=X.columns, fill_value=0)
    )[:, 1]


METHODS = {
    "kernel": kernel,
    "forest": partial(ensemble, RandomForestClassifier(500, min_samples_leaf=5, random_state=0)),
    "balanced forest": partial(
        ensemble,
        RandomForestClassifier(
            500, min_samples_leaf=5, class_weight="balanced_subsample", random_state=0
        ),
    ),
    "boosting": partial(
        ensemble,
        GradientBoostingClassifier(
            learning_rate=0.01, n_estimators=400, subsample=0.5, min_samples_leaf=10, random_state=0
        ),
    ),
}


def scores(options):
    tables = list(splits())

    def scored(_, species, method):
        half, classed, seen, others = tables[species]
        start = time.process_time()
        predict = METHODS[method](seen, classed)
        seconds, chances = time.process_time() - start, predict(others)
        truth = others["present"]
        auc, brier = roc_auc_score(truth, chances), brier_score_loss(truth, chances)
        return {"half": half, "auc": auc, "brier": brier, "seconds": seconds}

    table = run(scored, {"species": range(len(tables)), "method": METHODS}, 1, options)
    print(table.groupby("half")["species"].nunique().to_string())
    return table.pivot_table(["auc", "brier", "seconds"], "method", "half", margins=True)


if __name__ == "__main__":
    report(__doc__, scores)
