"""Screening on some families and testing on the others."""

import tempfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_X_y

from .._types import Array
from .base import Selector, column_blocks, standard_response
from .linear import HOLP
from .mixed import MixedModel, checked_kinship, decorrelate, family_numbers, mixed_model


@dataclass(frozen=True, eq=False, repr=False)
class FamilyTest(MixedModel):
    """A `MixedModel` of the columns that passed a screen.

    Its `table` also has ``adjusted_pvalue``, Bonferroni's over those columns.

    Attributes
    ----------
    screen : selector
        Fitted on `screening_rows`.
    screening_rows, testing_rows : ndarray of int
    """

    screen: Selector
    screening_rows: Array
    testing_rows: Array


def screen_and_test(
    X: ArrayLike,
    y: ArrayLike,
    kinship: ArrayLike,
    screen: Selector | None = None,
    *,
    families: ArrayLike | None = None,
    split: bool = True,
    random_state: int = 0,
) -> FamilyTest:
    """Screen on half of the families, and fit a mixed model of the survivors on the rest.

    Parameters
    ----------
    X : array-like of shape (n, p)
        May be memory-mapped.
    y : array-like of shape (n,)
    kinship : array-like of shape (n, n)
    screen : selector, optional
        By default `HOLP`.
    families : array-like of shape (n,), optional
        A label for each row. By default rows joined by non-zero kinship are a family; a genomic
        matrix, which has no zeros, needs the labels.
    split : bool
        False screens and tests on the same rows, as Datta (2019) does. Those p-values are far
        too small.

    Examples
    --------
    >>> from spatialsdr.simulate import family_data
    >>> data = family_data("S1", n=400, p=1000)
    >>> table = screen_and_test(data.X, data.y, data.kinship).table
    >>> sorted(table.index[table["adjusted_pvalue"] < 0.001])
    [0, 1, 2, 3, 4]
    """
    rows, response = check_X_y(X, y, ensure_all_finite=False, y_numeric=True)
    standard_response(response)
    matrix = checked_kinship(kinship, len(response), y)
    # Refuses a matrix that is not positive semi-definite, in the screening half too.
    decorrelate(matrix, response[:, None])
    screening = testing = np.arange(len(response))
    if split:
        screening, testing = _halves(matrix, families, random_state)
    screen = clone(HOLP() if screen is None else screen).fit(
        _take_rows(rows, screening), response[screening]
    )
    chosen = screen.get_support(indices=True)
    names = np.asarray(getattr(X, "columns", np.arange(rows.shape[1])))[chosen].tolist()
    survivors = pd.DataFrame(rows[np.ix_(testing, chosen)], columns=names)
    model = mixed_model(survivors, response[testing], matrix[np.ix_(testing, testing)])
    adjusted = (model.table["pvalue"] * len(chosen)).clip(upper=1).to_numpy(copy=True)
    adjusted[0] = np.nan
    return FamilyTest(
        model.table.assign(adjusted_pvalue=adjusted), model.variances, screen, screening, testing
    )


def _take_rows(X: Array, rows: Array) -> Array:
    """Some rows of X; of a mapped file, in a temporary file rather than in memory."""
    if len(rows) == len(X):
        return X
    if not isinstance(X.base, np.memmap) and not isinstance(X, np.memmap):
        return X[rows]
    with tempfile.TemporaryFile() as file:
        taken = np.memmap(file, X.dtype, "w+", shape=(len(rows), X.shape[1]))
    for columns, block in column_blocks(X):
        taken[:, columns] = block[rows]
    return taken


def _halves(kinship: Array, families: ArrayLike | None, seed: int) -> tuple[Array, Array]:
    numbers = family_numbers(kinship) if families is None else pd.factorize(np.ravel(families))[0]
    if len(numbers) != len(kinship) or numbers.min() < 0:
        raise ValueError(
            f"families must label all {len(kinship)} rows; got {(numbers >= 0).sum()} labels."
        )
    sizes = np.bincount(numbers)
    if sizes.max() > 0.8 * len(numbers):
        raise ValueError(
            f"Splitting needs separate families, but one holds {sizes.max()} of the {len(numbers)} "
            "rows. Label them with families=."
        )
    # The largest families go first, each to the half that is behind.
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    halves, totals = np.empty(len(sizes), dtype=int), [0, 0]
    for family in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        halves[family] = int(totals[1] < totals[0])
        totals[halves[family]] += sizes[family]
    return np.flatnonzero(halves[numbers] == 0), np.flatnonzero(halves[numbers] == 1)
