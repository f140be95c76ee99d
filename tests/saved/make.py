"""Write a small saved model of each kind, and what it predicts, for the current format.

Every later release must open these files, so never write a released format's folder again.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import spatialsdr as sdr
from spatialsdr import screening
from spatialsdr.io.models.archive import VERSION


def estimators():
    plain = [sdr.SIR(), sdr.SAVE(), sdr.DR(), sdr.NNIR(), sdr.TSE(), sdr.WPSVM(), sdr.IndexModel(1)]
    screens = [
        "SIS",
        "HOLP",
        "RRCS",
        "NEL",
        "NLS",
        "QaSIS",
        "Combined",
        "IterativeNEL",
        "IterativeNLS",
    ]
    return {type(estimator).__name__: estimator for estimator in plain} | {
        "KernelWPSVM": sdr.KernelWPSVM(n_landmarks=16),
        "Gaussian": sdr.KernelWPSVM(kernel="gaussian", n_landmarks=16),
        "scaled": make_pipeline(
            StandardScaler(), SelectKBest(k=3), MinMaxScaler(clip=True), sdr.DR()
        ),
        "screened": make_pipeline(*(getattr(screening, name)(3) for name in screens), sdr.SIR()),
    }


def sites(count, seed):
    generator = np.random.default_rng(seed)
    numbers = generator.normal([0, 0, 1500, 20], [1, 1, 300, 4], (count, 4)).round(2)
    return pd.DataFrame(numbers, columns=["x", "y", "rain", "heat"]).assign(
        cover=generator.choice(["oak", "pine", "páramo"], count),
        soil=generator.choice([3, 7], count),
    )


def predictions(model, table):
    found = model.predict(table)
    found = found if "dbh" in found else found.assign(threshold=model.threshold())
    if model._core.is_migrated:
        return found
    # The same rows as a map, of which only a map has the band and the novelty.
    arrays = {name: column.to_numpy()[None] for name, column in table.loc[:, "rain":].items()}
    classed = [] if model._core.design.classes["soil"] is None else ["soil"]
    layers = sdr.Covariates.from_arrays(arrays, (0, 0, len(table), 1), categorical=classed)
    maps = model.uncertainty(layers) | model.novelty(layers).select("similarity")
    return found.assign(**{name: values[0] for name, values in maps.to_arrays().items()})


def main():
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir(exist_ok=True)
    candidates, background, table = sites(600, 0), sites(300, 1), sites(8, 2)
    events = candidates.query("rain > 1600 and 16 < heat < 24 and (cover != 'pine' or soil == 3)")
    table.loc[0, "rain"] = 5000
    table.loc[1, "heat"] = np.nan
    table.to_csv(folder / "table.csv", index=False)
    models = {
        name: sdr.fit_tables(events, background, estimator, categorical="soil")
        for name, estimator in estimators().items()
    }
    kernel, searched = sdr.KernelWPSVM(n_landmarks=16), candidates.query("rain > 1550")
    models["group"] = sdr.fit_tables(events, background, kernel, target_group=searched)
    survey = candidates.assign(found=candidates.index.isin(events.index))
    models["outcome"] = sdr.fit_tables(survey, None, kernel, outcome="found")
    trees = sdr.SpatialScene.from_tables(events.assign(dbh=events["heat"] ** 2), background)
    models["mark"] = trees.fit(sdr.PSVM(1), mark="dbh").model
    expected = {}
    for name, model in models.items():
        model.save(folder / f"{name}.sdr", overwrite=True)
        expected[name] = predictions(model, table)
    pd.concat(expected, names=["model", "row"]).to_csv(folder / "expected.csv")


if __name__ == "__main__":
    main()
