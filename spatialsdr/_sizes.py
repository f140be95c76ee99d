"""How many rows each kind of work takes. Past a budget, an even sample stands in for the rest."""

#: Events or dummies; more are refused.
MOST_ROWS = 20_000_000
#: Values in one table that is held whole, such as every pixel of every layer.
HELD_VALUES = 50_000_000
#: Rows of a kind in one fit. So many quasi-random points give moments to a thousandth of a
#: deviation, and past so many events it is their clumping that limits the accuracy.
FITTED_ROWS = 100_000
#: Rows of a kind in work that is repeated: folds, refits and links.
REPEATED_ROWS = 20_000
#: Events in work that costs hundreds of operations a row: a kernel, or pairs of events.
COSTLY_ROWS = 10_000
#: Rows of a kind that are enough to search among, or to show a window's gradients.
FEW_ROWS = 3000

# For each appetite of an estimator: dummies for each event, and the fewest and the most.
_DUMMIES = {
    "usual": (4, 2000, FITTED_ROWS),
    "many": (12, 2 * FEW_ROWS, 8000),
    # For curves and pairs, which are counted and not fitted.
    "dense": (4, 2 * REPEATED_ROWS, 4 * FITTED_ROWS),
}


def dummy_count(n_events: int, appetite: str = "usual") -> int:
    """No appetite gets fewer than the usual."""
    return max(
        min(max(each * n_events, fewest), most)
        for each, fewest, most in (_DUMMIES["usual"], _DUMMIES[appetite])
    )
