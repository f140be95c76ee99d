"""Outcomes and marks drawn on the real trees of SCBI: python -m benchmarks.outcomes [PART...]"""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

import spatialsdr as sdr

from . import scbi
from .runs import report, run

# The deviations of a patch's smoothing in metres, down and across.
PATCHES = {"none": None, "small": (15, 15), "large": (60, 60), "4:1": (20, 80), "25:1": (250, 10)}


def patchy(generator, trees, metres):
    if metres is None:
        return 0
    # Cut from a wider field, so that its edges are like its middle.
    field = gaussian_filter(generator.normal(size=(384, 240)), np.divide(metres, 5))[
        128:257, 80:161
    ]
    x, y = (trees.get_coordinates().to_numpy() // 5).astype(int).T
    return (field[y, x] - field.mean()) / field.std()


def drawn(generator, kind, odds):
    trees = scbi.stand()[0]
    if kind == "mark":
        scene = sdr.SpatialScene(
            trees.assign(y=odds + generator.normal(size=len(odds))), scbi.layers(), window=scbi.PLOT
        )
        return scene._survey.of_mark("y")
    died = generator.random(len(odds)) < expit(odds)
    return sdr.SpatialScene(
        trees.assign(died=died), scbi.layers(), window=scbi.PLOT, outcome="died"
    )


def rejected(seed, kind, patches):
    generator, (trees, _, odds) = np.random.default_rng(seed), scbi.stand()
    scene = drawn(generator, kind, odds + 0.5 * patchy(generator, trees, PATCHES[patches]))
    table = sdr.effects(scene, given="dbh").table
    return {
        "test": sdr.shift_test(scene, given="dbh", n_shifts=999).pvalue <= 0.05,
        "overall": (table["overall_pvalue"] <= 0.05).mean(),
        "nearby": (table["pvalue"] <= 0.05).mean(),
    }


def size(options):
    settings = {"kind": ("outcome", "mark"), "patches": PATCHES}
    return run(rejected, settings, 200, options).groupby(list(settings), sort=False).mean()


def found(seed, patches):
    """An odds ratio of 1.3 for one deviation of a layer, each in turn."""
    generator, (trees, layers, odds) = np.random.default_rng(seed), scbi.stand()
    name = layers.columns[seed % layers.shape[1]]
    step = scbi.layers().to_arrays()[name].std() if name in ("pH2", "P") else layers[name].std()
    planted = np.log(1.3) * (layers[name] - layers[name].mean()).to_numpy() / step
    scene = drawn(
        generator, "outcome", odds + planted + 0.5 * patchy(generator, trees, PATCHES[patches])
    )
    row = sdr.effects(scene, given="dbh").table.loc[name]
    truth = 1.3 ** (row["deviation"] / step)
    return {
        "test": sdr.shift_test(scene, given="dbh", n_shifts=999).pvalue <= 0.05,
        "overall: found": row["overall_lower"] > 1,
        "overall: covered": row["overall_lower"] <= truth <= row["overall_upper"],
        "nearby: found": row["lower"] > 1,
        "nearby: covered": row["lower"] <= truth <= row["upper"],
    }


def power(options):
    return run(found, {"patches": ("none", "small")}, 100, options).groupby("patches").mean()


if __name__ == "__main__":
    report(__doc__, size, power)
