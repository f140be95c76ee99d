"""A fit's scores on records that it has never seen."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .._messages import tell
from .._types import Array
from ..io.points import read_points
from ..io.standards import non_events
from ..modelling.fit import Fit
from ..spatial.geometry.crs import positions
from ..spatial.sampling.background import Background
from ..spatial.sampling.events import Events, locate_events
from .scores import auc, boyce

_BACKGROUND = 20_000
# In map units or metres: what a change of CRS may move a place by.
_SAME_PLACE = 1e-3


def score_records(
    fit: Fit, points: Any, absences: Any, *, omission: float, count: str | None, all_rows: bool
) -> pd.Series:
    model, domain = fit.model, fit.survey.domain
    threshold = model.threshold(omission)

    def predicted(values: Array) -> Array:
        return model.log_intensity(fit.survey.design.encode(values))

    rows = _rows(points, "points")
    marked = {} if all_rows else non_events(rows)
    records = locate_events(rows, domain, count=count, marked=marked, label="records")
    _tell_of_reuse(records, fit)
    found = predicted(records.expanded()[1])
    window = predicted(Background(domain).draw(0, _BACKGROUND, "halton", 0)[1])
    others, of_absences = window, {}
    if absences is not None:
        others = predicted(
            locate_events(_rows(absences, "absences"), domain, label="absences").values
        )
        unsuitable = model.as_suitability(others) < threshold
        of_absences = {"specificity": unsuitable.mean(), "absences": len(others)}
    scores = {
        "auc": auc(*_labelled(found, others)),
        "boyce": boyce(*_labelled(found, window)),
        "omission": (model.as_suitability(found) < threshold).mean(),
        "threshold": threshold,
        "records": len(found),
    }
    return pd.Series(scores | of_absences)


def _rows(source: Any, name: str) -> Any:
    rows = read_points(source)
    if rows.empty:
        raise ValueError(f"{name} must hold at least one row; got none.")
    return rows


def _labelled(found: Array, others: Array) -> tuple[Array, Array]:
    return np.concatenate([found, others]), np.repeat([1, 0], [len(found), len(others)])


def _tell_of_reuse(records: Events, fit: Fit) -> None:
    own, new = (positions(events.xy, fit.survey.crs) for events in (fit.survey.events, records))
    distances, _ = KDTree(own).query(new, distance_upper_bound=_SAME_PLACE)
    if reused := int(np.isfinite(distances).sum()):
        tell(
            f"{reused:,} of the {len(new):,} records lie exactly where a fitted event does. "
            "If they are the same records, these scores flatter the model."
        )
