"""Sufficient dimension reduction on arrays: estimators that know no geometry."""

from .algebra.directions import subspace_distance
from .index.estimator import IndexModel
from .machines.kernel import KernelWPSVM, printed_kernel_wpsvm
from .machines.psvm import PSVM
from .machines.wpsvm import WPSVM, printed_wpsvm
from .moments import DR, NNIR, SAVE, SIR, TSE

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
    "printed_kernel_wpsvm",
    "printed_wpsvm",
    "subspace_distance",
]
