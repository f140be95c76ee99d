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


def main():
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir(exist_ok=True)
    candidates, background, table = sites(600, 0), sites(300, 1), sites(8, 2)
    events = candidates.query("rain > 1600 and 16 < heat < 24 and (cover != 'pine' or soil == 3)")
    table.loc[0, "rain"] = 5000
    table.loc[1, "heat"] = np.nan
    table.to_csv(folder / "table.csv", index=False)
    expected = {}
    for name, estimator in estimators().items():
        model = sdr.fit_tables(events, background, estimator, categorical="soil")
        model.save(folder / f"{name}.sdr", overwrite=True)
        expected[name] = model.predict(table).assign(threshold=model.threshold())
    pd.concat(expected, names=["model", "row"]).to_csv(folder / "expected.csv")


if __name__ == "__main__":
    main()
