"""The gradients that explain a measurement of the events."""

from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.base import clone

from ._display import Prose
from .fit import SceneFit
from .inference.mark_scores import held_out_marks
from .inference.mark_test import mark_pvalue
from .inference.summary import ALPHA
from .modelling.mapping import mapped_layers
from .modelling.marks import Marks
from .modelling.reduction import Described, Reduction
from .modelling.survey import Survey
from .reduction.pipelines import predictors_of
from .spatial.layers.covariates import Covariates


class MarkFit(Described):
    """The result of ``scene.fit(PSVM(), mark=...)``.

    It compares events with one another, so it has no dummies, intensity or suitability.

    Attributes
    ----------
    mark : str
    estimator
        The fitted copy.
    scores : ndarray of shape (n, k)
        The predictors at each event that has the mark.
    marks : ndarray of shape (n,)
    notes : list of str
        What was dropped, changed or assumed about the data.
    """

    def __init__(self, survey: Survey, estimator: Any, mark: str) -> None:
        self._rows = rows = Marks.of(survey, mark)
        self.mark, self.marks, self.notes, self.survey = mark, rows.y, rows.notes, rows.survey
        self.estimator = clone(estimator).fit(rows.X, rows.y)
        self.scores = predictors_of(self.estimator, rows.X)
        if not self.scores.size:
            raise ValueError(f"PSVM found no direction along which {mark!r} changes.")
        window = rows.cleaning(survey.design.encode(survey.typical))
        self.reduction = Reduction.of(rows.cleaning, self.estimator, window)

    def predictors(self) -> Covariates:
        """The predictors as layers, which `write_geotiff` saves."""
        return mapped_layers(self.survey.domain, self.survey.design, self.reduction, self.names)

    @cached_property
    def pvalue(self) -> float:
        """For the hypothesis that the mark, however patchy, ignores the layers."""
        return mark_pvalue(self._rows)

    def evaluate(self, *, cell_size: float | None = None, n_colors: int = 2) -> pd.Series:
        """Score refits on the squares of `SpatialScene.folds` that they have not seen.

        ``correlation`` is the rank correlation of predicted and measured marks, and ``explained``
        the share of their variance. Broad patches raise both by chance; see `pvalue`.
        """
        board = self.survey.folds(cell_size, n_colors=n_colors)
        return held_out_marks(self._rows, self.estimator, board)

    def plot(self) -> Any:
        """Draw the map of each predictor and, beside it, the marks along it."""
        from .plot.marks import mark_panels

        return mark_panels(self.survey, self.predictors(), self.scores, self.marks, self.mark)

    def summary(self) -> Prose:
        """Do the layers predict the mark, and which does the first predictor follow?"""
        score = self.evaluate()
        skill = (
            f"On held-out chessboard squares, predicted and measured {self.mark!r} of "
            f"{len(self.marks):,} events have a rank correlation of {score['correlation']:.2f}, "
            f"and the predictors explain {max(score['explained'], 0):.1%} of its variance."
        )
        chance = f"than other patterns that are as patchy (p = {self.pvalue:.2g})"
        if self.pvalue > ALPHA:
            verdict = (
                f"The mark matches the layers no better {chance}, so there is no clear sign that "
                "they matter. Do not interpret the loadings."
            )
        else:
            own = self.correlations["SP1"]
            closest = (f"{n!r} (r = {own[n]:.2f})" for n in own.abs().nlargest(3).index)
            verdict = (
                f"The mark matches the layers better {chance}. The map of SP1 is most like "
                f"{', '.join(closest)}, and plot() shows how the mark changes along it."
            )
        return Prose("\n\n".join([verdict, skill, *self.notes]))

    def __getattr__(self, name: str) -> Any:
        if hasattr(SceneFit, name) and not hasattr(MarkFit, name) and not name.startswith("_"):
            raise AttributeError(
                f"This needs a fit of where the events are, for its {name!r}; got a fit of the "
                f"mark {self.mark!r}. That has loadings, correlations, predictors(), evaluate(), "
                "plot() and summary()."
            )
        return object.__getattribute__(self, name)

    def _heading(self) -> str:
        return f"{super()._heading()} for {self.mark!r}"
