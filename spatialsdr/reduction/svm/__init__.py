"""An exact solver for weighted linear SVMs. docs/solver.md derives it."""

from .path import SVMPath, solve_weighted_svms

__all__ = ["SVMPath", "solve_weighted_svms"]
