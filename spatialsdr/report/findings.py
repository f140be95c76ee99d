"""A fit's findings in plain words. They are read off its checks, and work nothing out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._messages import in_words
from ..inference.bootstrap import Bootstrap
from ..inference.curves import ResponseCurves
from ..inference.dimension import Dimension
from ..inference.effects import Effects
from ..inference.shift_test import ALPHA, ShiftTest
from ..modelling.fit import Fit
from ..spatial.sampling.folds import PlacesOut
from .layers import LayerSentences
from .words import Words, cautions, chance, number

# A layer is named as like a gradient from this correlation, and so many are.
_ALIKE, _MOST_ALIKE = 0.3, 3
_ENDS, _COUNTS = (10, 90), ("One", "Two", "Three")
# A gradient that is this like a layer of classes has few values, and so no curve to quote.
_STEPPED = 0.9


@dataclass(frozen=True)
class Findings:
    """The checks of one fit, read together. A check that could not be run is None."""

    fit: Fit
    test: ShiftTest | None
    test_given: ShiftTest | None
    effects: Effects | None
    dimension: Dimension | None
    scores: pd.Series | None
    curves: ResponseCurves | None
    #: How much of the map the gradients carry, where another estimator made it.
    share: float | None = None

    @property
    def is_doubted(self) -> bool:
        """Whether the shift test leaves room for chance, which no other check can then rule out."""
        return self.test is not None and self.test.pvalue > ALPHA

    @property
    def established(self) -> list[str]:
        """The predictors that neither the shift test nor the held-out squares put in doubt."""
        count = self.dimension.n_components if self.dimension else None
        return [] if self.is_doubted else self.fit.gradients.names[:count]

    def supported(self, intervals: Bootstrap | None) -> Bootstrap | None:
        """The intervals of the established predictors alone."""
        if intervals is None or not self.established:
            return None
        lower, upper = (
            limits[self.established].reindex(columns=self.fit.gradients.names)
            for limits in (intervals.lower, intervals.upper)
        )
        return replace(intervals, lower=lower, upper=upper)

    def answers(self) -> dict[str, str]:
        """An answer for each question whose check could be run."""
        survey = self.fit.survey
        answers, subject = cautions(survey), Words.of(survey).subject
        if self.test is not None:
            layers = LayerSentences(survey, self.test, self.effects)
            answers["Does habitat matter?"] = self._verdict(layers)
            if self.test_given is not None:
                others = [name for name in self.test_given.given if name not in self.test.given]
                after = LayerSentences(survey, self.test_given, self.effects)
                answers[f"Do the other layers matter after {in_words(others)}?"] = self._verdict(
                    after
                )
            where = (
                "Where are the events?" if survey.response is None else f"What goes with {subject}?"
            )
            answers[where] = layers.contrasts()
        answers |= {
            "How many gradients?": self._count(),
            "What are they made of?": self._makeup(),
            "How well do they predict?": self._skill(),
        }
        return {question: answer for question, answer in answers.items() if answer}

    def _verdict(self, layers: LayerSentences) -> str:
        test = layers.test
        given = f", given {in_words(test.given)}" if test.given else ""
        basis = f"{chance(test.pvalue)} from {test.n_shifts:,} random shifts{given}"
        if test.pvalue <= ALPHA:
            return f"Yes ({basis}). {layers.evidence()}"
        return (
            f"It is not shown ({basis}). The same pattern, moved elsewhere, can fit the layers as "
            "well. That does not mean that they play no part."
        )

    def _count(self) -> str:
        if self.dimension is None:
            return ""
        found, names = self.dimension.n_components, self.fit.gradients.names
        if not found:
            reason = "" if self.is_doubted else "Held-out events show too little gain. "
            return f"{reason}None is established, so what follows only describes this one pattern."
        answer = f"{_COUNTS[found - 1]}. A further one would add too little."
        if found == self.dimension.table.index.max() > 2 or found == len(
            self.fit.survey.design.columns
        ):
            answer = f"{_COUNTS[found - 1]}, the most that was tried."
        if len(names) > found:
            return f"{answer} The fit's {in_words(names[found:])} may be noise."
        return answer if len(names) == found else f"{answer} The fit has only {len(names)}."

    def _makeup(self) -> str:
        survey, sentences = self.fit.survey, []
        for name in self.established or ["SP1"]:
            alike = likeness(self.fit.gradients.by_layer[name], survey.design.categorical)
            sentences += [f"{name} {alike}.", self._response(name)]
        if self.share is not None:
            subject = "The gradients carry" if len(self.fit.gradients.names) > 1 else "It carries"
            sentences.append(f"{subject} {max(self.share, 0):.0%} of the variation in the map.")
        return " ".join(filter(None, sentences))

    def _response(self, name: str) -> str:
        classed = self.fit.gradients.by_layer[name][self.fit.survey.design.categorical]
        if self.curves is None or self.is_doubted or (classed > _STEPPED).any():
            return ""
        curve = self.curves.table[self.curves.table["predictor"] == name]
        ends = np.interp(_ENDS, curve["percentile"], curve["intensity"])
        middle = curve[curve["percentile"].between(*_ENDS)]
        peak = (
            f", and reaches {number(middle['intensity'].max())} between"
            if middle["intensity"].max() > max(ends) + np.ptp(curve["intensity"]) / 5
            else ""
        )
        what = (
            "density over its mean"
            if self.fit.survey.response is None
            else self.curves._scale.label
        )
        return (
            f"The held-out {what} is {number(ends[0])} at its {_ENDS[0]}th percentile and "
            f"{number(ends[1])} at its {_ENDS[1]}th{peak}."
        )

    def _skill(self) -> str:
        if self.scores is None:
            return ""
        survey, scores = self.fit.survey, self.scores
        unseen = (
            "At places" if isinstance(survey.held_out(), PlacesOut) else "On chessboard squares"
        )
        if survey.kind == "mark":
            is_skilled = scores["correlation"] > scores["correlation_sd"]
            answer = (
                f"predicted and measured {survey.response!r} have a rank correlation of "
                f"{scores['correlation']:.2f}, and the layers explain "
                f"{max(scores['explained'], 0):.0%} of its variance."
            )
        else:
            auc, spread = scores["auc"], scores["auc_sd"]
            pair = "an event outscores a " + (
                "target-group record" if survey.has_records else "random place"
            )
            if survey.response is not None:
                pair = f"a row with {survey.response!r} outscores one without"
            is_skilled = auc - spread > 0.5
            answer = (
                f"{pair} {auc:.0%} of the time (AUC {auc:.2f}, spread over folds {spread:.2f}; "
                "0.50 is chance)."
            )
        fit = "fit" if self.share is None else "map's fit"
        doubt = " Nearby places are alike, so this does not overturn the test."
        doubt *= bool(self.is_doubted and is_skilled)
        return f"{unseen} left out of the {fit}, {answer}{doubt}"


def likeness(correlations: pd.Series, classed: list[str]) -> str:
    """What a gradient's map is like, from its correlation with each layer's."""
    closest = correlations.abs().nlargest(_MOST_ALIKE)
    named = [
        f"the classes of {layer} (r = {r:.2f})"
        if layer in classed
        else f"{'high' if r > 0 else 'low'} {layer} (r = {r:.2f})"
        for layer, r in correlations[closest.index[closest >= _ALIKE]].items()
    ]
    return f"goes with {in_words(named)}" if named else "is like no single layer"
