"""Associations found on Barro Colorado Island, and false ones where there can be none.

Run ``python -m benchmarks.associations`` with SPATIALSDR_BCI naming the folder of the plot's files,
and SPATIALSDR_SOILS that of huai-kha-khaeng.csv and korup.csv (by default other-soils beside it),
and SPATIALSDR_SCBI that of the SCBI plot.
The method was settled on the even-numbered species, in alphabetical order, and on Korup's soils.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.cluster import KMeans

import spatialsdr as sdr
from spatialsdr._parallel import run_each
from spatialsdr.inference.baseline import Given
from spatialsdr.inference.shift_test import ShiftTester
from spatialsdr.inference.together import Condenser, Together, qvalues

from . import scbi, torus
from .bci import load_plot
from .clumped import kppm
from .runs import report

PLOT, TERRAIN = (0, 0, 1000, 500), ["elev", "slope"]
MIRRORS = [(), (0,), (1,), (0, 1)]


@cache
def island():
    return load_plot()


@cache
def species():
    groups = island()._survey.events.grouped("sp")
    return {name: events.xy for name, events in groups.items() if len(events.xy) >= 50}


def other_soils():
    """Each forest's name and its soils as arrays, each way round."""
    beside = Path(os.environ["SPATIALSDR_BCI"]).parent / "other-soils"
    for forest in ("huai-kha-khaeng", "korup"):
        path = Path(os.environ.get("SPATIALSDR_SOILS", beside)) / f"{forest}.csv"
        arrays = sdr.read_covariates(path).to_arrays()
        for axes in MIRRORS:
            yield forest, {name: np.flip(values, axes) for name, values in arrays.items()}


def scene_of(patterns, layers):
    if not isinstance(layers, sdr.Covariates):
        layers = sdr.Covariates.from_arrays(layers, PLOT)
    tables = [pd.DataFrame(xy, columns=["x", "y"]).assign(sp=sp) for sp, xy in patterns.items()]
    return sdr.SpatialScene(pd.concat(tables, ignore_index=True), layers, window=PLOT)


def halves(count):
    return np.where(np.arange(count) % 2, "reported", "tuning")


def tested(scene, given=(), fewest=2, n_shifts=1999):
    """The tests of fit_each, without its fits and effects; and whether it finds a gradient."""
    groups, _ = scene._survey.grouped("sp", fewest)
    tester = ShiftTester(scene._survey, n_shifts, 0, given=Given(tuple(given)))
    condenser, counts = Condenser.of(tester), np.array([own.n_events for own in groups.values()])
    alone, statistics = [], []
    for evidence in map(tester.evidence, groups.values()):
        alone.append(tester.pvalue(evidence))
        statistics.append(condenser(evidence.both))
    together = Together(statistics, counts)
    pvalues = together.pvalues()[1]
    columns = {"alone": alone, "together": pvalues, "FDR": qvalues(pvalues, together.weights)}
    return pd.DataFrame(columns, list(groups)) <= 0.05, len(
        together.gradients(tester, condenser)[1]
    ) > 0


def rejections(scene, given=()):
    table = tested(scene, given)[0].drop(columns="FDR")
    return table.assign(species=halves(len(table)))


def means(tables, *keys):
    table = pd.concat(tables)
    values = table.drop(columns=list(keys))
    parts = values.groupby([table[key] for key in keys]).mean()
    parts.loc[("all",) * len(keys) if keys[1:] else "all", :] = values.mean()
    return parts


def found(options):
    community = sdr.fit_each(island(), "sp", n_jobs=options.jobs)
    passed = community.table[["pvalue_alone", "pvalue", "qvalue"]] <= 0.05
    print(f"{len(passed)} species; the community has p = {community.pvalue:.2g}")
    print(f"Gradients: {community.gradient_pvalues.to_dict()}")
    print(f"The gorillas have p = {sdr.shift_test(sdr.datasets.load_gorillas()).pvalue:.2g}")
    print(f"The recruits of SCBI have p = {sdr.shift_test(scbi.recruits()).pvalue:.2g}")
    return passed.groupby(halves(len(passed))).sum()


