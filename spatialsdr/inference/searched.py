"""A large sample of where events were looked for, to set the events against."""

import numpy as np

from .._types import Array
from ..modelling.survey import Survey

_PER_EVENT, _COUNTS, _MOST_VALUES = 4, (40_000, 400_000), 10_000_000


def searched_places(survey: Survey, method: str = "halton", seed: int = 0) -> tuple[Array, Array]:
    """Coordinates and raw (layers, n) values that follow area and effort; or a target group."""
    count = None
    if survey.background.records is None:
        wanted = int(np.clip(_PER_EVENT * survey.n_events, *_COUNTS))
        count = min(wanted, _MOST_VALUES // len(survey.design.columns))
    return survey.background.draw(0, count, method, seed)
