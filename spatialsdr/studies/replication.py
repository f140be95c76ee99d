"""What the studies share: the printed figures, and repeating a measurement over their settings."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._messages import DataWarning, require_count
from .._parallel import run_each

Measure = Callable[..., dict[str, Any]]


def printed_figures(name: str) -> pd.DataFrame:
    return pd.read_csv(
        Path(__file__).with_name(f"printed_{name}.csv"), comment="#", dtype={"table": str}
    )


@dataclass(frozen=True)
class Replication:
    """How often to repeat each setting, from which seed, and in how many processes."""

    count: int
    random_state: int = 0
    n_jobs: int | None = None

    def run(self, measure: Measure, settings: pd.DataFrame, label: str) -> pd.DataFrame:
        """A row for each setting and repeat, indexed by the setting."""
        count = require_count("replications", self.count, most=100_000)
        rows = settings.to_dict("records")
        tasks = [(number, repeat) for number in range(len(rows)) for repeat in range(count)]

        def once(task: tuple[int, int]) -> dict[str, Any]:
            # The label keeps tables from sharing their random numbers.
            generator = np.random.default_rng([self.random_state, *task, *label.encode()])
            with warnings.catch_warnings():
                # A printed recipe may find no direction at all, which counts against it.
                warnings.simplefilter("ignore", DataWarning)
                return rows[task[0]] | measure(generator, **rows[task[0]])

        results = pd.DataFrame(run_each(once, tasks, n_jobs=self.n_jobs, label=label))
        return results.set_index(list(settings.columns))

    def means(
        self, measure: Measure, settings: pd.DataFrame, label: str, *, errors: bool = False
    ) -> pd.DataFrame:
        """Each figure's mean in each setting and, with `errors`, its standard error."""
        groups = self.run(measure, settings, label).groupby(list(settings.columns), sort=False)
        return groups.mean().join(groups.sem().add_suffix(" se")) if errors else groups.mean()
