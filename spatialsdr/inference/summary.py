"""A fit's findings in plain words."""

import numpy as np
import pandas as pd

from .._display import Prose
from ..modelling.fit import Fit
from ..reduction.index.link import Link
from ..reduction.pipelines import predictors_of
from .attempts import Attempts
from .bootstrap import Bootstrap
from .dimension import Dimension, held_out_dimension
from .evaluation import held_out_scores
from .shift import ShiftTest, shift_test

ALPHA = 0.05
_MOST_NAMED = 5


def summarize(fit: Fit) -> Prose:
    """Run the checks that a fit's summary needs, by the fit's own recipe."""
    survey, attempt = fit.survey, Attempts()
    board = survey.folds(n_colors=4)
    test = attempt("Shift test", lambda: shift_test(survey, random_state=fit.recipe.sampling.seed))
    dimension = attempt("Dimension", lambda: held_out_dimension(fit, board, ALPHA if test else 1))
    scores = attempt("Held-out scores", lambda: held_out_scores({"": fit}, board).iloc[0])
    paragraphs = findings(fit, test, dimension, scores, None) | {
        "Not done:": " ".join(attempt.reasons)
    }
    return as_prose(paragraphs)


def as_prose(paragraphs: dict[str, str]) -> Prose:
    return Prose(
        "\n\n".join(f"{question} {answer}" for question, answer in paragraphs.items() if answer)
    )


def findings(
    fit: Fit,
    test: ShiftTest | None,
    dimension: Dimension | None,
    scores: pd.Series | None,
    intervals: Bootstrap | None,
) -> dict[str, str]:
    """An answer for each question whose check could be run."""
    answers = {
        "Does habitat matter?": None if test is None else _habitat(test),
        "How many gradients?": None
        if dimension is None
        else _gradients(dimension.n_components, len(fit.names)),
        "What are they made of?": " ".join(
            f"{_makeup(fit, name, intervals)} {_shape(fit, name)}" for name in fit.names
        ),
        "How well do they predict?": None if scores is None else _skill(scores),
    }
    if intervals is not None and test is not None and test.pvalue > ALPHA:
        answers["What are they made of?"] = (
            f"{answers['What are they made of?']} Intervals allow only for clumps smaller than a "
            "block, so trust the shift test over them."
        )
    return {question: answer for question, answer in answers.items() if answer}


def _habitat(test: ShiftTest) -> str:
    evidence = f"p = {test.pvalue:.2g}, from {test.n_shifts:,} random shifts of the whole pattern"
    if test.pvalue <= ALPHA:
        return (
            "Yes. The events follow the layers more closely than clumping alone explains "
            f"({evidence})."
        )
    return (
        "It is not shown. Events clumped like these often fit the layers as well by chance "
        f"({evidence}). "
        "That does not mean that habitat plays no part: a few large clumps give little "
        "evidence either way."
    )


def _gradients(found: int, fitted: int) -> str:
    if not found:
        return "None is established, so read the predictors as a description of this one pattern."
    answer = f"Held-out squares support {found}."
    if fitted > found:
        return f"{answer} The fit has {fitted} predictors; those after SP{found} may be noise."
    return answer if fitted == found else f"{answer} The fit has only {fitted}."


def _makeup(fit: Fit, name: str, intervals: Bootstrap | None) -> str:
    loadings = fit.loadings[name]
    if (share := fit.linear_share[name]) < 0.5:
        return (
            f"{name} is mostly nonlinear: loadings describe {share:.0%} of it, so see "
            "importance(fit)."
        )
    leading = loadings[loadings.abs().nlargest(_MOST_NAMED).index]
    leading = leading[leading.abs() >= 0.25 * leading.abs().max()]
    parts = [
        f"{verb} with " + ", ".join(f"{column} ({value:+.2f})" for column, value in side.items())
        for verb, side in (("rises", leading[leading > 0]), ("falls", leading[leading < 0]))
        if len(side)
    ]
    sentence = f"{name} {', and '.join(parts)}"
    if not fit.is_linear:
        return f"{sentence}; that linear reading covers {share:.0%} of it."
    if intervals is None:
        return f"{sentence}."
    clear = loadings.index[(intervals.lower[name] > 0) | (intervals.upper[name] < 0)]
    interval = f"{intervals.level:.0%} interval"
    if not len(clear):
        return f"{sentence}; but every {interval} includes zero."
    return f"{sentence}; the {interval} excludes zero for {', '.join(clear)}."


def _shape(fit: Fit, name: str) -> str:
    """Where on a predictor events are densest, since its loadings read like a trend."""
    sample = fit.rows
    values = predictors_of(fit.estimator, sample.X)[:, [fit.names.index(name)]]
    along = np.percentile(values[sample.y == 0], np.linspace(5, 95, 19))[:, None]
    curve = Link.fit(values, sample.y, sample.positions)(along)
    ends, clearly = curve[[0, -1]], max(0.25 * np.ptp(curve), 0.1)
    if curve.max() - ends.max() > clearly:
        return f"Events are densest at middling values of {name}."
    if ends.min() - curve.min() > clearly:
        return f"Events are densest at both ends of {name}."
    if np.ptp(ends) < 0.2:
        return f"On its own, {name} says little about where events are."
    return f"Events are densest where {name} is {'high' if ends[1] > ends[0] else 'low'}."


def _skill(scores: pd.Series) -> str:
    return (
        "On chessboard squares left out of the fit, an event outscores a random place "
        f"{scores['auc']:.0%} "
        f"of the time (AUC {scores['auc']:.2f}, spread over folds {scores['auc_sd']:.2f}; "
        "0.50 is chance)."
    )
