"""How sure the maps are, where the truth is known: python -m benchmarks.bands [PART...]"""

import numpy as np
import pandas as pd

import spatialsdr as sdr
from spatialsdr import simulate

from .false_findings import PROCESSES, SQUARE, fields
from .runs import report, run

RESPONSES = {
    "trend": lambda v: 0.7 * v["X1"] - 0.4 * np.log(v["X2"]),
    "peak": lambda v: -0.5 * (v["X1"] - 0.4) ** 2 + 0.6 * (v["cover"] == 1),
    "limits": lambda v: 1.2 * np.minimum(v["X1"], np.log(v["X2"])).clip(max=0.7),
}


def landscape(generator):
    """Eight correlated layers, of which two are skewed and one has four classes."""
    arrays = fields(8, generator, correlation=0.5, kind="gaussian", scale=0.08)
    cover = np.digitize(arrays.pop("X8"), [-0.7, 0, 0.8]).astype(float)
    return arrays | {"X2": np.exp(arrays["X2"]), "X5": np.exp(arrays["X5"]), "cover": cover}


def layers(arrays):
    return sdr.Covariates.from_arrays(arrays, SQUARE, categorical=["cover"])


def points(process, count, log_intensity, generator):
    density = sdr.Covariates.from_arrays({"it": np.exp(log_intensity)}, SQUARE)
    return getattr(simulate, process)(count, density, random_state=generator)


def fitted(seed, response, process, events):
    generator = np.random.default_rng(seed)
    arrays = landscape(generator)
    truth = RESPONSES[response](arrays)
    scene = sdr.SpatialScene(points(process, events, truth, generator), layers(arrays))
    return scene.fit(sdr.KernelWPSVM()), arrays, truth


def held(seed, **setting):
    fit, _, truth = fitted(seed, **setting)
    suitability = -np.expm1(-np.exp(truth - np.average(truth, weights=np.exp(truth))))
    band = fit.uncertainty().to_arrays()
    is_held = (band["lower"] <= suitability) & (suitability <= band["upper"])
    thirds = np.digitize(suitability, [1 / 3, 2 / 3])
    return {
        "held": is_held.mean(),
        **{name: is_held[thirds == at].mean() for at, name in enumerate(("low", "middle", "high"))},
        "width": (band["upper"] - band["lower"]).mean(),
    }


SETTINGS = {"response": RESPONSES, "process": PROCESSES, "events": (50, 200, 800, 3200)}


def cells(options):
    return run(held, SETTINGS, 12, options).groupby(["process", "events"]).mean(numeric_only=True)


def change_held(seed, **setting):
    """The first layer rises by half a deviation. The true range holds nine tenths of the events."""
    fit, arrays, truth = fitted(seed, **setting)
    future = arrays | {"X1": arrays["X1"] + 0.5}
    cut = np.quantile(truth, 0.1, weights=np.exp(truth), method="inverted_cdf")
    now, later = truth >= cut, RESPONSES[setting["response"]](future) >= cut
    table, row = sdr.range_change(fit, layers(future)).table, {}
    for change, cells in (("kept", now & later), ("gained", ~now & later)):
        lower, upper = table.loc[change, ["lower", "upper"]]
        row[change] = lower - 1e-9 <= 100 * cells.sum() / now.sum() <= upper + 1e-9
        row[f"{change}, width"] = upper - lower
    return row


def change(options):
    return run(change_held, SETTINGS, 12, options).groupby("events").mean(numeric_only=True)


def claimed(seed, harsh, strays, estimator):
    """The target group keeps out of a third of the window, but for some strays."""
    generator = np.random.default_rng(seed)
    arrays = landscape(generator)
    stress = arrays["X3"] + arrays["X4"] * (harsh == "two layers")
    is_harsh = stress > np.quantile(stress, 2 / 3)
    effort = np.where(is_harsh, np.log(strays + 1e-12), 0.3 * arrays["X6"])
    own = np.where(is_harsh, -50, effort + RESPONSES["peak"](arrays))
    group, events = (
        points("poisson", 3000, effort, generator),
        points("thomas", 100, own, generator),
    )
    fit = sdr.SpatialScene(events, layers(arrays), target_group=group).fit(
        getattr(sdr, estimator)()
    )
    return {
        name: (
            model.suitability(layers(arrays)).to_arrays()["suitability"][is_harsh]
            >= fit.threshold()
        ).mean()
        for name, model in (("suitable", fit.model), ("with no ceiling", fit.model.unclamped()))
    }


def unsearched(options):
    settings = {
        "estimator": ("KernelWPSVM", "IndexModel"),
        "harsh": ("one layer", "two layers"),
        "strays": (0, 0.01),
    }
    return pd.pivot_table(run(claimed, settings, 10, options), index=list(settings))


if __name__ == "__main__":
    report(__doc__, cells, change, unsearched)
