"""Reports as single HTML pages, with the figures inside them."""

import platform
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from .. import plot
from .._display import html_table
from ..modelling.survey import Survey
from ..plot.figures import as_png
from ..spatial.geometry.crs import crs_name
from .words import data_notes

_PACKAGES = ("spatialsdr", "numpy", "scipy", "pandas", "scikit-learn", "geopandas", "rasterio")
_MOST_LAYERS, _MOST_PICTURED, _DPI = 40, 15, 96
_HEADINGS = {
    "auc": "AUC",
    "auc_sd": "AUC, spread over folds",
    "boyce": "Boyce index",
    "boyce_sd": "Boyce index, spread over folds",
    "gain_sd": "gain, spread over folds",
    "gain_se": "standard error of gain",
    "improvement_se": "standard error of improvement",
    "n_events": "events",
    "pvalue": "p-value",
    "pvalue_alone": "p-value alone",
    "qvalue": "q-value",
    "observed_lower": "observed, lower",
    "observed_upper": "observed, upper",
    "partial_lower": "partial, lower",
    "partial_upper": "partial, upper",
    "overall_lower": "overall, lower",
    "overall_upper": "overall, upper",
    "overall_pvalue": "overall p-value",
    "overall_qvalue": "overall q-value",
    "correlation_sd": "correlation, spread over folds",
    "explained_sd": "explained, spread over folds",
    "brier": "Brier score",
    "brier_sd": "Brier score, spread over folds",
    "ratio": "nearby",
    "crs": "CRS",
}


@dataclass(frozen=True)
class Section:
    """A heading, how to read what follows, a figure, and a table that may be folded away."""

    heading: str
    guide: str
    drawing: Any = None
    table: pd.DataFrame | None = None
    text: str = ""

    def rendered(self) -> dict[str, Any]:
        return {
            "heading": self.heading,
            "guide": self.guide,
            "paragraphs": self.text.split("\n\n") if self.text else [],
            "image": None
            if self.drawing is None
            else b64encode(as_png(self.drawing, _DPI)).decode(),
            "table": None if self.table is None else html_table(_in_words(self.table)),
        }


def _in_words(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=_HEADINGS).rename_axis(index={"n_components": "predictors"})


def analysis_page(analysis: Any, title: str) -> str:
    return _page(analysis, title, _of_first_reading(analysis), _of_second_reading(analysis))


def community_page(community: Any, title: str) -> str:
    shown, folded = [], []
    if community.n_gradients:
        guide = "The gradients on which the groups differ, and each group's place on them."
        limits = {
            "": community.niches,
            ", lower": community.niche_lower,
            ", upper": community.niche_upper,
        }
        places = pd.concat([own.add_suffix(end) for end, own in limits.items()], axis=1).sort_index(
            axis=1
        )
        shown.append(Section("Gradients", guide, plot.gradients(community), places))
        guide = "How closely each layer's map follows each gradient's."
        folded.append(
            Section("What the gradients are", guide, None, community.correlations.round(2))
        )
    if len(community.effects):
        guide = (
            "Each layer alone across the window: one standard deviation more of it, or a class "
            "against the whole. Red is more, and blue less."
        )
        table = community.effects["overall"].unstack(sort=False)
        shown.append(Section("Groups by habitats", guide, plot.community_effects(community), table))
        guide = "The same between nearby places, with the other layers held."
        table = community.effects["ratio"].unstack(sort=False)
        folded.append(Section("Between nearby places", guide, None, table))
    if comparison := community.comparison:
        guide = "Each group's effects between nearby places; the table sets one against another."
        shown.append(Section("Differences", guide, plot.effects(comparison), comparison.table))
    guide = "Scores are held out, and the q-value allows for testing many groups."
    folded.append(Section("Groups", guide, None, community.overview))
    return _page(community, title, shown, folded)


