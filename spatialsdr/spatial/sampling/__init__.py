"""Points of the domain: events, dummies, thinning and folds."""
