"""Whether summaries are true, and the same under any seed: python -m benchmarks.findings"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import pdist

import spatialsdr as sdr

from .bci import list_species, load_plot
from .runs import report, run

SETTINGS = {
    "response": ("monotone", "peaked"),
    "spoiler": ("none", "rare class", "rounded duplicate", "stray cell"),
}
N = r"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)"
SHARE = r"(?:[Uu]nder |[Oo]ver )?(\d+)%"
SIZE = rf"{N} times the events \({N} to {N}\)"


def value(text):
    return float(text.replace(",", ""))


def agree(texts, values, within=0.051):
    return np.allclose(list(map(value, texts)), list(values), rtol=within, atol=1e-12)


def leanings(text):
    """Each claim of the evidence, as a covariate and the test's word for its shape."""
    evidence = "".join(re.findall(r"The evidence is .*", text))
    for way, name in re.findall(r"(more|fewer) events in (\w+=\w+)", evidence):
        yield name, way
    for name, end in re.findall(r"more events where ([\w ]+?) is (high|low)", evidence):
        yield name, "more" if end == "high" else "fewer"
    for way, name in re.findall(
        r"(more|fewer) events at middling ([\w ]+?)(?= \(|,|\.| and )", evidence
    ):
        yield name, "peak" if way == "more" else "dip"


def inside(table, where):
    if found := re.fullmatch(r"in (\w+)=(\w+)", where):
        column = table[found[1]]
        return column == value(found[2]) if column.dtype.kind == "f" else column == found[2]
    name, rule = re.fullmatch(r"where (.+?) is (.*)", where).groups()
    ends = [value(end) for end in re.findall(N, rule)]
    low, high = (-np.inf, *ends) if "below" in rule else (*ends, np.inf)[:2]
    return (table[name] >= low - 1e-6) & (table[name] < high - 1e-6)


def checks(analysis, events, cells) -> Iterator[tuple[str, bool]]:
    """Each statement of the summary, and whether the tables, curves and counts bear it out."""
    text, test, ratios = str(analysis.summary()), analysis.test, analysis.effects.table
    verdict, pvalue = re.search(rf"matter\? (Yes|It is not shown) \(p = {N}", text).groups()
    yield "verdict", (verdict == "Yes") == (test.pvalue <= 0.05) and agree([pvalue], [test.pvalue])
    for name, shape in leanings(text):
        row = test.table.loc[name if name in test.table.index else name.split("=")[0]]
        yield "evidence", row["pvalue"] <= 0.05 and row["shape"] == shape
    for found, where, ground in re.findall(
        rf"{SHARE} of the events lie (.*?), against {SHARE}", text
    ):
        counted = 100 * inside(events, where).mean(), 100 * inside(cells, where).mean()
        yield "shares", np.allclose([int(found), int(ground)], counted, atol=1.01)
    for step, number, label, *sizes in re.findall(
        rf"Overall, (?:a rise of {N} in ([\w ]+?) goes with|(\S+) has) {SIZE}[^;]*; between "
        rf"nearby places, [^,]*, (?:a rise of {N}|it) (?:has|goes with) {SIZE}",
        text,
    ):
        row = ratios.loc[number or label]
        columns = ["overall", "overall_lower", "overall_upper", "ratio", "lower", "upper"]
        yield (
            "ratios",
            agree(sizes[:3] + sizes[4:], row[columns])
            and (not step or agree([step], [row["deviation"]])),
        )
    for name, makeup in re.findall(r"(SP\d) goes with (.*?\))\. ", text):
        for way, layer, r in re.findall(rf"(high|low|classes of) ([\w ]+?) \(r = {N}\)", makeup):
            own = analysis.fit.correlations.loc[layer, name]
            yield "correlations", abs(value(r) - own) < 0.006 and (way == "low") == (own < 0)
    ends = re.findall(rf"is {N} at its 10th percentile and {N} at its 90th", text)
    for stated, (_, curve) in zip(ends, analysis.curves.table.groupby("predictor"), strict=False):
        yield "curves", agree(stated, np.interp([10, 90], curve["percentile"], curve["intensity"]))
    auc = analysis.comparison["auc"][analysis.settings["intensity from"]]
    yield "skill", f"AUC {auc:.2f}" in text
    if pairs := re.search(
        rf"{N} pairs of events lie within {N} (k?)", analysis.diagnosis.summary()
    ):
        reach = value(pairs[2]) * (1000 if pairs[3] else 1)
        yield (
            "pairs",
            abs(value(pairs[1]) - (pdist(analysis.scene.points.get_coordinates()) <= reach).sum())
            <= 2,
        )


def is_true(cells, name, shape):
    """By the true intensity, over the window."""
    layer, _, label = name.partition("=")
    if label:
        return (
            cells["intensity"][inside(cells, f"in {name}")].mean() > cells["intensity"].mean()
        ) == (shape == "more")
    ranks = cells[layer].rank(pct=True)
    ranks = ranks if shape in ("more", "fewer") else -((ranks - 0.5) ** 2)
    return (ranks.corr(cells["intensity"]) > 0) == (shape in ("more", "peak"))


def judged(seed, response, spoiler):
    simulation = sdr.simulate.realistic(
        response, spoiler=None if spoiler == "none" else spoiler, random_state=seed
    )
    scene, xy = simulation.scene, simulation.scene.covariates.grid.centres()
    analysis, intensity = sdr.analyze(scene, n_resamples=10), simulation.log_intensity.at(xy)
    cells = scene.covariates.at(xy).assign(intensity=np.exp(intensity.iloc[:, 0]))
    found = list(checks(analysis, scene.covariates.at(scene.points.get_coordinates()), cells))
    if faults := [kind for kind, holds in found if not holds]:
        print(seed, faults, analysis.summary())
    claims = list(leanings(str(analysis.summary())))
    weights = simulation.basis["SP1"][lambda weight: weight != 0]
    return Counter(kind for kind, _ in found) | {
        "summaries": 1,
        "at odds": len(faults),
        "shown": int(analysis.test.pvalue <= 0.05),
        "name a driver": int(any(name in weights for name, _ in claims)),
        "wrong way": int(not all(is_true(cells, *claim) for claim in claims)),
    }


def sentences(options):
    return run(judged, SETTINGS, 25, options).drop(columns=list(SETTINGS)).sum()


def seeds(options):
    """How many of ten seeds give the commonest method, number of gradients and layers named."""
    plot = load_plot()
    scenes = {"gorillas": sdr.datasets.load_gorillas(), "bei": sdr.datasets.load_bei()}
    scenes |= {name: plot.subset(f"sp == '{name}'") for name in list_species(plot)[1::2][:5]}

    def story(_, name, seed):
        analysis = sdr.analyze(scenes[name], n_resamples=10, random_state=seed)
        alike = re.findall(r"(\w+) \(r = ", analysis.findings["What are they made of?"])
        named = (
            analysis.findings["Does habitat matter?"],
            analysis.findings["Where are the events?"],
        )
        told = analysis.method, analysis.dimension.n_components, named
        return {
            "story": str(told),
            "and the map's method": str((told, analysis.settings["intensity from"])),
            "and the gradients' layers": str((told, sorted(alike))),
        }

    table = run(story, {"name": scenes, "seed": range(10)}, 1, options).drop(columns="seed")
    return table.groupby("name", sort=False).agg(lambda own: own.value_counts().max())


if __name__ == "__main__":
    report(__doc__, sentences, seeds)
