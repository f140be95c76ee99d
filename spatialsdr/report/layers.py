"""What the test and the table of effects say of each layer, in sentences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._messages import in_words
from ..inference.effects import Effects
from ..inference.shift_test import ALPHA, ShiftTest
from ..modelling.survey import Survey
from .words import Words, number, percent, plain

_SCALES = {
    "both": " (overall and nearby)",
    "overall": " (overall)",
    "nearby": " (between nearby places)",
    "": "",
}
_MOST_NAMED, _MOST_DESCRIBED = 5, 3


@dataclass(frozen=True)
class LayerSentences:
    survey: Survey
    test: ShiftTest
    effects: Effects | None

    @cached_property
    def words(self) -> Words:
        return Words.of(self.survey)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The test's rows, strongest first, under the names that the effects give them.

        Of a layer's two classes, each says the same as the other, so only one stays.
        """
        table, design = self.test.table.copy(), self.survey.design
        table["is_class"] = ~table.index.isin(design.numeric)
        ratios = pd.DataFrame(columns=["layer"]) if self.effects is None else self.effects.table
        for layer, own in ratios.groupby("layer").groups.items():
            if len(own) == 2 and layer in table.index:
                table.loc[layer, "is_class"] = True
                table = table.rename(index={layer: own[1]})
        for own in design.columns_by_layer.values():
            if len(own) == 2 and own[0] in table.index:
                table = table.drop(index=own[int(table["mean"][own[0]] > 0)])
        table["size"] = table[["mean", "spread"]].abs().max(axis=1)
        return table[table["shape"] != ""].sort_values(["pvalue", "size"], ascending=[True, False])

    @property
    def named(self) -> list[str]:
        """The rows that hold the evidence, each on its own."""
        is_clear = (self.rows["pvalue"] <= ALPHA) & (self.test.pvalue <= ALPHA)
        return list(self.rows.index[is_clear])

    def evidence(self) -> str:
        if not self.named:
            return (
                "No layer shows it alone, once all have been looked at; the closest is "
                f"{self._leaning(self.rows.index[0])}."
            )
        scales = [_SCALES[scale] for scale in self.rows["scale"][self.named]]
        shared = scales[0] * (len({*scales}) == 1)
        leanings = (
            self._leaning(name) + own * (not shared)
            for name, own in zip(self.named, scales, strict=True)
        )
        each = shared.replace("(", "(each ") if len(scales) > 1 else shared
        return f"The evidence is {in_words(leanings, _MOST_NAMED)}{each}."

    def contrasts(self) -> str:
        """The strongest contrast of all, and then those that hold the evidence."""
        if self.effects is None:
            return ""
        table = self.effects.table[self.effects.table.index.isin(self.rows.index)]
        gaps = (table["event_share"] - table["area_share"]).abs().fillna(0)
        named = [name for name in self.named if name in table.index]
        strongest = [gaps.idxmax()] if gaps.any() else []
        chosen = list(dict.fromkeys([*strongest, *named]))[:_MOST_DESCRIBED]
        chosen.sort(key=lambda name: -gaps[name])
        if not chosen:
            return ""
        given = f", which allow for {in_words(self.effects.given)}" if self.effects.given else ""
        sentences = [self._contrast(name, table.loc[name]) for name in chosen]
        if any("(" in sentence for sentence in sentences):
            sentences.append(f"Brackets hold {self.effects.level:.0%} intervals{given}.")
        return " ".join(filter(None, sentences))

    def _leaning(self, name: str) -> str:
        shape, words = self.rows["shape"][name], self.words
        way = words.more if shape in ("more", "peak") else words.fewer
        if self.rows["is_class"][name]:
            return f"{way} in {name}"
        if shape in ("peak", "dip"):
            return f"{way} at middling {name}"
        return f"{words.more} where {name} is {'high' if shape == 'more' else 'low'}"

    def _contrast(self, name: str, row: pd.Series) -> str:
        sentences, words = [self._shares(name, row)], self.words
        overall = words.size(*row[["overall", "overall_lower", "overall_upper"]])
        nearby = words.size(*row[["ratio", "lower", "upper"]])
        held = ", with the other layers held," * (len(self.survey.design.classes) > 1)
        if row["against"]:
            beside = "from" if words.kind == "mark" else "of"
            overall = f"{name} has {overall} {beside} an average place"
            nearby = f"it has {nearby} {beside} {row['against']}"
        else:
            overall = f"a rise of {number(row['deviation'])} in {name} goes with {overall}"
            nearby = f"a rise of {number(row['deviation'])} goes with {nearby}"
        if name not in self.named:
            alone = ", given how many layers were looked at" * bool(row["overall_pvalue"] <= ALPHA)
            sentences.append(f"Clumping alone could explain that{alone}.")
            if row["pvalue"] <= ALPHA and (row["ratio"] - 1) * (row["overall"] - 1) < 0:
                sentences.append(f"Between nearby places{held} {nearby}.")
        elif self.rows["shape"][name] in ("more", "fewer"):
            near = f"; between nearby places{held} {nearby}" * bool(np.isfinite(row["ratio"]))
            sentences.append(f"Overall, {overall}{near}.")
            if held and row["pvalue"] > ALPHA and self.rows["scale"][name] in ("nearby", "both"):
                sentences.append("So its nearby evidence may be shared with other layers.")
        return " ".join(filter(None, sentences))

    def _shares(self, name: str, row: pd.Series) -> str:
        found, ground, survey = row["event_share"], row["area_share"], self.survey
        if np.isnan(found):
            return ""
        ends = [plain(row[end]) for end in ("low", "high")]
        where = f"where {name} is from {ends[0]} up to {ends[1]}"
        if row["against"]:
            where = f"in {name}"
        elif np.isinf(row["low"]):
            where = f"where {name} is below {ends[1]}"
        elif np.isinf(row["high"]):
            where = f"where {name} is {ends[0]} or more"
        if survey.kind == "intensity":
            share = percent(found).capitalize()
            rest = f"{percent(ground)} of the {self.words.ground}"
            return f"{share} of the events lie {where}, against {rest}."
        events = survey.n_events * np.array([found, 1 - found])
        others = (survey.kept.counts.sum() - survey.n_events) * np.array([ground, 1 - ground])
        inside, outside = map(percent, events / (events + others).clip(1e-9))
        subject = self.words.subject
        return f"{subject} is true of {inside} of the rows {where}, and of {outside} elsewhere."
