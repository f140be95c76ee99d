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
    """The (layers, n) values and class codes of the named columns, and the classes' names.

    In a categorical column a number is a code, and a word is a name. A blank is missing.
    """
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
        is_word = (numbers.isna() & column.notna()).to_numpy()
        words = column[is_word].map(str).astype(object)
        words = words.where(words.map(str.strip) != "")
        ranks, labels = pd.factorize(words, sort=True)
        if len(labels) and name not in categorical:
            raise ValueError(f"Column {name!r} must hold numbers; got {labels[0]!r}.")
        # Negative halves, so that no whole code, here or in a raster, is taken for a word's class.
        codes = np.arange(-len(labels), 0) + 0.5
        values[row] = numbers.to_numpy(dtype=float, na_value=np.nan)
        values[row, is_word] = np.append(codes, np.nan)[ranks]
        named = dict(zip(codes.tolist(), labels, strict=True))
        classes[name] = named if name in categorical else None
    return values, classes