def _of_first_reading(analysis: Any) -> Iterator[Section]:
    survey, mapper = analysis._survey, analysis.settings["intensity from"]
    doubt = (
        " This describes one pattern, and does not overturn the test."
        * analysis._reading.is_doubted
    )
    if survey.has_maps:
        guide = f"What {mapper} expects of {survey.response!r}, from the layers alone."
        if survey.response is None:
            guide = (
                f"Suitability from {mapper}, with the events as dots. About a tenth of new records "
                f"should lie below {analysis.threshold():.2f}."
            )
        yield Section("Map", guide + doubt, plot.habitat_maps(analysis))
    if analysis.effects:
        guide = (
            "For the step given of each layer, or for a class. Overall is the layer alone, with "
            "whatever goes with it, and sets a class against the whole. Nearby compares "
            "neighbouring places with the other layers held, and sets a class against the "
            "commonest. Both are straight lines, and miss a peak. Each interval stands alone."
        )
        table = analysis.effects._shown()
        guide += f" These are the {_MOST_PICTURED} clearest rows." * (len(table) > _MOST_PICTURED)
        yield Section("Effects", guide, plot.effects(analysis.effects, most=_MOST_PICTURED), table)
    if curves := analysis.layer_curves:
        guide = (
            "With 95% bands. The observed curve includes the effects of correlated layers; the "
            f"partial one is {mapper}'s response to the layer itself. Ticks mark each percent of "
            "the events (below) and of what they are compared with (above)."
        )
        yield Section(
            "Response to each layer", guide + doubt, plot.layer_curves(curves), curves.overview
        )
    if analysis.importance is not None:
        guide = (
            f"The held-out skill that {mapper} loses when one layer is shuffled. Layers that are "
            "alike stand in for one another."
        )
        drawing = plot.importance(analysis.importance, most=_MOST_PICTURED)
        yield Section("Importance", guide, drawing, analysis.importance)


def _of_second_reading(analysis: Any) -> Iterator[Section]:
    fit, survey, findings = analysis.fit, analysis._survey, analysis._reading
    if analysis.test:
        guide = (
            "How far each layer lies from what clumping explains, in standard deviations. These "
            "p-values allow for looking at every layer."
        )
        yield Section("Shift test", guide, None, analysis.test._shown().head(_MOST_LAYERS))
    guide = (
        "Each gradient is one combination of the layers. The table gives the correlation of its "
        "map with each layer's, which for classes has no sign."
    )
    alike = fit.correlations.loc[fit.correlations.abs().max(axis=1).nlargest(_MOST_LAYERS).index]
    yield Section("Gradients", guide, fit.plot() if survey.has_maps else None, alike.round(2))
    guide = (
        "How far each gradient moves for one standard deviation of each covariate, with the "
        "others held. Among correlated layers its sign can differ from the correlation's."
    )
    if intervals := findings.supported(analysis.intervals):
        guide += " The intervals are from resampled blocks, and only for established gradients."
    yield Section("Loadings", guide, None, intervals.table if intervals else fit.loadings)
    if analysis.curves:
        guide = "Along each gradient, at places left out of the fit."
        yield Section("Response to the gradients", guide, plot.responses(analysis.curves))
    if diagnosis := analysis.diagnosis:
        guide = (
            f"{diagnosis.summary()} The map is red where there are more events than expected, and "
            "blue where there are fewer: a missing layer, or clumps of their own."
        )
        yield Section("What the layers leave unexplained", guide, plot.diagnostics(diagnosis))
    if analysis.comparison is not None:
        guide = (
            "Held-out scores, and their spread over folds. The best of several is a little lucky."
        )
        yield Section("Methods compared", guide, None, analysis.comparison)
    if analysis.dimension:
        guide = "Held-out gain of IndexModel by the number of gradients."
        yield Section("Dimension", guide, None, analysis.dimension.table)
    if survey.has_maps:
        yield Section("Layers", "The covariates.", None, survey.covariates.describe())


def _page(result: Any, title: str, shown: Iterable[Section], folded: Iterable[Section]) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    survey: Survey = result._survey
    methods = Section("Methods", "What was done, to adapt for a paper.", text=result.methods)
    among = f" among {survey.kept.counts.sum():,} rows" * (survey.kind == "probability")
    return environment.get_template("page.html").render(
        title=title,
        scene=f"{survey.n_events:,} events{among}, {len(survey.design.classes)} layers, "
        + crs_name(survey.crs),
        findings=result.findings,
        lists={"About the data": data_notes(survey), "Not done": result.notes},
        shown=[section.rendered() for section in shown],
        folded=[section.rendered() for section in chain(folded, [methods])],
        settings={
            name: value for name, value in result.settings.items() if value not in (None, [])
        },
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
    )
