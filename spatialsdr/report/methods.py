"""A paragraph for a paper's methods section, from what an analysis really did."""

from importlib.metadata import version
from typing import Any

from .._display import Prose
from .._messages import in_words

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
_ESTIMATORS = {
    "IndexModel": ("a multiple-index model with a smooth link and a hidden spatial field", None),
    "WPSVM": ("a weighted principal support vector machine", _DATTA),
    "KernelWPSVM": ("a kernel variant of the weighted principal support vector machine", _DATTA),
    "SIR": ("sliced inverse regression", _GUAN_WANG),
    "SAVE": ("sliced average variance estimation", _GUAN_WANG),
    "DR": ("directional regression", _GUAN_WANG),
    "NNIR": ("nearest-neighbour inverse regression", _GUAN_WANG),
    "TSE": ("two-step estimation", _GUAN_WANG),
}
_MOST_NAMED = 30


def methods_paragraph(analysis: Any) -> Prose:
    survey, settings, references = analysis._survey, analysis.settings, [_GUAN_WANG[1]]
    count, crs = len(analysis.fit.names), survey.crs
    is_metric = crs is not None and (crs.is_geographic or crs.axis_info[0].unit_name == "metre")

    def cited(method: str) -> str:
        name, source = _ESTIMATORS.get(method, (method, None))
        if source is None:
            return name
        references.append(source[1])
        return f"{name} ({source[0]})"

    controls = "background points"
    if not survey.is_even:
        is_group = survey.has_records
        controls = "target-group records" if is_group else f"{controls} that followed effort"
    sentences = [
        f"We related {survey.n_events:,} locations to "
        f"{in_words(survey.design.classes, _MOST_NAMED)} with spatialsdr {version('spatialsdr')} "
        f"(random seed {settings['seed']}).",
        analysis.test
        and "To test for association while allowing for clumping, we fitted a Gaussian random "
        "field to the log intensity, and compared the sums of its residuals against the layers' "
        f"ranks with those from {analysis.test.n_shifts:,} random shifts.",
        analysis.test_given
        and f"We repeated the test with {in_words(analysis.test_given.given)} as fixed effects.",
        f"We estimated {count} sufficient predictor{'s' * (count > 1)} ({_GUAN_WANG[0]}) "
        f"by {cited(analysis.method)}, contrasting the locations with "
        f"{settings['dummies']:,} {controls}.",
        analysis.comparison is not None
        and "Predictive skill was assessed by four-fold spatial cross-validation, on a chessboard "
        f"with squares of side {settings['chessboard square']:g}"
        f"{' m' if is_metric else ' map units'}.",
        analysis.intervals
        and f"Intervals for the loadings came from {settings['resamples']} resamples of "
        f"{analysis.intervals.n_blocks} spatial blocks.",
        analysis.effects
        and "Rate ratios came from a log-linear model with the random field, with standard errors "
        "from the variance over shifts.",
        analysis.map_fit is not analysis.fit
        and f"Intensity and suitability were mapped with {cited(settings['intensity from'])}.",
    ]
    text = " ".join(sentence for sentence in sentences if isinstance(sentence, str))
    return Prose("\n\n".join([text, *sorted(set(references))]))
