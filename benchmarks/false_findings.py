"""False findings where the truth is known: python -m benchmarks.false_findings [PART...]"""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

import spatialsdr as sdr
from spatialsdr import simulate

from .runs import report, run

SQUARE = (0, 0, 1, 1)
PROCESSES = ("thomas", "log_gaussian_cox")
SETTINGS = ("square", "trend", "gorillas", "uneven effort", "target group", "separate plots")


def unit_boundary():
    """The gorilla sanctuary, scaled to an area of 1."""
    [outline] = gpd.read_file(sdr.datasets.folder("gorillas") / "boundary.gpkg").geometry
    return shapely.transform(outline, lambda xy: (xy - xy.min(axis=0)) / np.sqrt(outline.area))


def fields(count, generator, bounds=SQUARE, scale=0.1, shape=(64, 64), **options):
    layers = simulate.gaussian_fields(
        count, bounds, scale=scale, shape=shape, random_state=generator, **options
    )
    return layers.to_arrays()


def slope(generator, shape):
    """A plane of deviation 1, in a random direction."""
    turn, (rows, columns) = generator.uniform(0, 2 * np.pi), np.indices(shape)
    plane = np.cos(turn) * rows + np.sin(turn) * columns
    return (plane - plane.mean()) / plane.std()


def scene_of(seed, process, setting="square", scale=0.1, planted=0.0, groups=1):
    """400 events a group on five layers. Only X2 matters, and that by a `planted` log ratio."""
    generator = np.random.default_rng(seed)
    outline, shape = unit_boundary() if setting == "gorillas" else shapely.box(*SQUARE), (64, 64)
    if setting == "separate plots":
        corners = generator.permutation(np.mgrid[:6:2, :6:2].reshape(2, -1).T)[: seed % 7 + 2] / 2
        outline, shape = shapely.union_all(shapely.box(*corners.T, *(corners + 0.5).T)), (125, 125)
    bounds = (0, 0, 2.5, 2.5) if setting == "separate plots" else outline.bounds
    arrays = fields(5, generator, bounds, scale * bounds[2], shape, correlation=0.5 * (not planted))
    if setting == "trend":
        arrays = {name: values + slope(generator, shape) for name, values in arrays.items()}
    layers = sdr.Covariates.from_arrays(arrays, bounds)
    # Effort follows the first layer, which is the case that misleads.
    effort = np.exp(arrays["X1"] * (setting in ("uneven effort", "target group")))
    tables = []
    for group in range(groups):
        broad = 0.7 * slope(generator, shape) * (setting == "trend")
        if setting == "separate plots":
            broad = np.kron(generator.normal(0, 0.5, (5, 5)), np.ones((25, 25)))
        density = {"it": effort * np.exp(broad + planted * arrays["X2"])}
        density = sdr.Covariates.from_arrays(density, bounds)
        xy = getattr(simulate, process)(400, density, window=outline, random_state=generator)
        tables.append(pd.DataFrame(xy, columns=["x", "y"]).assign(group=group))
    searched, options = sdr.Covariates.from_arrays({"effort": effort}, bounds), {}
    if setting == "uneven effort":
        options = {"bias": searched}
    elif setting == "target group":
        options = {"target_group": simulate.poisson(4000, searched, random_state=generator)}
    return sdr.SpatialScene(pd.concat(tables), layers, window=outline, **options)


def rejections(seed, **setting):
    both = scene_of(seed, groups=2, **setting)
    comparison = sdr.compare_groups(both, "group")
    table = pd.concat([own.table for own in comparison.effects.values()])
    tests = [sdr.shift_test(both.subset(f"group == {n}"), n_shifts=999).pvalue for n in (0, 1)]
    return {
        "test": np.mean(np.array(tests) <= 0.05),
        "overall": (table["overall_pvalue"] <= 0.05).mean(),
        "nearby": (table["pvalue"] <= 0.05).mean(),
        "groups": comparison.pvalue <= 0.05,
    }


def size(options):
    settings = {"setting": SETTINGS, "process": PROCESSES, "scale": (0.1, 0.2)}
    return (
        run(rejections, settings, 75, options)
        .groupby("setting")
        .mean(numeric_only=True)
        .iloc[:, 1:]
    )


def covered(seed, **setting):
    row = sdr.effects(scene_of(seed, planted=0.5, **setting)).table.loc["X2"]
    truth = np.exp(0.5 * row["deviation"])
    return {
        "overall": row["overall_lower"] <= truth <= row["overall_upper"],
        "nearby": row["lower"] <= truth <= row["upper"],
        "found overall": row["overall_lower"] > 1,
        "found nearby": row["lower"] > 1,
    }


def coverage(options):
    settings = {"setting": SETTINGS, "process": PROCESSES}
    return run(covered, settings, 50, options).groupby("setting").mean(numeric_only=True)


SHAPES = {
    "line": lambda a, b: a / 2,
    "step": lambda a, b: a > 0.5,
    "belt": lambda a, b: np.abs(a - 0.2) < 0.35,
    "interaction": lambda a, b: (a > 0) == (b > 0.3),
}


def after_given(seed, shape, soil, events):
    """The events and an idle soil both follow the given layers, in the same way."""
    generator = np.random.default_rng(seed)
    a, b = fields(2, generator, scale=0.06, kind="gaussian").values()
    noise, clumps = fields(2, generator, scale=0.03, kind="gaussian").values()
    shared = 1.0 * SHAPES[shape](a, b)
    own = shared + 0.3 * noise
    own = np.where(own > np.median(own), "clay", "sand") if soil == "classes" else own
    density = sdr.Covariates.from_arrays({"it": np.exp(1.4 * shared + clumps / 2)}, SQUARE)
    layers = sdr.Covariates.from_arrays({"a": a, "b": b, "soil": own}, SQUARE)
    scene = sdr.SpatialScene(simulate.poisson(events, density, random_state=generator), layers)
    given = ["a", "b"][: 1 + (shape == "interaction")]
    return {"rejected": sdr.shift_test(scene, "soil", given=given, n_shifts=499).pvalue <= 0.05}


def given(options):
    settings = {"shape": SHAPES, "soil": ("numbers", "classes"), "events": (400, 3000)}
    return run(after_given, settings, 50, options).pivot_table("rejected", "shape", "events")


if __name__ == "__main__":
    report(__doc__, size, coverage, given)
