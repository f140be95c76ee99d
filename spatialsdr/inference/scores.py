"""How well log intensities tell events from dummies."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import rankdata

from .._types import Array

_BOYCE_WIDTH, _BOYCE_STEPS, _FEWEST_FOR_BOYCE = 0.1, 100, 5


def auc(predicted: Array, y: Array) -> float:
    """The chance that an event scores above a dummy, with ties counting half."""
    events = int(y.sum())
    above = rankdata(predicted)[y == 1].sum() - events * (events + 1) / 2
    return float(above / (events * (len(y) - events)))


def gain(log_intensity: Array, y: Array) -> float:
    """The log likelihood of the events' places, per event, less that of an even intensity."""
    return float(gain_terms(log_intensity, y).sum() / y.sum())


def gain_terms(log_intensity: Array, y: Array) -> Array:
    """Each row's part in the total gain: the Poisson likelihood, scaled to the events' count."""
    dummies = log_intensity[y == 0]
    relative = log_intensity - logsumexp(dummies) + np.log(len(dummies))
    return np.where(y == 1, relative, (1 - np.exp(relative)) * y.sum() / len(dummies))


def boyce(predicted: Array, y: Array) -> float:
    """The continuous Boyce index (Hirzel et al. 2006), on the ranks of the predictions.

    It is the rank correlation between the position of a moving band, which holds a tenth of the
    dummies, and its events per dummy. NaN where the predictions do not vary, or with few events.
    """
    if y.sum() < _FEWEST_FOR_BOYCE:
        return np.nan
    dummies, events = np.sort(predicted[y == 0]), np.sort(predicted[y == 1])
    starts = np.linspace(0, 1 - _BOYCE_WIDTH, _BOYCE_STEPS)
    low, high = np.quantile(dummies, [starts, starts + _BOYCE_WIDTH], method="nearest")
    low[0], high[-1] = -np.inf, np.inf
    found, expected = (
        np.searchsorted(s, high, "right") - np.searchsorted(s, low) for s in (events, dummies)
    )
    ratios = rankdata(found / expected)
    return float(np.corrcoef(starts, ratios)[0, 1]) if np.ptp(ratios) else np.nan


def best_threshold(found: Array, absent: Array) -> float:
    """The least value at which sensitivity and specificity sum to most."""
    cuts = np.unique(found)
    missed, cleared = (np.searchsorted(np.sort(own), cuts) / len(own) for own in (found, absent))
    return float(cuts[np.argmax(cleared - missed)])


def correlation(predicted: Array, marks: Array) -> float:
    """The rank correlation; 0 where either does not vary."""
    ranks = np.array([rankdata(predicted), rankdata(marks)])
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0
