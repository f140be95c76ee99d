"""Reports as single HTML pages, with the figures inside them."""

import platform
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from .. import plot
from .._display import html_table
from ..inference.community import Community
from ..inference.effects import GroupComparison
from ..inference.shift import ALPHA
from ..modelling.survey import Survey
from ..plot.figures import as_png, habitat_maps
from ..spatial.geometry.crs import crs_name
from .summary import Findings, caution_of, notes_of

_PACKAGES = ("spatialsdr", "numpy", "scipy", "pandas", "scikit-learn", "geopandas", "rasterio")
_MOST_LAYERS = 40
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
            else b64encode(as_png(self.drawing, 120)).decode(),
            "table": None if self.table is None else html_table(_in_words(self.table)),
        }


def _in_words(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=_HEADINGS).rename_axis(index={"n_components": "predictors"})


def analysis_page(analysis: Any, findings: Findings, title: str) -> str:
    sections = _analysis_sections(analysis, findings)
    return _page(
        title, analysis._survey, findings.answers(), analysis.notes, sections, analysis.settings
    )


def community_page(
    community: Community,
    comparison: GroupComparison | None,
    scene: Survey,
    title: str,
    settings: dict[str, Any],
) -> str:
    table = community.table
    answer = (
        f"For {(table['qvalue'] <= ALPHA).sum()} of the {table['qvalue'].count()} groups tested, "
        f"at a false-discovery rate of 5%; for all together, p = {community.pvalue:.2g}. "
        f"Another {len(community.skipped)} were too small to fit."
    )
    sections = _community_sections(community, comparison)
    answers = caution_of(scene) | {"Does habitat matter?": answer}
    if comparison:
        verdict = "Yes" if comparison.pvalue <= ALPHA else "It is not shown"
        answers["Do the groups differ?"] = f"{verdict} (p = {comparison.pvalue:.2g})."
    return _page(title, scene, answers, [], sections, settings)


def _community_sections(
    community: Community, comparison: GroupComparison | None
) -> Iterator[Section]:
    if community.gradients is not None:
        guide = "The gradients on which the groups stand out most, and each group's mean on them."
        yield Section("Gradients", guide, plot.gradients(community), community.niches)
        guide = "How closely each layer's map follows each gradient's."
        yield Section("What the gradients are", guide, None, community.correlations.round(2))
    if comparison:
        guide = "Each group's rate ratios between nearby places; the table divides one by another."
        yield Section("Effects", guide, plot.effects(comparison), comparison.table)
    guide = "Each row is one group's first predictor. Red covariates raise it, blue ones lower it."
    yield Section("Loadings", guide, plot.community(community) if community.fits else None)
    guide = "AUC is held out, and the q-value allows for testing many groups."
    yield Section("Groups", guide, None, community.overview)


def _analysis_sections(analysis: Any, findings: Findings) -> Iterator[Section]:
    fit, intervals = analysis.fit, findings.supported_intervals
    mapper, has_maps = analysis.settings["intensity from"], analysis._survey.has_maps
    if has_maps:
        guide = "Each map is one combination of the layers. Dots are the events."
        yield Section("Maps", guide, fit.plot())
        guide = (
            f"Expected events per area, from {mapper}, and the same on a scale from 0 to 1. A "
            f"tenth of new records should lie at a suitability below {analysis.threshold(0.1):.2f}."
        )
        if findings.is_doubted:
            guide += " The maps describe this one pattern: they do not overturn the shift test."
        maps = habitat_maps(analysis.intensity(), analysis.suitability(), analysis._survey.domain)
        yield Section("Intensity and suitability", guide, maps)
    guide = (
        "How closely each layer's map follows each predictor's: the r of the findings. "
        "For classes it has no sign."
    )
    strongest = fit.correlations.abs().max(axis=1).nlargest(_MOST_LAYERS).index
    yield Section("Correlations", guide, None, fit.correlations.loc[strongest].round(2))
    guide = (
        "How far each predictor moves for one standard deviation of each covariate, with the "
        "others held fixed. Among correlated layers its sign can differ from the correlation's."
    )
    if intervals:
        guide += " Lines are intervals from resampled blocks, one covariate at a time."
    if len(findings.established) < len(fit.names):
        guide += " A predictor that is not established gets no intervals."
    table = intervals.table if intervals else fit.loadings
    yield Section("Loadings", guide, plot.loadings(intervals or fit), table)
    if analysis.effects and not findings.is_doubted:
        guide = (
            "How many times the events per area, for one standard deviation more of a layer or "
            "for a class, with the other layers held. These compare nearby places, since broad "
            "patches count as clumps: a class can hold most events and yet have a ratio below 1. "
            "A peaked response has a ratio near 1."
        )
        yield Section("Effects", guide, plot.effects(analysis.effects), analysis.effects.table)
    if analysis.curves:
        guide = "Events per area, relative to the window's mean, on squares left out of the fit."
        if findings.is_doubted:
            guide += " It describes this one pattern: the band does not overturn the shift test."
        yield Section("Response", guide, plot.responses(analysis.curves))
    if curves := analysis.layer_curves:
        guide = (
            "Events per area along each layer, relative to the mean, with 95% bands that allow for "
            "clumping. The observed curve includes the effects of correlated layers. The partial "
            f"one is {mapper}'s, with the other layers held at the events' typical "
            "values. Ticks mark each percent of the events (below) and of the window (above)."
        )
        yield Section("Response to each layer", guide, plot.layer_curves(curves), curves.overview)
    if diagnosis := analysis.diagnosis:
        guide = (
            f"{diagnosis.summary()} The map is red where there are more events than {mapper} "
            "expects, and blue where there are fewer: a missing layer, or clumps of their own."
        )
        yield Section("What the layers leave unexplained", guide, plot.diagnostics(diagnosis))
    guide = "Dummies stand for the whole window. These rows were fitted, so the gap is flattered."
    yield Section("Events against dummies", guide, plot.scatter(fit))
    if analysis.comparison is not None:
        guide = (
            "Held-out scores and their spread over four folds. AUC is 0.5, and gain 0, "
            "without skill. "
            "The best of several scores is a little optimistic."
        )
        yield Section("Methods compared", guide, None, analysis.comparison)
    if analysis.importance is not None:
        guide = "The held-out skill that the kernel fit loses when one layer is shuffled."
        yield Section(
            "Importance", guide, plot.importance(analysis.importance), analysis.importance
        )
    if analysis.dimension:
        guide = "Held-out gain of IndexModel by the number of predictors, with one standard error."
        yield Section(
            "Dimension", guide, plot.dimension(analysis.dimension), analysis.dimension.table
        )
    if analysis.test:
        guide = (
            "How far each layer's mean and spread lie from what clumping explains, in "
            "standard deviations."
        )
        yield Section("Shift test", guide, None, analysis.test.table.sort_values("pvalue").head(10))
    if has_maps:
        layers = fit.scene.covariates.describe()
        yield Section("Layers", "The covariates within the window.", plot.covariates(fit), layers)
    yield Section("Methods", "What this analysis did, to adapt for a paper.", text=analysis.methods)


def _page(
    title: str,
    scene: Survey,
    findings: dict[str, str],
    not_done: list[str],
    sections: Iterator[Section],
    settings: dict[str, Any],
) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    return environment.get_template("page.html").render(
        title=title,
        scene=f"{scene.n_events:,} events, {len(scene.design.classes)} layers, "
        + crs_name(scene.crs),
        findings=findings,
        lists={"About the data": notes_of(scene), "Not done": not_done},
        sections=[section.rendered() for section in sections],
        settings={name: value for name, value in settings.items() if value is not None},
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
    )
