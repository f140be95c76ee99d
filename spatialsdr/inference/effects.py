"""Rate ratios: how many times the events per area, for a step in each layer."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd
from scipy.stats import false_discovery_control

from .._display import Drawn
from .._messages import listing, require_count, tell
from ..modelling.survey import survey_of
from .slopes import Regressors, Slopes

_MOST_GROUPS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Drawn):
    """The result of `effects`.

    Attributes
    ----------
    table : DataFrame
        A row for each covariate. ``ratio`` multiplies the events per area for one standard
        ``deviation`` more, which is given in the layer's units; or for a class, ``against`` the
        commonest one. ``lower``, ``upper`` and ``pvalue`` hold for one row at a time.
    level : float
    """

    table: pd.DataFrame
    level: float

    _figure = "effects"

    def _heading(self) -> str:
        return f"rate ratios with {self.level:.0%} intervals, each with the other layers held"


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Drawn):
    """The result of `compare_groups`.

    Attributes
    ----------
    pvalue : float
        For the hypothesis that all groups have the same effects (Simes's rule over the table).
    table : DataFrame
        A row for each covariate and pair of groups. ``ratio`` is the rate ratio of ``group`` over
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
    scene: Any, layers: str | Iterable[str] | None = None, *, level: float = 0.95
) -> Effects:
    """Rate ratios of the layers, with intervals that hold for clumped events.

    The log intensity is a straight line in every layer, plus a hidden field for the clumps. So a
    layer with a peaked response can have a ratio of 1: `shift_test` sees peaks too. Layers
    that repeat one another get wide intervals, and pooled classes no row.

    Parameters
    ----------
    scene : SpatialScene
    layers : names, optional
        The layers in the model; by default all.
    level : float

    Examples
    --------
    >>> import spatialsdr as sdr
    >>> table = effects(sdr.datasets.load_bei()).table
    >>> bool(table["lower"]["slope"] > 1)
    True
    """
    scene = survey_of(scene)
    columns = Regressors.of(scene, scene.design.layers_named(layers))
    return Effects(_described(Slopes.of(columns, scene.events), columns, level), level)


def compare_groups(
    scene: Any,
    by: str,
    layers: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    min_events: int = 10,
) -> GroupComparison:
    """Test whether seasons, sexes or species differ in their `effects`.

    Each group may clump on its own, or together with the others; shuffling labels between events
    would allow for neither.

    Parameters
    ----------
    scene : SpatialScene
    by : str
        A column of the points, with 2 to 30 groups.
    layers, level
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
    scene = survey_of(scene)
    require_count("min_events", min_events, least=2)
    every = {group: scene.selected(rows).events for group, rows in scene.groups(by).items()}
    groups = {g: e for g, e in every.items() if pd.notna(g) and e.counts.sum() >= min_events}
    if not 2 <= len(groups) <= _MOST_GROUPS:
        raise ValueError(
            f"A comparison takes 2 to {_MOST_GROUPS} groups of at least {min_events} events; "
            f"{by!r} has {len(groups)}. Choose some with scene.subset, or see fit_each."
        )
    if len(groups) < len(every):
        left_out = listing(group for group in every if group not in groups)
        tell(f"Left out, with no {by!r} or under {min_events} events: {left_out}.")
    columns = Regressors.of(scene, scene.design.layers_named(layers))
    slopes = {group: Slopes.of(columns, events) for group, events in groups.items()}
    table = pd.concat(
        _described(slopes[one] - slopes[other], columns, level).assign(group=one, other=other)
        for one, other in combinations(groups, 2)
    )
    table["qvalue"] = false_discovery_control(table["pvalue"])
    order = ["group", "other", "ratio", "lower", "upper", "pvalue", "qvalue", *columns.table]
    own = {group: Effects(_described(s, columns, level), level) for group, s in slopes.items()}
    return GroupComparison(float(table["qvalue"].min()), table[order], own, level)


def _described(slopes: Slopes, columns: Regressors, level: float) -> pd.DataFrame:
    return slopes.ratios(level).set_axis(columns.table.index).join(columns.table)
