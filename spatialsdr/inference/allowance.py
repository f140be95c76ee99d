"""The layers that a test allows for, and what they leave of the others."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._types import Array
from ..modelling.cleaning import Cleaning
from ..reduction.algebra.whitening import standardization
from .lattice import Lattice
from .terms import Terms

# A layer of which the given layers leave less than this share of the variance says nothing new.
_LEAST_NEW = 1e-4


@dataclass(frozen=True)
class Allowance:
    """A regression of each numeric layer on the given layers and their terms.

    It is fitted on fine detail, which is what the test sees. One on the whole maps would also take
    out their chance likeness, which shifted maps would then lose twice over.
    """

    cleaning: Cleaning
    given: list[str]
    terms: Terms
    mean: Array
    inverse_scale: Array
    slopes: Array
    is_new: Array

    @classmethod
    def of(
        cls, cleaning: Cleaning, given: list[str], lattice: Lattice, table: pd.DataFrame
    ) -> "Allowance | None":
        """`table` holds the lattice's cells. None if no given layer varies among them."""
        design = cleaning.design
        if not (terms := Terms.of(design, table, given)).rankings:
            return None
        mean, inverse_scale, _ = standardization(cleaning(table.to_numpy())[:, design.is_numeric])
        unfitted = cls(cleaning, given, terms, mean, inverse_scale, np.empty(0), np.empty(0))
        own, known = unfitted.regressors(table)
        fine = lattice.detail(known)
        slopes = lattice.detail(own) @ fine.T @ np.linalg.pinv(fine @ fine.T, 1e-8, hermitian=True)
        is_new = (own - slopes @ known).var(axis=1) > _LEAST_NEW
        return replace(unfitted, slopes=slopes, is_new=is_new)

    def regressors(self, table: pd.DataFrame) -> tuple[Array, Array]:
        """The standardised numeric layers; and the given layers with their terms. A row each."""
        numeric = self.cleaning.design.numeric
        own = (
            (self.cleaning(table.to_numpy())[:, self.cleaning.design.is_numeric] - self.mean)
            * self.inverse_scale
        ).T
        return own, np.vstack([self.terms(table), own[np.isin(numeric, self.given)]])

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with each numeric layer less its regression."""
        own, known = self.regressors(table)
        left = (own - self.slopes @ known).T * self.is_new
        numeric = self.cleaning.design.numeric
        return table.drop(columns=numeric).join(pd.DataFrame(left, table.index, numeric))
