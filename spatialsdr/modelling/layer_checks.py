"""Layers that a fit copes with, but that the user should know about."""

import numpy as np

from .._messages import listing, tell
from .._types import Array
from ..reduction.algebra.whitening import redundant_columns
from .sample import Sample


def name_doubtful_layers(sample: Sample, numeric: list[str]) -> None:
    """Warn of numeric layers that are constant, repeat others, or look like class codes."""
    # With thousands of layers, collinearity is expected and screening deals with it.
    if not 0 < len(numeric) <= 200:
        return
    rows = sample.X.to_numpy()[:: len(sample) // 50_000 + 1]
    if len(numeric) < rows.shape[1]:
        rows = rows[:, sample.X.columns.isin(numeric)]
    constant, collinear = redundant_columns(rows)
    if constant.any():
        tell(f"Constant in the window, so left out: {listing(np.array(numeric)[constant])}.")
    if collinear.any():
        tell(
            f"{listing(np.array(numeric)[collinear])} are exact combinations of one another. "
            "The fit allows for it, but their loadings cannot be told apart; leave one out."
        )
    coded = [name for name, column in zip(numeric, rows.T, strict=True) if _looks_coded(column)]
    if coded:
        tell(
            f"Only a few whole numbers occur in {listing(coded)}, and they are taken as amounts. "
            "If they are class codes, read them with categorical=."
        )


def _looks_coded(column: Array) -> bool:
    return (
        not (column[:100] % 1).any() and not (column % 1).any() and 2 < len(np.unique(column)) <= 15
    )
