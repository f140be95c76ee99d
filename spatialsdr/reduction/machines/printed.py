"""The estimators exactly as Datta (2019) prints them. docs/methods.md says why ours differ."""

from .kernel import KernelWPSVM
from .wpsvm import WPSVM


def printed_wpsvm(n_components: int = 2) -> WPSVM:
    """Linear WPSVM with λ = 1, 20 even weights, and no balancing, scaling or shrinkage."""
    return WPSVM(
        n_components,
        cost=1,
        weights="uniform",
        class_weight=None,
        normalize=False,
        shrinkage=0,
        whiten=False,
    )


def printed_kernel_wpsvm(n_components: int = 2) -> KernelWPSVM:
    """Kernel WPSVM on the leading n / 4 eigenfunctions of the exact kernel matrix."""
    return KernelWPSVM(
        n_components,
        kernel="gaussian",
        n_landmarks=None,
        relevance=False,
        shrinkage=0,
        cost=1,
        weights="uniform",
        class_weight=None,
        normalize=False,
    )
