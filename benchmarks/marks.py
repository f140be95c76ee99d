"""How often a mark fit claims a signal, and what it finds in the diameters of real trees.

Run ``python -m benchmarks.marks`` with SPATIALSDR_BCI naming the folder of the plot's files.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import spatialsdr as sdr

from .bci import load_plot

PLOT = (0, 0, 1000, 500)


def smooth_layers(names: str, metres: float, generator: np.random.Generator) -> sdr.Covariates:
    fields = {
        name: gaussian_filter(generator.normal(size=(50, 100)), metres / 10) for name in names
    }
    return sdr.Covariates.from_arrays({name: f / f.std() for name, f in fields.items()}, PLOT)


def claims_a_signal(metres: float, effect: float, seed: int) -> bool:
    """800 trees on eight layers; their marks also follow a ninth, which the fit is not given."""
    generator = np.random.default_rng(seed)
    layers = smooth_layers("abcdefghz", metres, generator)
    xy = generator.uniform(PLOT[:2], PLOT[2:], (800, 2))
    at = layers.at(xy)
    marks = effect * at["a"] + at["z"] + 0.3 * generator.normal(size=len(xy))
    trees = pd.DataFrame({"x": xy[:, 0], "y": xy[:, 1], "size": marks})
    fit = sdr.SpatialScene(trees, layers.select(list("abcdefgh"))).fit(sdr.PSVM(), mark="size")
    return fit.pvalue <= 0.05


def main() -> None:
    for metres in (10, 30, 80):
        shares = [
            np.mean([claims_a_signal(metres, effect, seed) for seed in range(runs)])
            for effect, runs in ((0, 100), (1, 20))
        ]
        print(f"patches of {metres} m: claimed with no effect, and with one:", *shares, flush=True)
    plot = load_plot()
    for scene in (plot, plot.subset("sp == 'tri2tu'"), plot.subset("sp == 'faraoc'")):
        fit = scene.fit(sdr.PSVM(), mark="dbh_mm")
        print(len(fit.marks), fit.pvalue, fit.evaluate().round(3).to_dict())


if __name__ == "__main__":
    main()
