"""A fit's scores on records that it has never seen."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .._messages import tell
from .._sizes import REPEATED_ROWS
from .._types import Array
from ..io.points import read_points
from ..io.standards import non_events
from ..io.tables.values import as_table, table_values
from ..modelling.fit import Fit
from ..spatial.geometry.crs import positions
from ..spatial.sampling.events import Events, locate_events
from .scores import auc, boyce

# In map units or metres: what a change of CRS may move a place by.
_SAME_PLACE = 1e-3


def score_records(
    fit: Fit, points: Any, absences: Any, *, omission: float, count: str | None, all_rows: bool
) -> pd.Series:
    core, survey = fit.core, fit.survey
    design, threshold = survey.design, core.threshold(omission)

    def predicted(source: Any, name: str, **options: Any) -> Array:
        if not survey.has_maps:
            table = as_table(source, name)
            values, classes = table_values(table, list(design.classes), design.categorical)
            if (lacking := np.isnan(values).any(axis=0)).any():
                tell(f"Dropped {lacking.sum():,} of {len(table):,} {name}, which lack a value.")
            if lacking.all():
                raise ValueError(f"{name} must hold at least one complete row; got none.")
            return core.values(design.recoded(classes).encode(values[:, ~lacking]))
        rows = _rows(source, name)
        marked = non_events(rows) if options and not all_rows else {}
        located = locate_events(rows, survey.domain, marked=marked, label=name, **options)
        if options:
            _tell_of_reuse(located, fit)
        return core.values(design.encode(located.expanded().values))

    suitability = core.surface.responses[0].suitability
    found = predicted(points, "records", count=count)
    sample = survey.window.draw(REPEATED_ROWS if survey.has_maps else None)
    others = window = core.values(design.encode(sample.values))
    of_absences = {}
    if absences is not None:
        others = predicted(absences, "absences")
        unsuitable = suitability(others) < threshold
        of_absences = {"specificity": unsuitable.mean(), "absences": len(others)}
    scores = {
        "auc": auc(*_labelled(found, others)),
        "boyce": boyce(*_labelled(found, window)),
        "omission": (suitability(found) < threshold).mean(),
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
