"""AUC on the independent surveys of the NCEAS benchmark, beside MaxEnt and a random forest.

Run ``python -m benchmarks.nceas`` with SPATIALSDR_NCEAS naming the folder of the disdat tables.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import spatialsdr as sdr

CATEGORICAL = {"AWT": [], "NSW": ["vegsys"], "SWI": ["calc"]}
FEWEST_RECORDS = 3
TREES = 500
Predictor = Callable[[pd.DataFrame], np.ndarray]


class Species(NamedTuple):
    """Tables of the layers' values, and whether the survey found the species at its sites."""

    region: str
    name: str
    events: pd.DataFrame
    background: pd.DataFrame
    group: pd.DataFrame
    sites: pd.DataFrame
    is_present: pd.Series
    places: pd.DataFrame


def load_species() -> Iterator[Species]:
    """By region and name. Counting from zero, the even-numbered ones tuned the defaults."""
    if not os.environ.get("SPATIALSDR_NCEAS"):
        raise SystemExit("Set SPATIALSDR_NCEAS to the folder of the NCEAS tables.")

    @cache
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(Path(os.environ["SPATIALSDR_NCEAS"]) / f"{name}.csv.gz")

    for region in CATEGORICAL:
        records = read(f"{region}train_po")
        layers = list(records.columns[6:])
        background = read(f"{region}train_bg")[layers]
        for name, own in records.groupby("spid"):
            if len(own) < FEWEST_RECORDS:
                continue
            group = own["group"].iloc[0]
            suffix = f"_{group}" if records["group"].nunique() > 1 else ""
            yield Species(
                region,
                name,
                own[layers],
                background,
                records[records["group"] == group].drop_duplicates(["x", "y"])[layers],
                read(f"{region}test_env{suffix}")[layers],
                read(f"{region}test_pa{suffix}")[name],
                read(f"{region}test_env{suffix}")[["x", "y"]],
            )


def fit_kernel(species: Species, *, with_group: bool = False) -> Predictor:
    model = sdr.fit_tables(
        species.events,
        species.background,
        categorical=CATEGORICAL[species.region],
        target_group=species.group if with_group else None,
    )
    return lambda sites: model.predict(sites)["suitability"]


def _labelled(species: Species) -> tuple[pd.DataFrame, np.ndarray]:
    X = pd.concat([species.events, species.background], ignore_index=True)
    return X, np.repeat([1, 0], [len(species.events), len(species.background)])


def fit_maxent(species: Species) -> Predictor:
    from elapid import MaxentModel

    X, y = _labelled(species)
    model = MaxentModel(n_cpus=1)
    classed = [X.columns.get_loc(name) for name in CATEGORICAL[species.region]]
    model.fit(X.to_numpy(float), y, categorical=classed or None)
    return lambda sites: model.predict(sites.to_numpy(float))


def fit_forest(species: Species) -> Predictor:
    """Each tree gets a resample of the events, and as many rows of the background."""
    table, y = _labelled(species)
    table = pd.get_dummies(table, columns=CATEGORICAL[species.region])
    X, count, generator = table.to_numpy(np.float32), y.sum(), np.random.default_rng(0)
    trees = []
    for seed in range(TREES):
        rows = generator.integers([0, count], [count, len(y)], (count, 2)).ravel()
        tree = DecisionTreeClassifier(max_features="sqrt", random_state=seed)
        trees.append(tree.fit(X[rows], y[rows], check_input=False))

    def predict(sites: pd.DataFrame) -> np.ndarray:
        sites = pd.get_dummies(sites, columns=CATEGORICAL[species.region])
        rows = sites.reindex(columns=table.columns, fill_value=0).to_numpy(np.float32)
        return np.mean([tree.predict_proba(rows)[:, 1] for tree in trees], axis=0)

    return predict


METHODS = {
    "kernel": fit_kernel,
    "kernel-group": partial(fit_kernel, with_group=True),
    "forest": fit_forest,
    "MaxEnt": fit_maxent,
}


def score(methods: list[str]) -> Iterator[dict]:
    for number, species in enumerate(load_species()):
        for method in methods:
            start = time.process_time()
            predict = METHODS[method](species)
            seconds = time.process_time() - start
            auc = roc_auc_score(species.is_present, predict(species.sites))
            print(f"{species.name} {method:12} AUC {auc:.4f} {seconds:7.3f} s", flush=True)
            half = "others" if number % 2 else "tuning"
            yield {
                "method": method,
                "species": species.name,
                "region": species.region,
                "half": half,
                "auc": auc,
                "seconds": seconds,
            }


def omission() -> float:
    """The mean share of a random half of the records below the other half's 10% threshold."""
    shares = []
    for species in load_species():
        if len(species.events) >= 40:
            seen = species.events.sample(frac=0.5, random_state=0)
            model = sdr.fit_tables(
                seen, species.background, categorical=CATEGORICAL[species.region]
            )
            new = model.predict(species.events.drop(seen.index))["suitability"]
            shares.append((new < model.threshold(0.1)).mean())
    return float(np.mean(shares))


def map_seconds() -> float:
    """The time to map the first species' suitability on a million cells of its background."""
    species = next(load_species())
    cells = species.background.sample(1000**2, replace=True, random_state=0)
    arrays = {name: cells[name].to_numpy(float).reshape(1000, 1000) for name in cells}
    layers = sdr.Covariates.from_arrays(arrays, (0, 0, 1000, 1000))
    model = sdr.fit_tables(species.events, species.background)
    start = time.process_time()
    model.suitability(layers).to_arrays()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.nceas", description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print(f"A million cells are mapped in {map_seconds():.2f} s.")
        print(f"threshold(0.1) leaves out {omission():.1%} of new records.")
        results = pd.DataFrame(score(parser.parse_args().methods))
    parts = [results.pivot_table("auc", "method", column) for column in ("region", "half")]
    means = results.groupby("method")[["auc", "seconds"]].mean().rename(columns={"auc": "all"})
    aucs = results.pivot_table("auc", "species", "method")
    # Species differ far more than methods, so the error that matters is that of a paired gap.
    errors = aucs.sub(aucs.iloc[:, 0], axis=0).sem().rename(f"se of gap to {aucs.columns[0]}")
    print(pd.concat([*parts, means, errors], axis=1).round(4).to_string())


if __name__ == "__main__":
    main()
