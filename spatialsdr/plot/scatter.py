"""Events against dummies in the space of the predictors."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from .style import DUMMY, EVENT, axes_or_new, dot_legend, dots, open_frame

if TYPE_CHECKING:
    from ..fit import SceneFit

_MOST_DUMMIES = 20_000


def scatter(fit: "SceneFit", *, ax: Axes | None = None) -> Axes:
    """Events against dummies in the first two predictors; histograms if there is only one.

    These are the rows that were fitted, so they look further apart than new ones would.
    """
    ax = axes_or_new(ax, 5, 4.5)
    events, dummies = fit.scores[fit.sample.y == 1], fit.scores[fit.sample.y == 0]
    if len(fit.names) == 1:
        bins = np.histogram_bin_edges(fit.scores, 40).tolist()
        ax.hist(dummies[:, 0], bins, density=True, color=DUMMY, alpha=0.6)
        ax.hist(events[:, 0], bins, density=True, color=EVENT, histtype="step", linewidth=1.8)
        ax.set(xlabel="SP1", ylabel="density")
    else:
        dummies = np.random.default_rng(0).permutation(dummies)[:_MOST_DUMMIES]
        ax.scatter(*dummies[:, :2].T, color=DUMMY, alpha=0.6, **dots(len(dummies)))
        ax.scatter(*events[:, :2].T, color=EVENT, alpha=0.8, **dots(len(events)))
        ax.set(xlabel="SP1", ylabel="SP2")
    dot_legend(ax, {"events": EVENT, "dummies": DUMMY})
    open_frame(ax)
    return ax
