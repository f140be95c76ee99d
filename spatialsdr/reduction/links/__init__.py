"""Links: from a few predictors to the log of the events' density over the dummies', or to a mark.

A link is called on (n, k) predictors, reads the first `width` of them, and holds no event's values.
"""
