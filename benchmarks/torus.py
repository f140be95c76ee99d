"""The torus-translation test, as Harms et al. (2001, Journal of Ecology 89) define it."""

import numpy as np
from scipy import fft


def pvalues(counts: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Two-sided, as (species, classes), from (species, rows, columns) trees and a map of classes.

    A species' share of the trees in a class is set against that share under every translation of
    the map, of its mirror image, and of both turned by 180°.
    """
    spectra, shares = fft.rfft2(counts).conj(), []
    for axes in [(), (0,), (1,), (0, 1)]:
        maps = fft.rfft2(np.flip(classes, axes) == np.unique(classes)[:, None, None])
        trees = fft.irfft2(spectra[:, None] * maps, classes.shape).round()
        trees = trees.reshape(*trees.shape[:2], -1)
        shares.append(trees / trees.sum(axis=0).clip(1))
    shares = np.concatenate(shares, axis=2)
    tails = (shares >= shares[..., :1]).mean(axis=2), (shares <= shares[..., :1]).mean(axis=2)
    return (2 * np.minimum(*tails)).clip(max=1)
