"""A model from tables of the layers' values, where there is no map to draw dummies from."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._messages import listing, noting, require_column, tell
from ..reduction.index.link import Link
from ..reduction.pipelines import final_step, fit_copy, predictors_of
from .cleaning import Cleaning
from .design import Design
from .extrapolation import TrainingRange
from .extremes import Extremes
from .model import TableModel
from .recipe import Recipe, takes_window
from .reduction import Reduction
from .sample import Sampling
from .tables import table_values

_COORDINATES = ["x", "y"]


def model_of_tables(
    events: pd.DataFrame,
    background: pd.DataFrame,
    target_group: pd.DataFrame | None,
    estimator: Any,
    categorical: list[str],
    seed: int,
) -> TableModel:
    given = {"events": events, "background": background, "target_group": target_group}
    tables = {label: _named(table, label) for label, table in given.items() if table is not None}
    names = [name for name in tables["background"] if name not in (*_COORDINATES, "geometry")]
    if not names:
        raise ValueError("background needs a column for each layer; it has only coordinates.")
    for name in categorical:
        require_column(tables["background"], name)
    classed = {*categorical, *(name for name in names if _is_text(tables["background"][name]))}
    with noting() as notes:
        parts = [_complete(table, names, classed, label) for label, table in tables.items()]
    rows = pd.concat(parts, ignore_index=True)
    source = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    values, classes = table_values(rows, names, classed)
    design = Design.of(classes, [values])
    columns, typical = design.encode(values), values[:, source == source[-1]]
    counts, nowhere = np.ones((source == 0).sum(), dtype=int), np.full((len(rows), 2), np.nan)
    extremes = Extremes.of(typical, [(nowhere, values)], whole=True)
    cleaning = Cleaning.of(design, extremes, typical, values[:, source == 0], counts)
    for note in cleaning.notes:
        tell(note)

    # The last table holds the dummies: the target group, if there is one.
    is_window = (source == 1) & (target_group is not None)
    fitted_rows = ~is_window | takes_window(estimator)
    X, y = cleaning(columns[fitted_rows]), (source[fitted_rows] == 0).astype(int)
    xy = table_values(rows.reindex(columns=_COORDINATES), _COORDINATES, ())[0].T[fitted_rows]
    positions = xy if np.isfinite(xy).all() else None
    seeded, is_window = Recipe(estimator, Sampling(seed=seed)).estimator, is_window[fitted_rows]
    offers = {"is_window": is_window} if is_window.any() else {}
    fitted = fit_copy(seeded, X, y, coordinates=positions, **offers)
    window = columns[source == 1]
    searched = window if target_group is None else columns[source == 2]
    return TableModel.of(
        Reduction.of(cleaning, fitted, X[(y == 0) & ~is_window]),
        final_step(fitted).link_
        if takes_window(estimator)
        else Link.fit(predictors_of(fitted, X), y, positions),
        TrainingRange.of(cleaning, [values]),
        events=(columns[source == 0], counts),
        searched=(searched, np.ones(typical.shape[1])),
        # An area of one for each event makes the background's mean intensity 1.
        window=(window, np.full(len(window), y.sum() / len(window))),
        notes=[*notes, *cleaning.notes],
    )


def _named(table: Any, label: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"{label} must be a DataFrame; got {type(table).__name__}.")
    return pd.DataFrame(table).rename(
        columns=lambda name: low if (low := str(name).lower()) in _COORDINATES else str(name)
    )


def _is_text(column: pd.Series) -> bool:
    """A stray word among numbers is a mistake to report, not a class."""
    filled = column.dropna()
    return column.dtype == "category" or pd.to_numeric(filled, errors="coerce").isna().mean() > 0.5


def _complete(table: pd.DataFrame, names: list[str], classed: set[str], label: str) -> pd.DataFrame:
    # Columns of floats and whole numbers, which are most, need no parsing.
    plain = table.loc[:, ~table.columns.duplicated(keep=False)].select_dtypes(
        ["integer", "floating"]
    )
    values = plain.reindex(columns=names).to_numpy(dtype=float, na_value=np.nan, copy=True).T
    is_other = ~np.isin(names, list(plain.columns))
    try:
        values[is_other] = table_values(table, list(compress(names, is_other)), classed)[0]
    except ValueError as error:
        raise ValueError(
            f"In {label}: {error} Every column of background but x and y is taken for a layer, so "
            "leave out those that are not."
        ) from None
    known = np.isfinite(values)
    if (count := known.all(axis=0).sum()) < len(table):
        tell(
            f"Dropped {len(table) - count:,} of {len(table):,} rows of {label}, which have no "
            f"value in {listing(np.array(names)[~known.all(axis=1)])}."
        )
    if count < 2:
        raise ValueError(f"{label} needs at least 2 complete rows; got {count}.")
    return table.loc[known.all(axis=0), table.columns.isin([*names, *_COORDINATES])]
