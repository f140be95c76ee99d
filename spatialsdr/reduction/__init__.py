"""Sufficient dimension reduction on arrays: estimators that know no geometry."""

from spatialsdr.reduction.distance import subspace_distance
from spatialsdr.reduction.kernel import KernelWPSVM
from spatialsdr.reduction.moments import DR, SAVE, SIR
from spatialsdr.reduction.wpsvm import WPSVM

__all__ = ["DR", "SAVE", "SIR", "WPSVM", "KernelWPSVM", "subspace_distance"]
