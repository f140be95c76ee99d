"""Whether printed summaries are true, on realistic scenes: python -m benchmarks.findings"""

import argparse
import re
import warnings

import numpy as np
import pandas as pd

import spatialsdr as sdr

from .accuracy import FIRST_SEED, run

SETTINGS = {
    "response": ("monotone", "peaked"),
    "spoiler": ("none", "rare class", "rounded duplicate", "stray cell"),
    "estimator": ("WPSVM", "DR", "IndexModel", "KernelWPSVM"),
}
NUMBER = r"-?\d[\d,]*(?:\.\d+)?"


def verdicts(text: str, cells: pd.DataFrame) -> list[bool]:
    """Whether each direction that a summary states is true.

    `cells` has a row for each cell, with the layers, the fitted predictors, the true predictor
    ``z`` and the true ``intensity``.
    """
    parts = re.split(r"(SP\d) (?=rises|falls|peaks|dips|differs|resembles)", text)
    found = [
        verdict
        for name, words in zip(parts[1::2], parts[2::2], strict=True)
        for verdict in _of_predictor(name, words.split("\n")[0], cells)
    ]
    for layer, first, joint, second in re.findall(
        rf"Places with ([a-z ]+) of ({NUMBER}) (or less|or more|to) ?({NUMBER})?", text
    ):
        first, second = (float(number.replace(",", "") or "nan") for number in (first, second))
        limits = {"or less": (-np.inf, first), "or more": (first, np.inf), "to": (first, second)}
        found.append(_is_dense(cells, cells[layer].between(*limits[joint])))
    for layer, more, fewer in re.findall(r"In (\w+), (\w+) holds .*?, and (\w+)", text):
        means = cells["intensity"].groupby(cells[layer]).mean()
        found.append(means[more] > means[fewer])
    return found


def _of_predictor(name, words, cells):
    ranks, place = cells[name].rank(pct=True), re.search(r"densest ([^,]*)", words)
    place = place[1] if place else ""
    way = place.endswith("high") - place.endswith("low")
    # Where events are said to thicken along the predictor, its layers are claims about intensity.
    # Otherwise they are claims about the true predictor, whose sign is free.
    truth = way * cells["intensity"] if way else np.sign(ranks.corr(cells["z"])) * cells["z"]
    if way:
        yield _is_dense(cells, ranks > 0.9 if way > 0 else ranks < 0.1)
    elif "both ends" in place:
        yield _is_dense(cells, ranks > 0.95) and _is_dense(cells, ranks < 0.05)
    elif place:
        yield _is_dense(cells, cells[name].between(*map(float, re.findall(NUMBER, place)[1:])))
    for verb, layer in re.findall(r"(rises|falls) with ([a-z ]+) \(", words):
        yield (truth.corr(cells[layer].rank()) > 0) == (verb == "rises")
    for verb, layer in re.findall(r"(peaks|dips) at middling ([a-z ]+) \(", words) if way else ():
        is_middle = cells[layer].rank(pct=True).between(0.2, 0.8)
        yield (truth[is_middle].mean() > truth.mean()) == (verb == "peaks")
    for layer, high, low in re.findall(r"by (\w+) \(.*?highest in (\w+), lowest in (\w+)", words):
        means = truth.groupby(cells[layer]).mean()
        yield means[high] > means[low]


def _is_dense(cells, where):
    return cells["intensity"][where].mean() > cells["intensity"].mean()


def cells_of(simulation, fit) -> pd.DataFrame:
    layers = simulation.scene.covariates
    xy = layers.grid.centres().reshape(-1, 2)
    cells = pd.concat([layers.at(xy), fit.predictors().at(xy)], axis=1)
    weights = simulation.basis["SP1"][lambda weight: weight != 0]
    # A mistyped cell is no part of the truth.
    drivers = cells[weights.index].clip(upper=cells[weights.index].quantile(0.999), axis=1)
    intensity = np.exp(simulation.log_intensity.at(xy).iloc[:, 0])
    return cells.assign(z=drivers @ weights, intensity=intensity)


def judged(seed, response, spoiler, estimator):
    warnings.simplefilter("ignore", sdr.DataWarning)
    spoiler = None if spoiler == "none" else spoiler
    simulation = sdr.simulate.realistic(response, spoiler=spoiler, random_state=seed)
    fit = simulation.scene.fit(getattr(sdr, estimator)())
    text, cells = str(fit.summary()), cells_of(simulation, fit)
    found, makeup = verdicts(text, cells), re.search(r"made of\?.*", text)[0]
    weights = simulation.basis["SP1"][lambda weight: weight != 0]
    named = [name in makeup for name in weights.index]
    is_shown = "matter? Yes" in text
    return {
        "wrong": not all(found),
        "shown": is_shown,
        "wrong and shown": is_shown and not all(found),
        "directions": len(found),
        "names a driver": any(named),
        "names both": all(named),
        "directs a driver": any(
            re.search(rf"(with|middling) {name} \(", makeup) is not None
            for name in [*weights.index, *["elevation"] * ("temperature" in weights)]
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="a factor on the 224 patterns")
    parser.add_argument("--seed", type=int, default=FIRST_SEED)
    parser.add_argument("--jobs", type=int, default=-1)
    results = run(judged, SETTINGS, 7, parser.parse_args())
    scores = results.drop(columns=list(SETTINGS))
    tables = [scores.groupby(results[setting]).mean() for setting in SETTINGS]
    overall = scores.mean().to_frame(f"all {len(results)}").T
    print(pd.concat([*tables, overall]).round(3).to_string())


if __name__ == "__main__":
    main()
