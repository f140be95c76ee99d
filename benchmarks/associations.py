"""Associations found on Barro Colorado Island, and false ones where there can be none.

Run ``python -m benchmarks.associations`` with SPATIALSDR_BCI naming the folder of the plot's files,
and SPATIALSDR_SOILS that of huai-kha-khaeng.csv and korup.csv (by default other-soils beside it).
The method was settled on the even-numbered species, in alphabetical order, and on Korup's soils.
"""

import argparse
import os
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import spatialsdr as sdr
from spatialsdr.inference.shift import N_SHIFTS, ShiftTester
from spatialsdr.inference.together import Together, condensing

from .bci import load_plot
from .clumped import kppm

PLOT, TERRAIN = (0, 0, 1000, 500), ["elev", "slope"]
MIRRORS = [(), (0,), (1,), (0, 1)]


@cache
def island():
    return load_plot()


@cache
def species():
    groups = island().events.grouped("sp")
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


def rejections(scene, given=()):
    """The tests of fit_each, without its fits."""
    tester = ShiftTester(scene, N_SHIFTS, 0, given=given)
    shifted = [tester.statistics(events) for events in scene.events.grouped("sp").values()]
    _, together = Together([own @ condensing(tester) for own, _ in shifted]).pvalues()
    alone = np.array([tester.test(*own).pvalue for own in shifted])
    return pd.DataFrame({"alone": alone <= 0.05, "together": together <= 0.05}).assign(
        species=halves(len(alone))
    )


def means(tables, *keys):
    table = pd.concat(tables)
    values = table.drop(columns=list(keys))
    parts = values.groupby([table[key] for key in keys]).mean()
    parts.loc[("all",) * len(keys) if keys[1:] else "all", :] = values.mean()
    return parts


def found():
    community = sdr.fit_each(island(), "sp", sdr.SIR(), cell_size=100)
    passed = community.table[["pvalue_alone", "pvalue", "qvalue"]] <= 0.05
    print(f"{len(passed)} species; the community has p = {community.pvalue:.2g}")
    print(f"The gorillas have p = {sdr.shift_test(sdr.datasets.load_gorillas()).pvalue:.2g}")
    return passed.groupby(halves(len(passed))).sum()


def real_null():
    tables = [rejections(scene_of(species(), soils)).assign(soils=f) for f, soils in other_soils()]
    return means(tables, "soils", "species")


def peer():
    """The real null on five soils, for the reported species of up to 2,500 trees. It needs R."""
    patterns = {name: xy for name, xy in list(species().items())[1::2] if len(xy) <= 2500}
    tables = []
    for forest, soils in list(other_soils())[:: len(MIRRORS)]:
        scene = scene_of(patterns, {name: soils[name] for name in ("Al", "Ca", "K", "Mg", "P")})
        with tempfile.TemporaryDirectory() as folder:
            theirs = kppm(scene.points[["x", "y", "sp"]], scene.covariates, Path(folder))
        tables.append(rejections(scene).assign(kppm=theirs["pvalue"] <= 0.05, species=forest))
    print(f"{len(patterns)} species on each forest's soils")
    return means(tables, "species")


def moved():
    """A third of the species, shifted and mirrored at random, among the others in their places."""
    generator, tables, size = np.random.default_rng(0), [], np.array(PLOT[2:])
    for turn in range(6):
        patterns, is_moved = dict(species()), np.arange(len(species())) % 3 == turn % 3
        for name in np.array(list(patterns))[is_moved]:
            signs = generator.choice([-1, 1], 2)
            patterns[name] = (signs * patterns[name] + generator.random(2) * size) % size
        tables.append(rejections(scene_of(patterns, island().covariates))[is_moved])
    return means(tables, "species")


def given_terrain():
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


def groups():
    """Pairs of species from one half, neither of which can follow another forest's soils."""
    generator, rows, names = np.random.default_rng(0), [], list(species())
    for forest, soils in other_soils():
        for start, half in enumerate(halves(2)):
            for pair in generator.permutation(names[start::2])[:92].reshape(-1, 2):
                scene = scene_of({name: species()[name] for name in pair}, soils)
                pvalue = sdr.compare_groups(scene, "sp", some_layers(generator, soils)).pvalue
                rows.append({"soils": forest, "species": half, "rejected": pvalue <= 0.05})
    return means([pd.DataFrame(rows)], "soils", "species")


def intervals():
    """Idle layers; and a log ratio of 0.4, planted by thinning species of 300 trees or more."""
    generator, rows = np.random.default_rng(1), []
    for forest, soils in other_soils():
        layers = sdr.Covariates.from_arrays(soils, PLOT)
        for half, xy in zip(halves(len(species())), species().values(), strict=True):
            names, row = some_layers(generator, soils), {"soils": forest, "species": half}
            table = sdr.effects(sdr.SpatialScene(xy, layers), names).table
            rows += [row | {"idle excluded": it} for it in 1.0 * (table["pvalue"] <= 0.05)]
            first = soils[names[0]]
            lack = (first.max() - layers.at(xy)[names[0]].to_numpy()) / first.std()
            kept = xy[generator.random(len(xy)) < np.exp(-0.4 * lack)]
            if len(xy) >= 300 and len(kept) >= 30:
                own = sdr.effects(sdr.SpatialScene(kept, layers), names).table.iloc[0]
                truth = np.exp(0.4 * own["deviation"] / first.std())
                covered = 1.0 * (own["lower"] <= truth <= own["upper"])
                rows.append(row | {"planted covered": covered, "estimate": np.log(own["ratio"])})
    return means([pd.DataFrame(rows)], "soils", "species")


PARTS = {
    part.__name__: part
    for part in (found, real_null, peer, moved, given_terrain, groups, intervals)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    warnings.simplefilter("ignore", sdr.DataWarning)
    for part in parser.parse_args().parts:
        print(f"{part}\n{PARTS[part]().round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
