"""A measurement of the events, with the cleaned covariates that may explain it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._messages import listing, noting, require_column, tell
from .._types import Array
from ..reduction import PSVM
from ..reduction.pipelines import final_step, require_estimator
from .cleaning import Cleaning
from .survey import Survey

_FEWEST_MARKS = 10


@dataclass(frozen=True, eq=False)
class Marks:
    """A row for each event that has the mark, and a survey of those events alone."""

    survey: Survey
    cleaning: Cleaning
    X: pd.DataFrame
    y: Array
    notes: list[str]

    @classmethod
    def of(cls, survey: Survey, name: str) -> Self:
        marks = _numbers(survey.events.points, name)
        kept = np.flatnonzero(np.isfinite(marks))
        if len(kept) < _FEWEST_MARKS:
            raise ValueError(f"{name!r} needs at least {_FEWEST_MARKS} values; got {len(kept)}.")
        events = survey.events.take(kept, np.arange(0))
        # Only events teach this fit, so it is among them that a class is rare or a layer constant.
        values = events.expanded()[1]
        cleaning = Cleaning.of(
            survey.design, survey._extremes, values, events.values, events.counts
        )
        with noting() as notes:
            if lacking := len(marks) - len(kept):
                tell(f"Left out {lacking:,} of {len(marks):,} rows that have no finite {name!r}.")
            for note in cleaning.notes:
                own = note.removesuffix(" They still count in the intensity.")
                tell(own.replace("Constant in the window", "Constant at the events"))
        earlier = [note for note in survey.notes if note not in survey.cleaning.notes]
        return cls(
            survey.with_events(events),
            cleaning,
            cleaning(survey.design.encode(values)),
            np.repeat(marks[kept], events.counts),
            [*earlier, *notes],
        )


def require_pairing(estimator: Any, mark: str | None) -> None:
    """PSVM explains a mark, and every other estimator explains where the events are."""
    require_estimator(estimator)
    is_for_marks = isinstance(final_step(estimator), PSVM)
    if is_for_marks and mark is None:
        raise ValueError(
            "PSVM explains a measurement of the events: name its column, as in "
            "scene.fit(PSVM(), mark='dbh'). For where the events are, use WPSVM."
        )
    if mark is not None and not is_for_marks:
        raise ValueError(
            f"mark={mark!r} needs PSVM, alone or ending a Pipeline; got {estimator!r}."
        )


def _numbers(points: pd.DataFrame, name: str) -> Array:
    require_column(points, name)
    column = points[name].infer_objects()
    if len(given := column.dropna().infer_objects()) and given.dtype.kind not in "biuf":
        raise ValueError(
            f"A mark must be numbers; {name!r} is of type {column.dtype}, with "
            f"{listing(given.unique()[:3])}. For kinds of event, use compare_groups or fit_each."
        )
    return column.to_numpy(dtype=float, na_value=np.nan)
