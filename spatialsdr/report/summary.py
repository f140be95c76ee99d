"""A fit's findings in plain words."""

from dataclasses import dataclass, replace

import pandas as pd

from .._display import Prose
from .._messages import in_words
from .._parallel import Attempts
from ..inference.bootstrap import Bootstrap
from ..inference.curves import ResponseCurves, response_curves
from ..inference.dimension import Dimension, held_out_dimension
from ..inference.effects import Effects
from ..inference.evaluation import held_out_scores
from ..inference.shift import ALPHA, ShiftTest, shift_test
from ..modelling.fit import Fit
from ..modelling.survey import Survey
from .leanings import Leanings
from .makeup import Likeness, describe_makeup, likenesses
from .whereabouts import describe_curve, describe_layer, describe_reversals

_MOST_PLACED, _MOST_CLEAR = 3, 6
# In standard errors.
_CLEAR_GAIN = 2


def summarize(fit: Fit) -> Prose:
    """Run the checks that a fit's summary needs, by the fit's own recipe."""
    survey, seed, attempt = fit.survey, fit.recipe.sampling.seed, Attempts()
    test = attempt("Shift test", lambda: shift_test(survey, random_state=seed))
    dimension = attempt(
        "Dimension", lambda: held_out_dimension(fit, survey.folds(), ALPHA if test else 1)
    )
    scores = attempt("Held-out scores", lambda: held_out_scores({"": fit}, survey.folds()).iloc[0])
    curves = attempt("Response curves", lambda: response_curves(fit, random_state=seed))
    return Findings(fit, test, dimension, scores, curves).as_prose(attempt.reasons)


def caution_of(survey: Survey) -> dict[str, str]:
    """What must be read before any answer."""
    return {"Caution:": survey.caution} if survey.caution else {}


def notes_of(survey: Survey) -> list[str]:
    """The survey's notes, less the caution that stands above them."""
    return [note for note in survey.notes if note != survey.caution]