def rare_species(_):
    """Findings among the species of 50 trees, without and with those of 5."""
    virginia = sdr.SpatialScene(scbi.trees().query("dbh > 0"), scbi.layers(), window=scbi.PLOT)
    rows = {}
    for name, scene in (("island", island()), ("SCBI", virginia)):
        common, every = (tested(scene, fewest=count, n_shifts=4999)[0]["FDR"] for count in (50, 5))
        kept = every[common.index]
        rows[name] = {"without": common.sum(), "with": kept.sum(), "lost": (common & ~kept).sum()}
    return pd.DataFrame(rows).T


def displaced(generator, xy):
    """Shifted, wrapped and mirrored at random."""
    return (generator.choice([-1, 1], 2) * xy + generator.random(2) * PLOT[2:]) % PLOT[2:]


def anything(options):
    """How often a null community has any finding, or any gradient.

    All species are displaced together, on the island's own layers or on some of another forest's.
    """
    soils, trees = list(other_soils()), scene_of(species(), island().covariates).points
    xy, own = trees.get_coordinates().to_numpy(), island().covariates

    def one(task):
        null, seed = task
        generator = np.random.default_rng(seed)
        arrays = soils[seed % len(soils)][1]
        layers = own if null == "shifted together" else sdr.Covariates.from_arrays(arrays, PLOT)
        moved = pd.DataFrame(displaced(generator, xy), columns=["x", "y"]).assign(
            sp=trees["sp"].to_numpy()
        )
        table, has_gradient = tested(sdr.SpatialScene(moved, layers, window=PLOT), n_shifts=499)
        return {
            "null": null,
            "anything": table["FDR"].any(),
            "a gradient": has_gradient,
            "species": table["together"].mean(),
        }

    seeds = range(options.seed, options.seed + round(200 * options.effort))
    tasks = [(null, seed) for null in ("real null", "shifted together") for seed in seeds]
    return (
        pd.DataFrame(run_each(one, tasks, n_jobs=options.jobs, label="Runs")).groupby("null").mean()
    )


def half_moved(options):
    """Half of the species are displaced, each on its own, among the others in their places."""

    def one(seed):
        generator = np.random.default_rng(seed)
        is_moved = generator.permutation(len(patterns)) % 2 == 1
        own = {
            name: displaced(generator, xy) if moves else xy
            for (name, xy), moves in zip(patterns.items(), is_moved, strict=True)
        }
        table = tested(scene_of(own, layers))[0]
        false = table["FDR"][is_moved].sum() / max(table["FDR"].sum(), 1)
        return table[is_moved].mean().to_dict() | {
            "findings": table["FDR"].sum(),
            "false share": false,
        }

    patterns, layers = species(), island().covariates
    seeds = range(options.seed, options.seed + round(20 * options.effort))
    return pd.DataFrame(run_each(one, seeds, n_jobs=options.jobs, label="Runs")).mean()


def habitat_maps():
    """The island's seven classes; and seven that k-means cuts from each null map of soils."""
    yield (
        "true",
        sdr.read_covariates(
            Path(os.environ["SPATIALSDR_BCI"]) / "habitats.csv", categorical="habitat"
        ),
    )
    for _, soils in other_soils():
        X = np.column_stack([standard(values).ravel() for values in soils.values()])
        classes = KMeans(7, n_init=3, random_state=0).fit_predict(X).reshape(25, 50)
        yield (
            "null",
            sdr.Covariates.from_arrays({"habitat": classes * 1.0}, PLOT, categorical="habitat"),
        )


def torus_translations(_):
    """The share of species found, on maps of classes alone."""
    counts = np.array(
        [
            np.histogram2d(500 - y, x, (25, 50), [(0, 500), (0, 1000)])[0]
            for x, y in map(np.transpose, species().values())
        ]
    )
    rows = []
    for kind, layer in habitat_maps():
        least = torus.pvalues(counts, layer.values_on(layer.grid).reshape(25, 50)).min(axis=1)
        corrected = (7 * least).clip(max=1)
        theirs = {
            "torus, any class": least,
            "torus, Bonferroni": corrected,
            "torus, FDR": false_discovery_control(corrected),
        }
        table = pd.concat(
            [
                pd.DataFrame(theirs, list(species())) <= 0.05,
                tested(scene_of(species(), layer), n_shifts=4999)[0],
            ],
            axis=1,
        )
        rows.append(table.mean().rename(kind))
    return pd.DataFrame(rows).groupby(level=0).mean().T


def real_null(_):
    tables = [rejections(scene_of(species(), soils)).assign(soils=f) for f, soils in other_soils()]
    return means(tables, "soils", "species")


