"""The words that suit a survey, and numbers as a sentence gives them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._display import Prose
from ..modelling.survey import Survey

_FEW_EVENTS, _MANY_REPEATS = 30, 0.3


@dataclass(frozen=True)
class Words:
    """What is explained, what `more` and `fewer` of it are called, and what it is set against."""

    subject: str
    more: str
    fewer: str
    ground: str
    kind: str

    @classmethod
    def of(cls, survey: Survey) -> Self:
        name, kind = repr(survey.response), survey.kind
        if kind == "mark":
            return cls(name, f"higher {name}", f"lower {name}", "rows", kind)
        if kind == "probability":
            return cls(name, f"higher odds of {name}", f"lower odds of {name}", "other rows", kind)
        ground = "area" if survey.is_even else "target group" if survey.has_records else "effort"
        return cls("events", "more events", "fewer events", ground, kind)

    def size(self, value: float, lower: float, upper: float) -> str:
        """An effect with its interval."""
        if self.kind == "mark":
            change = f"a difference of {number(value)} in {self.subject}"
        else:
            change = f"{number(value)} times the {'events' if self.kind == 'intensity' else 'odds'}"
        return f"{change} ({number(lower)} to {number(upper)})"


def number(value: float) -> str:
    """Two figures, or more where a value near 1 would otherwise seem to be 1."""
    figures = next((n for n in (2, 3, 4) if float(f"{value:.{n}g}") != 1), 2)
    figures = max(figures, 3 * (0.95 < value < 1.1))
    return plain(float(f"{value:.{figures}g}"))


def plain(value: float) -> str:
    return f"{value + 0:,.10g}" if 1e-4 <= abs(value) < 1e10 else f"{value + 0:g}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def chance(pvalue: float) -> str:
    """With a third figure where two would land on the level of the test."""
    return f"p = {pvalue:.{2 + (f'{pvalue:.2g}' == '0.05')}g}"


def cautions(survey: Survey) -> dict[str, str]:
    """What must be read before any answer."""
    count, said = survey.n_events, [survey.caution]
    if count < _FEW_EVENTS:
        said.append(
            f"With only {count} events, even a strong tie to habitat can go unseen, and the maps "
            "are rough."
        )
    is_placed = survey.response is None and np.isfinite(survey.events.xy).all()
    if is_placed and (places := survey.n_places) < (1 - _MANY_REPEATS) * count:
        said.append(
            f"The {count:,} events are at only {places:,} places. If they are repeated visits, "
            "those places weigh too much in the maps: count each once with one_per_cell=True."
        )
    return {"Caution:": " ".join(filter(None, said))} if any(said) else {}


def data_notes(survey: Survey) -> list[str]:
    """The survey's notes, less the caution that stands above them."""
    return [note for note in survey.notes if note != survey.caution]


def as_prose(answers: Mapping[str, str], survey: Survey, not_done: list[str]) -> Prose:
    lists = {"About the data:": data_notes(survey), "Not done:": not_done}
    paragraphs = {**answers, **{head: " ".join(own) for head, own in lists.items() if own}}
    return Prose("\n\n".join(f"{head} {text}" for head, text in paragraphs.items()))
