"""Sufficient dimension reduction on arrays: estimators that know no geometry."""

from .distance import subspace_distance
from .index.model import IndexModel
from .kernel import KernelWPSVM
from .moments import DR, SAVE, SIR
from .neighbours import NNIR, TSE
from .wpsvm import WPSVM

__all__ = [
    "DR",
    "NNIR",
    "SAVE",
    "SIR",
    "TSE",
    "WPSVM",
    "IndexModel",
    "KernelWPSVM",
    "subspace_distance",
]