def peer(_):
    """The real null on five soils, for the reported species of up to 2,500 trees. It needs R."""
    patterns = {name: xy for name, xy in list(species().items())[1::2] if len(xy) <= 2500}
    tables = []
    for forest, soils in list(other_soils())[:: len(MIRRORS)]:
        scene = scene_of(patterns, {name: soils[name] for name in ("Al", "Ca", "K", "Mg", "P")})
        with tempfile.TemporaryDirectory() as folder:
            theirs = kppm(scene.points[["x", "y", "sp"]], scene.covariates, Path(folder))
        tables.append(
            rejections(scene).assign(kppm=theirs["pvalue"].to_numpy() <= 0.05, species=forest)
        )
    print(f"{len(patterns)} species on each forest's soils")
    return means(tables, "species")


def given_terrain(_):
    """Three idle layers, each correlated 0.7 with elevation or slope."""
    terrain, tables = island().covariates.select(TERRAIN), []
    heights = [standard(values) for values in terrain.to_arrays().values()]
    centres = terrain.grid.centres().clip(PLOT[:2], PLOT[2:])
    for forest, soils in other_soils():
        # On the terrain's own cells: half a cell off, they would hold terrain that is not given.
        own = sdr.Covariates.from_arrays(soils, PLOT).at(centres)
        idle = {
            name: 0.7 * heights[at % 2]
            + 0.714 * standard(own[name].to_numpy()).reshape(terrain.grid.shape)
            for at, name in enumerate(["Al", "K", "P"])
        }
        scene = scene_of(species(), terrain | sdr.Covariates.from_arrays(idle, terrain.bounds))
        table = rejections(scene, TERRAIN)
        tables.append(table.assign(soils=forest))
    return means(tables, "soils", "species")


def standard(values):
    return (values - values.mean()) / values.std()


def some_layers(generator, soils):
    """One, three, five or eight of the soils."""
    return generator.choice(list(soils), generator.choice([1, 3, 5, 8]), replace=False).tolist()


def groups(_):
    """Pairs of species from one half, neither of which can follow another forest's soils."""
    generator, rows, names = np.random.default_rng(0), [], list(species())
    for forest, soils in other_soils():
        for start, half in enumerate(halves(2)):
            for pair in generator.permutation(names[start::2])[:92].reshape(-1, 2):
                scene = scene_of({name: species()[name] for name in pair}, soils)
                pvalue = sdr.compare_groups(scene, "sp", some_layers(generator, soils)).pvalue
                rows.append({"soils": forest, "species": half, "rejected": pvalue <= 0.05})
    return means([pd.DataFrame(rows)], "soils", "species")


def intervals(_):
    """Idle layers; and a log ratio of 0.4, planted by thinning species of 300 trees or more."""
    generator, rows = np.random.default_rng(1), []
    for forest, soils in other_soils():
        layers = sdr.Covariates.from_arrays(soils, PLOT)
        for half, xy in zip(halves(len(species())), species().values(), strict=True):
            names, row = some_layers(generator, soils), {"soils": forest, "species": half}
            table = sdr.effects(sdr.SpatialScene(xy, layers), names).table
            idle = 1.0 * (table[["overall_pvalue", "pvalue"]] <= 0.05)
            rows += [
                row | cell
                for cell in idle.set_axis(["idle, overall", "idle, nearby"], axis=1).to_dict(
                    "records"
                )
            ]
            first = soils[names[0]]
            lack = (first.max() - layers.at(xy)[names[0]].to_numpy()) / first.std()
            kept = xy[generator.random(len(xy)) < np.exp(-0.4 * lack)]
            if len(xy) >= 300 and len(kept) >= 30:
                own = sdr.effects(sdr.SpatialScene(kept, layers), names).table.iloc[0]
                truth = np.exp(0.4 * own["deviation"] / first.std())
                covered = 1.0 * (own["lower"] <= truth <= own["upper"])
                overall = 1.0 * (own["overall_lower"] <= truth <= own["overall_upper"])
                rows.append(
                    row
                    | {
                        "covered overall": overall,
                        "covered nearby": covered,
                        "estimate": np.log(own["ratio"]),
                    }
                )
    return means([pd.DataFrame(rows)], "soils", "species")


if __name__ == "__main__":
    real = real_null, given_terrain, groups, intervals, peer
    report(__doc__, found, rare_species, torus_translations, half_moved, anything, *real)
