"""Accuracy and calibration with the defaults: python -m benchmarks.accuracy [PART...]"""

from itertools import product

import numpy as np
import pandas as pd
import shapely
from sklearn.pipeline import make_pipeline

import spatialsdr as sdr
from spatialsdr import simulate
from spatialsdr.inference.bootstrap import aligning
from spatialsdr.inference.scores import auc

from .false_findings import scene_of, unit_boundary
from .runs import report, run

MODELS, SCALES = ("I", "II", "III"), (0.1, 0.2)
RESPONSES = ("monotone", "peaked")
ESTIMATORS = ("IndexModel", "WPSVM", "KernelWPSVM", "SIR", "SAVE", "DR", "NNIR", "TSE")


def errors(seed, **setting):
    simulation = simulate.model(**setting, random_state=seed)
    k = simulation.basis.shape[1]
    return {
        kind.__name__: sdr.subspace_distance(simulation.scene.fit(kind(k)).basis, simulation.basis)
        for kind in (sdr.DR, sdr.WPSVM, sdr.IndexModel)
    }


def error_table(options):
    settings = {
        "name": MODELS,
        "rotate": (False, True),
        "scale": SCALES,
        "p": (5, 10, 20),
        "side": (1, 2),
    }
    table = (
        run(errors, settings, 10, options)
        .groupby(["rotate", "name"])[["DR", "WPSVM", "IndexModel"]]
        .mean()
    )
    return table.assign(ratio=table["IndexModel"] / table["DR"])


def growth_table(options):
    settings = {"name": MODELS, "side": (1, 2, 4), "rotate": (True,)}
    return run(errors, settings, 20, options).pivot_table("IndexModel", "name", "side")


def kernel_skill(seed, **setting):
    simulation = simulate.model(**setting, random_state=seed)
    scene, truth = simulation.scene, simulation.log_intensity
    sample = scene.sample()
    splits = scene.folds().split(sample.X, sample.y, sample.coordinates)
    tests = [sample.take(held_out) for _, held_out in splits]
    return {
        "truth": np.mean([auc(truth.values_at(test.coordinates)[0], test.y) for test in tests]),
        "kernel": sdr.evaluate(scene, {"": sdr.KernelWPSVM()}, n_colors=2)["auc"].iloc[0],
    }


def kernel_table(options):
    results = run(
        kernel_skill, {"name": MODELS[1:], "p": (5, 10, 20), "scale": SCALES}, 20, options
    )
    table = (
        pd.concat([results, results.assign(p="all")])
        .groupby(["name", "p"])[["truth", "kernel"]]
        .mean()
    )
    return table.assign(share=(table["kernel"] - 0.5) / (table["truth"] - 0.5))


def chosen_dimension(seed, **setting):
    simulation = simulate.model(**setting, random_state=seed)
    return {
        "right": sdr.select_dimension(simulation.scene).n_components == simulation.basis.shape[1]
    }


def dimension_table(options):
    results = run(chosen_dimension, {"name": MODELS, "side": (1, 2), "scale": SCALES}, 20, options)
    return results.pivot_table("right", "name", "side")


def unrelated_dimension(seed, **setting):
    return {"zero": sdr.select_dimension(scene_of(seed, **setting)).n_components == 0}


def no_dimension_table(options):
    settings = {"process": ("poisson", "thomas", "log_gaussian_cox"), "scale": SCALES}
    return run(unrelated_dimension, settings, 20, options).groupby("process")[["zero"]].mean()


def detection(seed, **setting):
    return {
        "rejected": sdr.shift_test(
            simulate.model(**setting, side=2, random_state=seed).scene
        ).pvalue
        <= 0.05
    }


def power_table(options):
    return run(
        detection, {"name": MODELS, "p": (5, 10, 20), "scale": SCALES}, 20, options
    ).pivot_table("rejected", "name", "p")


def coverage(seed, estimator, name, **setting):
    simulation = simulate.model(name, **setting, random_state=seed)
    fit = simulation.scene.fit(getattr(sdr, estimator)(simulation.basis.shape[1]))
    intervals = sdr.bootstrap(fit, n_resamples=50)
    window = fit.sample.y == 0
    turned = simulation.basis @ aligning(
        (fit.sample.X[window] @ simulation.basis).to_numpy(), fit.scores[window]
    )
    truth = turned.mul(fit.sample.X[window].std(), axis=0).to_numpy()
    return {
        "covered": ((intervals.lower <= truth + 1e-9) & (truth - 1e-9 <= intervals.upper)).mean(
            axis=None
        )
    }


