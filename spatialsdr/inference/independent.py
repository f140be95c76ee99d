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
from ..modelling.responses import outcome_values
from ..spatial.geometry.crs import positions
from ..spatial.sampling.events import Events, locate_events
from .scores import auc, best_threshold, boyce

# In map units or metres: what a change of CRS may move a place by.
_SAME_PLACE = 1e-3


def score_records(
    fit: Fit,
    points: Any,
    absences: Any,
    *,
    omission: float | str,
    count: str | None,
    all_rows: bool,
) -> pd.Series:
    core, survey = fit.core, fit.survey
    design, scaled, outcome = survey.design, core.surface.scaled, survey.setting.outcome
    is_chosen = omission == "tss" and absences is not None and outcome is None
    threshold = np.nan if is_chosen else core.threshold(omission)
    read = _rows if survey.has_maps else as_table
    points = read(points, "records")
    if outcome is not None and absences is None and outcome in points:
        answers = outcome_values(points, outcome)
        if lacking := np.isnan(answers).sum():
            tell(
                f"Left out {lacking:,} of {len(points):,} rows that have no 1 or 0 in {outcome!r}."
            )
        points, absences = points[answers == 1], points[answers == 0]
        absences, count = absences if len(absences) else None, None if count == "auto" else count

    def predicted(rows: Any, name: str, **options: Any) -> Array:
        if not survey.has_maps:
            values, classes = table_values(rows, list(design.classes), design.categorical)
            if (lacking := np.isnan(values).any(axis=0)).any():
                tell(f"Dropped {lacking.sum():,} of {len(rows):,} {name}, which lack a value.")
            if lacking.all():
                raise ValueError(f"{name} must hold at least one complete row; got none.")
            return core.values(design.recoded(classes).encode(values[:, ~lacking]))
        is_marked = options and not all_rows
        marked = non_events(rows, has_outcome=outcome is not None) if is_marked else {}
        located = locate_events(rows, survey.domain, marked=marked, label=name, **options)
        if options:
            _tell_of_reuse(located, fit)
        return core.values(design.encode(located.expanded().values))

    found = predicted(read(points, "records"), "records", count=count)
    sample = survey.window.draw(REPEATED_ROWS if survey.has_maps else None)
    others = window = core.values(design.encode(sample.values))
    if absences is not None:
        others = predicted(read(absences, "absences"), "absences")
        threshold = (
            float(scaled(np.array(best_threshold(found, others)))) if is_chosen else threshold
        )
    values, y = _labelled(found, others)
    scores = {
        "auc": auc(values, y),
        "boyce": boyce(*_labelled(found, window)),
        "omission": (scaled(found) < threshold).mean(),
        "threshold": threshold,
        "records": len(found),
    }
    if absences is not None:
        cleared = (scaled(others) < threshold).mean()
        scores |= {"specificity": cleared, "absences": len(others)}
        scores["tss"] = cleared - scores["omission"]
        if outcome is not None:
            scores["brier"] = np.mean((scaled(values) - y) ** 2)
    return pd.Series(scores)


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
