"""Which layers a predictor's map looks like, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .._messages import in_words
from ..modelling.fit import Fit

_MOST_NAMED, _MOST_TWINS = 4, 5
# The least correlation of a named layer with the predictor: in itself, and over the strongest.
_WEAKEST, _WEAKEST_SHARE = 0.3, 0.45
# Layers that correlate this closely cannot be told apart.
_ALIKE = 0.9
# A class on less of the window is too small to see on a map.
_VISIBLE = 0.02
# Below this correlation the order of a layer's classes is too often chance.
_ORDERED = 0.5
# A curve turns if it comes back by this share of its height.
_BENT = 0.2


@dataclass(frozen=True)
class Likeness:
    """How a predictor follows a layer, and the correlations of the layer's `twins` with it.

    The `ends` are the columns of the highest and lowest class, where the `clause` names them.
    """

    layer: str
    strength: float
    verb: str
    clause: str
    ends: tuple[str, ...] = ()
    twins: dict[str, float] = field(default_factory=dict)


def likenesses(fit: Fit, name: str) -> list[Likeness]:
    """The layers that a predictor follows over the window, closest first, twins taken together."""
    window, design = fit.rows.X[fit.rows.is_dummy], fit.survey.design
    numeric = set(design.numeric)
    predictor = pd.Series(
        fit.learned.predictors(window.to_numpy())[:, fit.gradients.names.index(name)]
    )
    every = [
        _of_numbers(
            layer, r, window[layer], None if fit.learned.predictors.is_linear else predictor
        )
        if layer in numeric
        else _of_classes(layer, r, window[design.columns_by_layer[layer]], predictor)
        for layer, r in fit.gradients.by_layer[name].items()
    ]
    every.sort(key=lambda likeness: -likeness.strength)
    least = max(_WEAKEST, _WEAKEST_SHARE * every[0].strength)
    named: list[Likeness] = []
    ungrouped = [it.layer for it in every if it.layer in numeric and it.strength > 0]
    for likeness in every:
        if likeness.strength < least or len(named) == _MOST_NAMED:
            break
        if likeness.layer in ungrouped:
            between = window[ungrouped].corrwith(window[likeness.layer]).drop(likeness.layer)
            likeness.twins.update(between[between.abs() >= _ALIKE])
            ungrouped = list(between.index.difference(list(likeness.twins), sort=False))
        elif likeness.layer in numeric:
            continue
        named.append(likeness)
    return named


def describe_makeup(name: str, named: list[Likeness], unsure: Sequence[str] = ()) -> str:
    """The `unsure` layers are named without a direction."""
    if not named:
        return f"{name} resembles no single layer."
    clauses = [it.clause for it in named if it.layer not in unsure]
    sentence = f"{name} {in_words(clauses)}." if clauses else ""
    if unsure:
        sentence += (
            f"{' It also' if clauses else name} resembles {in_words(list(unsure))}, but in no "
            "direction that the events confirm."
        )
    groups = [
        in_words(
            [it.layer, *(twin if r > 0 else f"{twin} (reversed)" for twin, r in it.twins.items())],
            _MOST_TWINS + 1,
        )
        for it in named
        if it.twins
    ]
    return f"{sentence} Too alike to tell apart: {'; '.join(groups)}." if groups else sentence


def _of_numbers(layer: str, r: float, values: pd.Series, curved: pd.Series | None) -> Likeness:
    # A kernel predictor can peak along a layer, and then hardly correlates with it.
    if curved is not None:
        by_tenth = curved.groupby(np.ceil(10 * values.rank(pct=True).to_numpy()))
        means, ratio = by_tenth.mean().to_numpy(), by_tenth.transform("mean").std() / curved.std()
        peak, dip = means.max() - means[[0, -1]].max(), means[[0, -1]].min() - means.min()
        if max(peak, dip) > _BENT * np.ptp(means):
            verb = "peaks" if peak > dip else "dips"
            return Likeness(layer, ratio, verb, f"{verb} at middling {layer} (r = {ratio:.2f})")
    verb = "rises" if r > 0 else "falls"
    return Likeness(layer, abs(r), verb, f"{verb} with {layer} (r = {r:+.2f})")


def _of_classes(layer: str, r: float, classes: pd.DataFrame, predictor: pd.Series) -> Likeness:
    classes = classes.loc[:, classes.any()]
    shares = classes.mean()
    means = classes.T @ predictor.to_numpy() / classes.sum()
    departures = shares * (means - predictor.mean()) ** 2
    # A small class is named only where it makes much of the layer's part in the predictor.
    means = means[(shares >= min(_VISIBLE, shares.max())) | (departures >= departures.max() / 2)]
    if r < _ORDERED:
        return Likeness(layer, r, "differs", f"differs by {layer} (r = {r:.2f})")
    ends = str(means.idxmax()), str(means.idxmin())
    high, low = (column[len(layer) + 1 :] for column in ends)
    clause = f"differs by {layer} (r = {r:.2f}; highest in {high}, lowest in {low})"
    return Likeness(layer, r, "differs", clause, ends)