def coverage_table(options):
    settings = {"scale": SCALES, "side": (1, 2), "rotate": (False, True)}
    pairs = [("WPSVM", "I"), ("SIR", "I"), ("DR", "II"), *product(["IndexModel"], MODELS)]
    results = [
        run(
            coverage,
            {"estimator": [e], "name": [n]} | settings,
            3 if e == "IndexModel" else 8,
            options,
        )
        for e, n in pairs
    ]
    return pd.concat(results).pivot_table("covered", ["estimator", "name"], "side")


def layer_recall(seed, scale, shared):
    """Four of 500 smooth layers matter; shared ones take 70% of their variance from five fields."""
    generator = np.random.default_rng(seed)
    options = {"scale": scale / 128, "shape": (128, 128), "kind": "gaussian"}
    fields = np.array(
        list(simulate.gaussian_fields(505, **options, random_state=generator).to_arrays().values())
    )
    common, fields = fields[:5], fields[5:]
    if shared:
        mixing = generator.normal(size=(500, 5))
        mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
        fields = np.sqrt(0.3) * fields + np.sqrt(0.7) * np.tensordot(mixing, common, 1)
    fields /= fields.std(axis=(1, 2), keepdims=True)
    layers = sdr.Covariates.from_arrays(dict(enumerate(fields)), (0, 0, 1, 1))
    log_intensity = np.tensordot([0.5, -0.5, 0.5, -0.5], fields[:4], 1) - 0.5 * fields[4] ** 2
    intensity = sdr.Covariates.from_arrays({"it": np.exp(log_intensity)}, layers.bounds)
    scene = sdr.SpatialScene(simulate.poisson(1000, intensity, random_state=generator), layers)
    fit = scene.fit(make_pipeline(sdr.screening.HOLP(20), sdr.WPSVM()))
    return {"kept": fit.estimator[0].get_support()[:4].mean()}


def recall_table(options):
    return run(layer_recall, {"scale": (3, 10), "shared": (False, True)}, 20, options).pivot_table(
        "kept", "scale", "shared"
    )


def false_layers(seed, window):
    """Ten clumped patterns on each set of 500 layers, of which none matters."""
    generator = np.random.default_rng(seed)
    outline = shapely.box(0, 0, 1, 1) if window == "square" else unit_boundary()
    layers = simulate.gaussian_fields(
        500, outline.bounds, scale=0.05, kind="gaussian", random_state=generator
    )
    patterns = [simulate.thomas(400, window=outline, random_state=generator) for _ in range(10)]
    results = [
        sdr.screen_layers(sdr.SpatialScene(xy, layers, window=outline), n_shifts=19)
        for xy in patterns
    ]
    return {"any passed": np.mean([bool(result.selected) for result in results])}


def false_layers_table(options):
    return (
        run(false_layers, {"window": ("square", "gorillas")}, 10, options).groupby("window").mean()
    )


def agreement(fit, simulation):
    """The correlation of the first predictor's map with the true predictor's, on clean layers."""
    window = simulation.scene.covariates.to_arrays()
    truth = sum(w * window[name] for name, w in simulation.basis["SP1"].items() if w)
    return abs(np.corrcoef(fit.predictors().to_arrays()["SP1"].ravel(), truth.ravel())[0, 1])


def first_predictor(seed, response):
    simulation = simulate.realistic(response, random_state=seed)
    found = agreement(sdr.analyze(simulation.scene, n_resamples=10).fit, simulation)
    return {"correlation": found, "at least 0.9": found >= 0.9}


def realistic_table(options):
    return run(first_predictor, {"response": RESPONSES}, 50, options).groupby("response").mean()


def spoiled(seed, response):
    clean, results = simulate.realistic(response, random_state=seed), {}
    for spoiler in (None, "rare class", "rounded duplicate", "stray cell"):
        scene = simulate.realistic(response, spoiler=spoiler, random_state=seed).scene
        for name in ESTIMATORS:
            results[name, spoiler or "clean"] = agreement(scene.fit(getattr(sdr, name)(1)), clean)
    return results


def spoilers_table(options):
    means = run(spoiled, {"response": RESPONSES}, 30, options).drop(columns="response").mean()
    table = means.set_axis(pd.MultiIndex.from_tuples(means.index)).unstack()
    return table[["clean"]].join(table.drop(columns="clean").sub(table["clean"], axis=0))


if __name__ == "__main__":
    of_predictors = error_table, growth_table, kernel_table, realistic_table, spoilers_table
    of_checks = dimension_table, no_dimension_table, power_table, coverage_table
    report(__doc__, *of_predictors, *of_checks, recall_table, false_layers_table)