@dataclass(frozen=True)
class Findings:
    """The checks of one fit, read together. A check that could not be run is None."""

    fit: Fit
    test: ShiftTest | None
    dimension: Dimension | None
    scores: pd.Series | None
    curves: ResponseCurves | None
    intervals: Bootstrap | None = None
    test_given: ShiftTest | None = None
    effects: Effects | None = None

    @property
    def is_doubted(self) -> bool:
        """Whether the shift test leaves room for chance, which no other check can then rule out."""
        return self.test is not None and self.test.pvalue > ALPHA

    @property
    def established(self) -> list[str]:
        """The predictors that neither the shift test nor the held-out squares put in doubt."""
        count = self.dimension.n_components if self.dimension else None
        return [] if self.is_doubted else self.fit.gradients.names[:count]

    @property
    def supported_intervals(self) -> Bootstrap | None:
        """The intervals of the established predictors alone."""
        if self.intervals is None or not self.established:
            return None
        lower, upper = (
            limits[self.established].reindex(columns=self.fit.gradients.names)
            for limits in (self.intervals.lower, self.intervals.upper)
        )
        return replace(self.intervals, lower=lower, upper=upper)

    def answers(self) -> dict[str, str]:
        """An answer for each question whose check could be run."""
        named = {name: likenesses(self.fit, name) for name in self._readable()}
        answers = caution_of(self.fit.survey) | {
            "Does habitat matter?": self._habitat(),
            **self._after_given(),
            "How many gradients?": self._gradients(),
            "What are they made of?": " ".join(self._predictor(*it) for it in named.items()),
            "Where are the events?": self._places(named),
            "How well do they predict?": self._skill(),
        }
        return {question: answer for question, answer in answers.items() if answer}

    def as_prose(self, not_done: list[str]) -> Prose:
        lists = {"About the data:": notes_of(self.fit.survey), "Not done:": not_done}
        paragraphs = self.answers() | {head: " ".join(it) for head, it in lists.items() if it}
        return Prose("\n\n".join(f"{head} {text}" for head, text in paragraphs.items()))

    def _readable(self) -> list[str]:
        """SP1, and the later predictors whose held-out gain is beyond doubt.

        One that barely helps mostly mends the shape of the first, by a contrast of the same layers
        that reads as their opposite effect.
        """
        if self.dimension is None:
            return ["SP1"]
        table = self.dimension.table
        is_clear = table["improvement"] > _CLEAR_GAIN * table["improvement_se"]
        return ["SP1", *(name for at, name in enumerate(self.established[1:], 2) if is_clear[at])]

    def _habitat(self) -> str:
        if self.test is None:
            return ""
        evidence = f"p = {self.test.pvalue:.2g}, from {self.test.n_shifts:,} random shifts"
        if self.is_doubted:
            return (
                "It is not shown. The same pattern, moved elsewhere, can fit the layers as well "
                f"({evidence}). That does not mean that habitat plays no part."
            )
        return (
            f"Yes. The pattern fits the layers better in place than moved elsewhere ({evidence})."
        )

    def _after_given(self) -> dict[str, str]:
        if (test := self.test_given) is None:
            return {}
        answer = f"It is not shown (p = {test.pvalue:.2g})."
        if test.pvalue <= ALPHA:
            answer = f"Yes (p = {test.pvalue:.2g}), most clearly {test.table['pvalue'].idxmin()}."
        return {f"Do the other layers matter after {in_words(test.given)}?": answer}

    def _gradients(self) -> str:
        if self.dimension is None:
            return ""
        found, fitted = self.dimension.n_components, len(self.fit.gradients.names)
        if not found:
            reason = "" if self.is_doubted else "Held-out squares show too little gain. "
            return f"{reason}None is established, so what follows only describes this one pattern."
        answer = f"Held-out squares support {found}."
        if slight := [name for name in self.established if name not in self._readable()]:
            answer += f" The gain from {in_words(slight)} is too slight to interpret."
        if fitted > found:
            return f"{answer} The fit's {in_words(self.fit.gradients.names[found:])} may be noise."
        return answer if fitted == found else f"{answer} The fit has only {fitted}."

    def _predictor(self, name: str, named: list[Likeness]) -> str:
        sentences = [describe_makeup(name, named)]
        if self.curves is not None:
            table = self.curves.table
            if (response := describe_curve(name, table[table["predictor"] == name])) is None:
                # Directions would be read as the events' preferences.
                layers = in_words([it.layer for it in named] or ["no single layer"])
                return f"{name} resembles {layers}, but events show no clear response to it."
            leanings = Leanings.of(self.fit, self.curves.block_size)
            # With no trend of its own, a contrast of layers that earlier predictors follow would
            # read as their opposite effect.
            readable = self._readable()
            earlier = [] if response.way else readable[: readable.index(name)]
            told = {
                layer
                for other in earlier
                for it in likenesses(self.fit, other)
                for layer in (it.layer, *it.twins)
            }
            unsure = [
                it.layer
                for it in named
                if it.layer in told or not leanings.bear_out(it, response.way)
            ]
            sentences = [describe_makeup(name, named, unsure), response.sentence]
        if self.intervals is not None and name in self.established:
            sentences.append(_own_effects(self.fit, name, self.intervals))
        return " ".join(sentences)

    def _places(self, named: dict[str, list[Likeness]]) -> str:
        layers = list(dict.fromkeys(it.layer for group in named.values() for it in group))
        if self.curves is not None:
            layers = list(filter(Leanings.of(self.fit, self.curves.block_size).responds, layers))
        described = {layer: describe_layer(self.fit.survey, layer) or "" for layer in layers}
        placed = [layer for layer in layers if described[layer]][:_MOST_PLACED]
        sentences = [described[layer] for layer in placed]
        if self.effects and not self.is_doubted:
            sentences += describe_reversals(self.fit, placed, self.effects)
        return " ".join(sentences)

    def _skill(self) -> str:
        if self.scores is None:
            return ""
        auc, spread = self.scores["auc"], self.scores["auc_sd"]
        answer = (
            "On chessboard squares left out of the fit, an event outscores a random place "
            f"{auc:.0%} of the time (AUC {auc:.2f}, spread over folds {spread:.2f}; "
            "0.50 is chance)."
        )
        if self.is_doubted and auc - spread > 0.5:
            return f"{answer} Neighbouring squares are alike, so this does not overturn the test."
        return answer


def _own_effects(fit: Fit, name: str, intervals: Bootstrap) -> str:
    """The layers that count with the others held fixed, which a likeness of maps cannot show."""
    if intervals.lower[name].isna().all():
        return f"The loadings of {name} are too uncertain for intervals."
    design, correlations = fit.survey.design, fit.gradients.by_layer[name]
    is_clear = (intervals.lower[name] > 0) | (intervals.upper[name] < 0)
    clear = [
        f"{layer} (whose loading and r differ in sign)"
        if layer in design.numeric and correlations[layer] * intervals.loadings[name][layer] < 0
        else layer
        for layer in correlations.abs().sort_values(ascending=False, kind="stable").index
        if is_clear[design.columns_by_layer[layer]].any()
    ]
    which = in_words(clear, _MOST_CLEAR) if clear else "no layer"
    return (
        f"With the other layers held fixed, the {intervals.level:.0%} interval excludes zero "
        f"for {which}."
    )
