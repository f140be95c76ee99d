"""Sufficient dimension reduction on arrays: estimators that know no geometry."""

from .distance import subspace_distance
from .kernel import KernelWPSVM
from .moments import DR, SAVE, SIR
from .wpsvm import WPSVM

__all__ = ["DR", "SAVE", "SIR", "WPSVM", "KernelWPSVM", "subspace_distance"]
