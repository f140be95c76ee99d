"""Tables that already hold the layers' values."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from .._messages import listing
from .._types import Array
from .design import ClassNames


def table_values(
    table: pd.DataFrame, names: list[str], categorical: Collection[str]
) -> tuple[Array, ClassNames]:
    """The (layers, n) values and class codes of the named columns, and the classes' names."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"The table must be a DataFrame; got {type(table).__name__}.")
    table = table.rename(columns=str)
    if faulty := [name for name in names if (table.columns == name).sum() != 1]:
        raise ValueError(
            f"The table needs one column for each layer, and has none or several for "
            f"{listing(faulty)}; its columns are {listing(table.columns)}."
        )
    values = np.empty((len(names), len(table)))
    classes: dict[str, Mapping[float, str] | None] = {}
    for row, name in enumerate(names):
        column = table[name].astype(object) if table[name].dtype == "category" else table[name]
        numbers = pd.to_numeric(column, errors="coerce")
        words = column[numbers.isna() & column.notna()]
        values[row] = numbers.to_numpy(dtype=float, na_value=np.nan)
        classes[name] = {} if name in categorical else None
        if len(words) and name not in categorical:
            raise ValueError(f"Column {name!r} must hold numbers; got {words.iloc[0]!r}.")
        if len(words):
            ranks, labels = pd.factorize(column.map(str, na_action="ignore"), sort=True)
            # Halves, so that no raster's own whole codes can be taken for these classes.
            values[row] = np.where(ranks < 0, np.nan, ranks + 0.5)
            classes[name] = {rank + 0.5: label for rank, label in enumerate(labels)}
    return values, classes
