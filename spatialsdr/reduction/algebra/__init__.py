"""The linear algebra that the estimators share."""
