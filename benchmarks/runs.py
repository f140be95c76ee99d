"""Repeating a measurement over settings and seeds, and printing its tables."""

import argparse
import warnings
from itertools import product

import pandas as pd

import spatialsdr as sdr
from spatialsdr._parallel import run_each

# The defaults were tuned on seeds below this.
FIRST_SEED = 7_000_000


def run(measure, settings: dict, repeats: int, options) -> pd.DataFrame:
    """One row for each combination of the settings and each repeat, on a seed of its own."""
    count = max(round(repeats * options.effort), 1)
    cases = [dict(zip(settings, values, strict=True)) for values in product(*settings.values())]

    def measured(task):
        with warnings.catch_warnings(action="ignore", category=sdr.DataWarning):
            return task[1] | measure(task[0], **task[1])

    tasks = list(enumerate(cases * count, options.seed))
    return pd.DataFrame(run_each(measured, tasks, n_jobs=options.jobs, label=measure.__name__))


def report(description: str, *tables) -> None:
    """Print the tables that the command line names; each is a function of its options."""
    parts = {table.__name__.removesuffix("_table"): table for table in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--effort", type=float, default=1, help="a factor on the repeats")
    parser.add_argument("--seed", type=int, default=FIRST_SEED)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sdr.DataWarning)
    for part in options.parts:
        print(f"{part}\n{parts[part](options).round(4).to_string()}\n", flush=True)
