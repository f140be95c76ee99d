"""Tables 1 to 4 of Zhang et al. (2019), the evidence against them, and a larger sample."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..screening.additive import NEL, NLS, IterativeNEL, IterativeNLS, QaSIS
from ..screening.base import Selector
from ..simulate.tables import AdditiveData, additive_data
from .replication import Replication, printed_figures

_SETTINGS = ["example", "t", "noise", "a"]
_PRINTED_RUNS = 200
# The printed number of columns kept from 100 rows, by example.
_KEPT = {3: 10, 4: 21, 5: 10, 6: 10}
# The active column with the least signal, by example.
_WEAKEST = {3: 1, 4: 0}


def tables(replication: Replication) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table by name. X1, X2, ... and "all" are percentages of runs; "false" is a mean count.

    The oracle's table takes 100 times the replications, and the one for n = 400 five times,
    since a claim rests on each.
    """
    printed = printed_figures("additive")
    printed[printed.filter(regex=r"^X\d").columns] *= 100 / _PRINTED_RUNS
    for number, rows in printed.groupby("table"):
        name = f"additive-table-{number}"
        settings = rows[_SETTINGS].drop_duplicates()
        ours = _by_method(replication.means(_printed_size, settings, name))
        theirs = rows.assign(method="printed " + rows["method"]).set_index([*_SETTINGS, "method"])
        both = pd.concat([theirs, ours])[ours.columns]
        yield name, both.sort_index(level=_SETTINGS, sort_remaining=False)
    yield "additive-oracle", _oracle_table(_times(replication, 100), printed)
    yield "additive-spline-reach", _spline_reach(replication.random_state)
    name, settings = "additive-n-400", pd.DataFrame({"example": [3, 3, 5], "t": [0, 1, 0]})
    yield name, _by_method(_times(replication, 5).means(_larger_size, settings, name))


def _times(replication: Replication, factor: int) -> Replication:
    return replace(replication, count=factor * replication.count)


def _printed_size(generator: np.random.Generator, **setting: Any) -> dict[str, float]:
    kept = _KEPT[setting["example"]]
    selectors = {
        "NEL, literal": NEL(kept, centre="none"),
        "NEL": NEL(kept),
        "NLS": NLS(kept),
        "QaSIS, 0.5": QaSIS(kept),
        "QaSIS, 0.75": QaSIS(kept, quantile=0.75),
        "IterativeNEL": IterativeNEL(kept),
        "IterativeNLS": IterativeNLS(kept),
        "small sample": IterativeNEL(kept, small_sample=True),
    }
    return _outcomes(selectors, additive_data(**setting, random_state=generator))


def _larger_size(generator: np.random.Generator, **setting: Any) -> dict[str, float]:
    selectors: dict[str, Selector] = {
        "IterativeNEL": IterativeNEL(),
        "IterativeNLS": IterativeNLS(),
    }
    return _outcomes(selectors, additive_data(**setting, n=400, random_state=generator))


def _outcomes(selectors: dict[str, Selector], data: AdditiveData) -> dict[str, float]:
    outcomes: dict[str, float] = {}
    for method, selector in selectors.items():
        support = selector.fit(data.X, data.y).get_support()
        found = support[data.active]
        outcomes |= {f"{method}|X{j + 1}": 100.0 * support[j] for j in data.active}
        outcomes[f"{method}|all"] = 100.0 * found.all()
        outcomes[f"{method}|false"] = support.sum() - found.sum()
    return outcomes


def _by_method(means: pd.DataFrame) -> pd.DataFrame:
    """Turn columns named "method|measure" into a row for each method."""
    means.columns = means.columns.str.split("|", expand=True).set_names(["method", None])
    return means.stack("method", future_stack=True)


def _oracle_table(replication: Replication, printed: pd.DataFrame) -> pd.DataFrame:
    # Least squares is the best possible ranking only under normal noise.
    rows = printed[printed["example"].isin(_WEAKEST) & (printed["noise"] != "t4")]
    weakest = [row[f"X{_WEAKEST[row['example']] + 1}"] for row in rows.to_dict("records")]
    claims = rows.assign(weakest=weakest).groupby(_SETTINGS)["weakest"]
    table = pd.DataFrame({"printed, lowest": claims.min(), "printed, highest": claims.max()})
    return table.join(replication.means(_oracle, table.index.to_frame(), "additive-oracle"))


def _oracle(generator: np.random.Generator, **setting: Any) -> dict[str, float]:
    """Know all but which column is the weakest active one, and spend every place on finding it."""
    data = additive_data(**setting, random_state=generator)
    weakest = _WEAKEST[setting["example"]]
    effects = data.curves[weakest](data.X)
    misfit = np.sum((effects - (effects[:, weakest] + data.errors)[:, None]) ** 2, axis=0)
    ahead = np.sum(np.delete(misfit, data.active) < misfit[weakest])
    return {"oracle": 100.0 * (ahead < _KEPT[setting["example"]])}


def _spline_reach(random_state: int) -> pd.DataFrame:
    """How much of each curve of example 6 the splines can express, given no noise at all."""
    data = additive_data(6, n=500_000, p=3, random_state=random_state)
    shares = {
        f"X{j + 1}": 100 * NLS().fit(data.X[:, [j]], curve(data.X[:, j])).scores_[0]
        for j, curve in enumerate(data.curves)
    }
    return pd.DataFrame(shares, index=pd.Index(["% of variance"], name="example 6"))
