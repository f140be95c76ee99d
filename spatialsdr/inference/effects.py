"""How strong each layer's effect is: over the whole window, and between nearby places."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from .._display import Drawn
from .._messages import listing, require_count, tell
from .._types import Array
from ..modelling.survey import Survey, survey_of
from .baseline import Given
from .covariate_rows import CovariateRows
from .nearby import Slopes
from .observed import Observed
from .overall import overall_effects

NEARBY = ["ratio", "lower", "upper", "pvalue"]
OVERALL = ["overall", "overall_lower", "overall_upper", "overall_pvalue"]
_SHARES = ["event_share", "area_share", "low", "high"]
MEASURES = {"intensity": "rate ratio", "probability": "odds ratio", "mark": "difference"}
_MOST_GROUPS, _CUTS = 30, 24
# A range with two ends must part events from area this many times as well as one with one.
_TWO_ENDS = 1.3


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Drawn):
    """The result of `effects`.

    Attributes
    ----------
    table : DataFrame
        A row for each numeric layer and each class. Intervals and p-values hold for one at a time.

        ``overall`` is the layer alone across the window. For a class it is its ``event_share`` over
        its ``area_share``; for a number, how many times the events per area are found one standard
        ``deviation`` higher, which is given in the layer's units. A number's shares are those of
        the values from ``low`` up to ``high``, where the events exceed the area most.

        ``ratio`` compares nearby places, with the other layers held: one deviation higher, or the
        class ``against`` the commonest (and that one against the next).

        With an outcome these are odds ratios, and the rows without it stand for the area. For a
        mark they are differences, in its own units.
    level : float
    measure : str
        "rate ratio", "odds ratio" or "difference".
    given : list of str
        The columns of the points that were allowed for.
    """

    table: pd.DataFrame
    level: float
    measure: str
    given: list[str]

    _figure = "effects"

    def _heading(self) -> str:
        given = f", given {listing(self.given)}" if self.given else ""
        return f"{self.measure}s overall and nearby, with {self.level:.0%} intervals{given}"

    def _shown(self) -> pd.DataFrame:
        return self.table.drop(columns=["layer", *_SHARES])


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Drawn):
    """The result of `compare_groups`.

    Attributes
    ----------
    pvalue : float
        For the hypothesis that all groups have the same effects (Simes's rule over the table).
    table : DataFrame
        A row for each covariate and pair of groups. ``ratio`` is the nearby ratio of ``group`` over
        that of ``other``, with ``lower``, ``upper``, ``pvalue`` and a false-discovery ``qvalue``.
    effects : {group: Effects}
    level : float
    """

    pvalue: float
    table: pd.DataFrame
    effects: dict[Any, Effects]
    level: float

    _figure = "effects"

    def _heading(self) -> str:
        return f"p = {self.pvalue:.3g} for a difference between {listing(self.effects, 5)}"


def effects(
    scene: Any,
    layers: str | Iterable[str] | None = None,
    *,
    given: str | Iterable[str] | None = (),
    level: float = 0.95,
) -> Effects:
    """Which layers matter, and how much, with intervals that hold for clumped events.

    The overall ratio is what a map shows, and includes whatever goes with the layer. The nearby
    one is left when a hidden field has taken the broad patches, and the other layers their part.
    Both are straight lines in the log intensity, so a peaked response can have a ratio of 1:
    `shift_test` sees peaks too.

    Parameters
    ----------
    scene : SpatialScene
    layers : names, optional
        The layers in the model; by default all.
    given : names
        As in `shift_test`. Layers join the model.
    level : float

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> table = effects(sdr.datasets.load_bei()).table
    >>> bool(table["lower"]["slope"] > 1)
    True
    """
    survey = survey_of(scene)
    rows, known = _rows(survey, layers, given)
    return effects_on(rows, survey, known.columns, level)[0]


def effects_on(
    rows: CovariateRows, survey: Survey, columns: Sequence[str], level: float
) -> tuple[Effects, Slopes]:
    observed = Observed.of(survey, rows.shifts.lattice, columns)
    X = rows.standardised(observed.values)
    slopes = Slopes.of(rows, observed, X)
    parts = [
        _ratios(overall_effects(rows, observed, X, level), OVERALL, rows, survey),
        _ratios(slopes.intervals(level), NEARBY, rows, survey),
        rows.table,
        pd.DataFrame(_contrasts(rows, observed, X), rows.table.index, _SHARES),
    ]
    return Effects(pd.concat(parts, axis=1), level, MEASURES[survey.kind], [*columns]), slopes


def compare_groups(
    scene: Any,
    by: str,
    layers: str | Iterable[str] | None = None,
    *,
    given: str | Iterable[str] | None = (),
    level: float = 0.95,
    min_events: int = 10,
) -> GroupComparison:
    """Test whether seasons, sexes or species differ in their nearby `effects`.

    Each group may clump on its own, or together with the others; shuffling labels between events
    would allow for neither.

    Parameters
    ----------
    scene : SpatialScene
    by : str
        A column of the points, with 2 to 30 groups.
    layers, given, level
        As in `effects`.
    min_events : int
        Smaller groups are left out, with a warning, as are rows without a group.

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> result = compare_groups(sdr.datasets.load_gorillas(), "season", ["elevation", "waterdist"])
    >>> result.table.loc["elevation", ["group", "other"]].tolist()
    ['dry', 'rainy']
    """
    survey = survey_of(scene)
    groups, skipped = survey.grouped(by, require_count("min_events", min_events, least=2))
    if not 2 <= len(groups) <= _MOST_GROUPS:
        raise ValueError(
            f"A comparison takes 2 to {_MOST_GROUPS} groups of at least {min_events} events; "
            f"{by!r} has {len(groups)}. Choose some with scene.subset, or see fit_each."
        )
    if skipped:
        tell(f"Left out, with no {by!r} or under {min_events} events: {listing(skipped)}.")
    rows, known = _rows(survey, layers, given)
    found = {group: effects_on(rows, own, known.columns, level) for group, own in groups.items()}
    table = pd.concat(
        _ratios((found[one][1] - found[other][1]).intervals(level), NEARBY, rows, survey)
        .join(rows.table[["deviation", "against"]])
        .iloc[rows.fitted]
        .assign(group=one, other=other)
        for one, other in combinations(groups, 2)
    )
    table["qvalue"] = false_discovery_control(table["pvalue"])
    table = table[["group", "other", *NEARBY, "qvalue", "deviation", "against"]]
    own = {group: result for group, (result, _) in found.items()}
    return GroupComparison(float(table["qvalue"].min()), table, own, level)


def _rows(survey: Survey, layers: Any, given: Any) -> tuple[CovariateRows, Given]:
    known = Given.of(survey, given)
    names = [*survey.design.layers_named(layers), *known.layers]
    return CovariateRows(survey, survey.design.layers_named(names)), known


def _ratios(logs: Array, names: list[str], rows: CovariateRows, survey: Survey) -> pd.DataFrame:
    sizes = logs[:3] if survey.kind == "mark" else np.exp(logs[:3].clip(max=700))
    return pd.DataFrame(np.vstack([sizes, logs[3]]).T, rows.table.index, names)


def _contrasts(rows: CovariateRows, observed: Observed, X: Array) -> Array:
    """For each row, the `_SHARES` of its class, or of the round range that events favour most."""
    results = np.full((len(X), len(_SHARES)), np.nan)
    if observed.is_mark:
        return results
    shares = np.array([observed.events, observed.trials - observed.events])
    shares /= shares.sum(axis=1, keepdims=True)
    results[rows.is_class, :2] = (X[rows.is_class] > 0) @ shares.T
    # The cuts are quantiles of events and area together, as events may crowd into a sliver.
    marks = (np.arange(20 * _CUTS) + 0.5) / (10 * _CUTS)
    some = np.searchsorted(np.cumsum(shares.sum(axis=0)), marks)
    for at in np.flatnonzero(~rows.is_class):
        values = X[at] * rows.deviations[at] + rows.means[at]
        cuts = np.sort(values[some])[10::20]
        steps = 10 ** np.floor(np.log10(np.gradient(cuts).clip(1e-3 * rows.deviations[at])))
        cuts = np.unique([-np.inf, *(np.round(cuts / steps) * steps), np.inf])
        bins = np.searchsorted(cuts, values + 1e-9 * rows.deviations[at], "right")
        below = np.cumsum([np.bincount(bins, own, len(cuts)) for own in shares], axis=1)
        gains = np.triu((below[0] - below[1]) - (below[0] - below[1])[:, None])
        gains[1:, :-1] /= _TWO_ENDS
        low, high = np.unravel_index(gains.argmax(), gains.shape)
        if low < high:
            results[at] = *(below[:, high] - below[:, low]), cuts[low], cuts[high]
    return results
