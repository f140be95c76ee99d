"""How true the layers' curves and the check of clumping are: python -m benchmarks.curves"""

import numpy as np

import spatialsdr as sdr
from spatialsdr.simulate import gaussian_fields, log_gaussian_cox, poisson, thomas

from .runs import report, run

SQUARE, EVENTS = (0, 0, 1, 1), 600
PROCESSES = {
    "thomas": lambda *args, **seed: thomas(*args, cluster_size=10, spread=0.02, **seed),
    "patchy": lambda *args, **seed: log_gaussian_cox(*args, deviation=0.8, scale=0.05, **seed),
    "independent": poisson,
}


def peaked(seed, process, estimator):
    """A fit to events that peak along the first of three layers, its true response and optimum."""
    generator = np.random.default_rng(seed)
    layers = gaussian_fields(3, scale=0.08, correlation=0.4, random_state=generator)
    values = layers.to_arrays()["X1"]
    optimum = values.mean() + generator.uniform(-1, 1) * values.std()

    def bell(at):
        return np.exp(-(((at - optimum) / (0.8 * values.std())) ** 2) / 2)

    intensity = sdr.Covariates.from_arrays({"intensity": bell(values)}, SQUARE)
    scene = sdr.SpatialScene(PROCESSES[process](EVENTS, intensity, random_state=generator), layers)
    fit = scene.fit(getattr(sdr, estimator)(1))
    return fit, lambda at: bell(at) / bell(values).mean(), optimum


def bands(seed, process, estimator):
    fit, response, optimum = peaked(seed, process, estimator)
    table = sdr.layer_curves(fit).table
    own, others = table[table["layer"] == "X1"], table[table["layer"] != "X1"]
    values, deviation = own["value"].to_numpy(), fit.scene.covariates.to_arrays()["X1"].std()
    truth, scores = response(values), {}
    for kind in ("observed", "partial"):
        miss = abs(values[np.nanargmax(own[kind])] - optimum) / deviation
        lower, upper = own[f"{kind}_lower"], own[f"{kind}_upper"]
        scores |= {
            f"{kind}: optimum off by": miss,
            f"{kind}: within 0.25": miss <= 0.25,
            f"{kind}: covered": ((lower <= truth) & (truth <= upper)).mean(),
            f"{kind}: width / truth at peak": ((upper - lower) / truth).iloc[truth.argmax()],
        }
    is_level = (others["partial_lower"] <= 1) & (others["partial_upper"] >= 1)
    return scores | {"idle layers: covered": is_level.mean()}


def clumping(seed, process, estimator):
    return {"clumping remains": sdr.diagnose(peaked(seed, process, estimator)[0]).pvalue <= 0.05}


def bands_table(options):
    settings = {"process": ("thomas", "patchy"), "estimator": ("IndexModel", "KernelWPSVM")}
    return run(bands, settings, 20, options).groupby("estimator").mean(numeric_only=True).T


def clumping_table(options):
    settings = {"process": PROCESSES, "estimator": ("IndexModel",)}
    return run(clumping, settings, 40, options).groupby("process").mean(numeric_only=True)


if __name__ == "__main__":
    report(__doc__, bands_table, clumping_table)
