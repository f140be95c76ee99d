"""A paragraph for a paper's methods section, from what an analysis really did."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from .._display import Prose
from .._messages import in_words
from ..inference.together import FEWEST_GROUPS
from ..modelling.model import OMISSION
from ..modelling.survey import Survey
from ..spatial.sampling.folds import PlacesOut
from .words import plain

_GUAN_WANG = (
    "Guan and Wang 2010",
    "Guan, Y. and Wang, H. (2010). Sufficient dimension reduction for spatial point processes "
    "directed by Gaussian random fields. Journal of the Royal Statistical Society B 72, 367-387.",
)
_DATTA = (
    "Datta 2019",
    "Datta, S. (2019). Dimension reduction techniques for high dimensional and ultra-high "
    "dimensional data. Dissertation, New Jersey Institute of Technology.",
)
_APLEY_ZHU = (
    "Apley and Zhu 2020",
    "Apley, D. W. and Zhu, J. (2020). Visualizing the effects of predictor variables in black box "
    "supervised learning models. Journal of the Royal Statistical Society B 82, 1059-1086.",
)
_STOREY = (
    "Storey 2002",
    "Storey, J. D. (2002). A direct approach to false discovery rates. Journal of the Royal "
    "Statistical Society B 64, 479-498.",
)
_ESTIMATORS = {
    "IndexModel": ("a multiple-index model with a smooth link and a hidden spatial field", None),
    "WPSVM": ("a weighted principal support vector machine", _DATTA),
    "KernelWPSVM": ("a kernel variant of the weighted principal support vector machine", _DATTA),
    "PSVM": ("a principal support vector machine", _DATTA),
    "SIR": ("sliced inverse regression", _GUAN_WANG),
    "SAVE": ("sliced average variance estimation", _GUAN_WANG),
    "DR": ("directional regression", _GUAN_WANG),
    "NNIR": ("nearest-neighbour inverse regression", _GUAN_WANG),
    "TSE": ("two-step estimation", _GUAN_WANG),
}
_MOST_NAMED = 30


def analysis_methods(analysis: Any) -> Prose:
    survey, settings, surface = analysis._survey, analysis.settings, analysis._refitted_core.surface
    text, count = _Paragraph(survey), len(analysis.fit.names)
    text.records(settings["seed"])
    if analysis.test:
        text.test(analysis.test.n_shifts, analysis.test.given)
    if analysis.test_given:
        text.add(f"We repeated the test given {in_words(analysis.test_given.given)}.")
    if analysis.effects:
        text.effects(analysis.effects.measure)
    against = f", contrasting the events with {settings['dummies']:,} {text.controls}"
    text.add(
        f"We estimated {count} sufficient predictor{'s' * (count > 1)} "
        f"({text.cite(_GUAN_WANG)}) by {text.estimator(analysis.method)}"
        f"{against * (survey.mark is None)}."
    )
    what = (
        "Intensity and suitability were" if survey.response is None else f"{survey.response!r} was"
    )
    text.add(f"{what} mapped with {text.estimator(surface.method)}.")
    if survey.mark is None:
        text.add(
            f"We called a place suitable from {analysis.threshold():.2f}, below which about "
            f"{OMISSION:.0%} of new records are expected." * (survey.response is None)
        )
    if surface.has_refits:
        loadings = f", and those of the loadings from {settings['resamples']}" * bool(
            analysis.intervals
        )
        text.add(
            f"The map's intervals came from {len(surface.responses) - 1} refits to resampled "
            f"spatial blocks{loadings}."
        )
    if analysis.layer_curves:
        text.add(f"Partial responses are accumulated local effects ({text.cite(_APLEY_ZHU)}).")
    if analysis.comparison is not None:
        text.skill(settings["chessboard square"])
    return text.prose()


def community_methods(community: Any) -> Prose:
    settings, count = community.settings, community.table["pvalue"].count()
    text = _Paragraph(community._survey)
    text.records(settings["seed"])
    text.add(
        f"We took each of the {len(community.table):,} groups of {community.table.index.name!r} "
        f"with at least {settings['fewest events']} events."
    )
    if count:
        text.test(settings["shifts"], settings["given"])
        if count >= FEWEST_GROUPS:
            text.add(
                "Each group was tested along the directions in which the others departed from "
                "chance, weighting a group of n events by n / (n + 100). Its p-value is the larger "
                "of those from shifting it alone and from shifting all groups together. The "
                "false-discovery rate used the same weights, and an estimate of the share of true "
                f"null hypotheses ({text.cite(_STOREY)})."
            )
        else:
            text.add("The false-discovery rate was held by the rule of Benjamini and Hochberg.")
        text.add(
            "Gradients are the principal axes of the groups' sums against the layers' ranks. Each "
            "in turn was kept if it beat the strongest axis left in 95% of joint shifts."
        )
    if len(community.effects):
        text.effects(community._measure)
    text.add(f"Each group was also fitted with {text.estimator(settings['method'])}.")
    if community.table.iloc[:, 1].count() and settings["chessboard square"]:
        text.skill(settings["chessboard square"])
    return text.prose()


@dataclass
class _Paragraph:
    survey: Survey
    sentences: list[str] = field(default_factory=list)
    references: set[str] = field(default_factory=set)

    def add(self, sentence: str) -> None:
        self.sentences += [sentence] * bool(sentence)

    def prose(self) -> Prose:
        return Prose("\n\n".join([" ".join(self.sentences), *sorted(self.references)]))

    def cite(self, source: tuple[str, str]) -> str:
        self.references.add(source[1])
        return source[0]

    def estimator(self, method: str) -> str:
        name, source = _ESTIMATORS.get(method, (method, None))
        return name if source is None else f"{name} ({self.cite(source)})"

    @property
    def controls(self) -> str:
        if self.survey.response is not None:
            return "other rows"
        if self.survey.has_records:
            return "target-group records"
        return "background points" + " that followed sampling effort" * (not self.survey.is_even)

    def records(self, seed: int) -> None:
        survey, setting = self.survey, self.survey.setting
        what = f"{survey.kept.counts.sum():,} locations"
        if survey.response is not None:
            events = f" ({survey.n_events:,} true)" * (survey.mark is None)
            what = f"{survey.response!r}{events} at {what}"
        self.add(
            f"We related {what} to {in_words(survey.design.classes, _MOST_NAMED)} with spatialsdr "
            f"{version('spatialsdr')} (random seed {seed})."
        )
        if setting.snap is not None:
            moved = np.count_nonzero(survey.kept.points["snap_distance"])
            self.add(
                f"Records within {self._length(setting.snap)} of a valid cell were moved to it "
                f"({moved:,} of those kept)."
            )
        self.add("One record was kept in each cell." * setting.one_per_cell)
        if len(reasons := survey.kept.dropped["reason"].value_counts()):
            counts = in_words(f"{count:,} ({reason})" for reason, count in reasons.items())
            self.add(f"The rows left out were {counts}.")
        if setting.buffer is not None:
            self.add(
                f"The study area was limited to within {self._length(setting.buffer)} of a record."
            )
        if survey.cleaning_notes:
            self.add(f"The layers were cleaned as follows. {' '.join(survey.cleaning_notes)}")

    def test(self, n_shifts: int, given: list[str]) -> None:
        scale = {"intensity": "log intensity", "probability": "log odds", "mark": "normal scores"}
        self.add(
            "To test for association while allowing for clumping, we fitted a Gaussian random "
            f"field to the {scale[self.survey.kind]}{f', given {in_words(given)}' * bool(given)}. "
            "We summed the field and its residuals against the layers' ranks and their squares, "
            f"and compared the sums with those from {n_shifts:,} random shifts."
        )

    def effects(self, measure: str) -> None:
        self.add(
            f"Overall {measure}s are of each layer alone. Those between nearby places came from a "
            "linear model of all layers with the random field. The intervals of both came from "
            "the shifts."
        )

    def skill(self, side: float) -> None:
        if isinstance(self.survey.held_out(), PlacesOut):
            self.add("Predictive skill was assessed by leaving out the events' places in turn.")
            return
        self.add(
            "Predictive skill was assessed by four-fold spatial cross-validation, on a chessboard "
            f"with squares of side {self._length(side)}."
        )

    def _length(self, length: float) -> str:
        crs = self.survey.crs
        is_metric = crs is not None and (crs.is_geographic or crs.axis_info[0].unit_name == "metre")
        return f"{plain(length)} {'m' if is_metric else 'map units'}"
