"""A community's findings in plain words."""

from typing import Any

from .._messages import in_words
from ..inference.shift_test import ALPHA
from .findings import likeness
from .words import Words, cautions, chance

_AT_AN_END, _MOST_COUNTED = 4, 4


def community_answers(community: Any) -> dict[str, str]:
    survey, table = community._survey, community.table
    answers, found = cautions(survey), table["qvalue"] <= ALPHA
    small = f" Another {len(community.skipped):,} had too few events." * bool(
        len(community.skipped)
    )
    if not table["qvalue"].count():
        return answers | {"Does habitat matter?": f"No group could be tested.{small}"}
    answers["What are the gradients?"] = (
        " ".join(_gradient(community, name) for name in community.correlations)
        or "None stands out from what the same patterns show when moved elsewhere."
    )
    given = f", given {in_words(given)}" if (given := community.settings["given"]) else ""
    answers["Does habitat matter?"] = (
        f"For {found.sum():,} of the {table['qvalue'].count():,} groups tested{given}, at a "
        f"false-discovery rate of {ALPHA:.0%}. For all together, {chance(community.pvalue)}.{small}"
    )
    if len(community.effects):
        answers["Which layers?"] = _layers(community)
    if (comparison := community.comparison) is not None:
        verdict = "Yes" if comparison.pvalue <= ALPHA else "It is not shown"
        answers["Do the groups differ?"] = f"{verdict} ({chance(comparison.pvalue)})."
    return answers


def _gradient(community: Any, name: str) -> str:
    alike = likeness(community.correlations[name], community._survey.design.categorical)
    sentence = f"{name.capitalize()} {alike}, with {chance(community.gradient_pvalues[name])}."
    # A small group can lie anywhere, so the ends are those of the intervals.
    ends = {"high": community.niche_lower[name], "low": -community.niche_upper[name]}
    for end, limits in ends.items():
        if len(groups := limits[limits > 0].nlargest(_AT_AN_END).index):
            verb = "lies" if len(groups) == 1 else "lie"
            sentence += f" Most clearly at its {end} end {verb} {in_words(groups)}."
    return sentence


def _layers(community: Any) -> str:
    table, words = community.effects, Words.of(community._survey)
    is_up = table["overall"] > (words.kind != "mark")
    signs = (2 * is_up - 1).where(table["overall_pvalue"] <= ALPHA, 0).groupby("covariate")
    counts = signs.agg(more=lambda own: (own > 0).sum(), fewer=lambda own: (own < 0).sum())
    commonest = counts.loc[counts.sum(axis=1).nlargest(_MOST_COUNTED).index]
    told = [
        f"{name} ({row.more} up, {row.fewer} down)"
        for name, row in commonest.iterrows()
        if row.any()
    ]
    cells = (table[["overall_qvalue", "qvalue"]] <= ALPHA).sum()
    held = (
        f"At a false-discovery rate of {ALPHA:.0%} over the table's {len(table):,} cells, "
        f"{cells.iloc[0]:,} overall effects and {cells.iloc[1]:,} nearby ones stand."
    )
    if not told:
        return held
    return (
        f"Overall intervals most often show an effect for {in_words(told)}, where chance alone "
        f"would give about {ALPHA * signs.size().max():.2g} groups each. {held}"
    )
