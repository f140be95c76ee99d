"""The checks that a fit's summary and an analysis both begin with."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from .._display import Prose
from .._parallel import Attempts
from ..inference.baseline import Given
from ..inference.curves import response_curves
from ..inference.dimension import Dimension, held_out_dimension
from ..inference.effects import Effects, effects
from ..inference.evaluation import held_out_scores
from ..inference.shift_test import ShiftTest, shift_test
from ..modelling.fit import Fit
from ..modelling.survey import Survey
from ..spatial.sampling.folds import ChessboardSplit
from .findings import Findings
from .words import as_prose

#: With more columns than the first, the second number of them is screened in.
MOST_COLUMNS, SCREENED = 60, 20


@dataclass(frozen=True)
class Evidence:
    """What a survey says by itself. It depends on no estimator and no seed."""

    test: ShiftTest | None
    test_given: ShiftTest | None
    effects: Effects | None

    @classmethod
    def of(cls, survey: Survey, given: str | Iterable[str] | None, attempt: Attempts) -> Self:
        known, design = Given.of(survey, given), survey.design
        columns, layers, after = None if given is None else known.columns, None, None
        test = attempt("Shift test", lambda: shift_test(survey, given=columns))
        if known.layers:
            after = attempt(
                "Test after the given layers", lambda: shift_test(survey, given=known.names)
            )
        if test and len(design.columns) > MOST_COLUMNS and len(design.classes) > SCREENED:
            sizes = test.table[["mean", "spread"]].abs().max(axis=1)
            ranked = sorted(
                design.classes, key=lambda name: -sizes[design.columns_by_layer[name]].max()
            )
            layers = ranked[:SCREENED]
            attempt.reasons.append(
                f"Effects: only for the {SCREENED} layers with the most evidence, a choice that "
                "their intervals do not allow for."
            )
        return cls(test, after, attempt("Effects", lambda: effects(survey, layers, given=columns)))

    def dimension(
        self, fit: Fit, board: ChessboardSplit | None, attempt: Attempts, n_jobs: int | None = None
    ) -> Dimension | None:
        if board is None or fit.survey.mark is not None:
            return None
        pvalue = self.test.pvalue if self.test else None
        return attempt(
            "Dimension", lambda: held_out_dimension(fit, board, pvalue, n_jobs=n_jobs, brief=True)
        )


def summarize(fit: Fit, given: str | Iterable[str] | None) -> Prose:
    """Run the checks by the fit's own recipe."""
    survey, attempt = fit.survey, Attempts()
    own, board = Evidence.of(survey, given, attempt), attempt("Folds", survey.held_out)
    findings = Findings(
        fit,
        own.test,
        own.test_given,
        own.effects,
        own.dimension(fit, board, attempt),
        board and attempt("Held-out scores", lambda: held_out_scores({"": fit}, board).iloc[0]),
        board and attempt("Response curves", lambda: response_curves(fit)),
    )
    return as_prose(findings.answers(), survey, attempt.reasons)
