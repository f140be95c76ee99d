"""Events against dummies in the space of the predictors."""

import numpy as np
from matplotlib.axes import Axes

from ..modelling.fit import Fit
from .style import DUMMY, EVENT, axes_or_new, dot_legend, dots, open_frame


def scatter(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Events against dummies in the first two predictors; histograms if there is only one.

    These are the rows that were fitted, so they look further apart than new ones would.
    """
    ax = axes_or_new(ax, 5, 4.5)
    events, dummies = fit.scores[fit.sample.y == 1], fit.scores[fit.sample.y == 0]
    legend = {"dummies": DUMMY, "events": EVENT}
    if len(fit.names) == 1:
        bins = np.histogram_bin_edges(fit.scores, 40).tolist()
        ax.hist(dummies[:, 0], bins, density=True, color=DUMMY, alpha=0.6)
        ax.hist(events[:, 0], bins, density=True, color=EVENT, histtype="step", linewidth=1.8)
        ax.set(xlabel="SP1", ylabel="density")
    else:
        for name, rows, most in (("dummies", dummies, 6000), ("events", events, 2000)):
            # More would only hide one another.
            shown = np.random.default_rng(0).permutation(rows)[:most]
            color = legend.pop(name)
            ax.scatter(*shown[:, :2].T, color=color, alpha=0.7, **dots(len(shown)))
            legend[name if len(rows) <= most else f"{most:,} of the {name}"] = color
        ax.set(xlabel="SP1", ylabel="SP2")
    dot_legend(ax, legend)
    open_frame(ax)
    return ax
