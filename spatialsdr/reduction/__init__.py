"""Sufficient dimension reduction on arrays: estimators that know no geometry."""

from .algebra.subspaces import subspace_distance
from .index.estimator import IndexModel
from .machines.kernel import KernelWPSVM
from .machines.psvm import PSVM
from .machines.wpsvm import WPSVM
from .moments.inverse import DR, SAVE, SIR
from .moments.neighbours import NNIR, TSE

__all__ = [
    "DR",
    "NNIR",
    "PSVM",
    "SAVE",
    "SIR",
    "TSE",
    "WPSVM",
    "IndexModel",
    "KernelWPSVM",
    "subspace_distance",
]
