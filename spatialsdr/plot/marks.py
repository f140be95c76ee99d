"""A measurement of the events, along the predictors that explain it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._types import Array
from ..modelling.survey import Survey
from ..spatial.layers.covariates import Covariates
from .figures import panels
from .frame import height_over_width
from .maps import draw_layer
from .style import DUMMY, EVENT, dots, literal, open_frame, ratio_axis

_MOST_DOTS, _MOST_BINS, _PER_BIN = 3000, 12, 25


def mark_panels(
    survey: Survey, predictors: Covariates, scores: Array, marks: Array, mark: str
) -> Figure:
    shape = height_over_width(survey.domain.bounds, survey.crs)
    figure, axes = panels(2 * len(predictors), 2, 5.2, max(0.7 + 4 * shape, 3))
    for number, name in enumerate(predictors.names):
        draw_layer(predictors.select(name), survey.domain, axes[2 * number], "viridis", name)
        _trend(axes[2 * number + 1], scores[:, number], marks)
        axes[2 * number + 1].set(xlabel=name, ylabel=literal(mark))
    return figure


def _trend(ax: Axes, predictor: Array, marks: Array) -> None:
    shown = np.random.default_rng(0).permutation(len(marks))[:_MOST_DOTS]
    ax.scatter(predictor[shown], marks[shown], color=DUMMY, alpha=0.6, **dots(len(shown)))
    count = int(np.clip(len(marks) // _PER_BIN, 2, _MOST_BINS))
    bins = np.searchsorted(np.quantile(predictor, np.arange(1, count) / count), predictor)
    middles = pd.Series(predictor).groupby(bins).median()
    low, median, high = (pd.Series(marks).groupby(bins).quantile(q) for q in (0.25, 0.5, 0.75))
    ax.fill_between(middles, low, high, color=EVENT, alpha=0.25, linewidth=0)
    ax.plot(middles, median, color=EVENT, marker="o", markersize=3)
    ax.set_title("Median and quartiles of the fitted events", loc="left", fontsize="small")
    # Sizes are skewed, and a few giants would flatten the trend.
    if marks.min() > 0 and marks.max() > 30 * marks.min():
        ax.set_yscale("log")
        ratio_axis(ax.yaxis)
    open_frame(ax)
