"""Telling class codes from amounts by how they lie on the map."""

import numpy as np

from ..._types import Array

# With no more values than this, their pattern says little.
FEW_CODES = 15
_MOST_CODES = 250


def count_codes(rows: Array) -> int:
    """How many codes some rows of a layer hold; 0 if they look like amounts.

    Codes are whole, and lie in patches that border on any other code. Amounts border on the next.
    """
    known = ~np.isnan(rows)
    if (rows[known] % 1).any():
        return 0
    codes = np.unique(rows[known])
    if len(codes) <= FEW_CODES:
        return len(codes)
    jumps = np.abs(np.diff(np.searchsorted(codes, rows)))[known[:, 1:] & known[:, :-1]]
    borders = jumps[jumps > 0]
    is_patchy = 0 < len(borders) < len(jumps) / 2 and np.median(borders) > max(len(codes) / 10, 2)
    # Sparse counts are patchy too, but all their borders are with the smallest value.
    is_sparse = (rows[known] == codes[0]).mean() > 0.5
    return len(codes) if is_patchy and not is_sparse and len(codes) <= _MOST_CODES else 0
