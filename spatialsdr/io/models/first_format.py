"""Files of format 1, which held the attributes of whole estimators, as today's parts."""

from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...modelling.cleaning import Cleaning, Pooling, Rounding
from ...modelling.design import Design
from ...modelling.gradients import Gradients
from ...modelling.intensity import Response, Surface
from ...modelling.model import Core
from ...modelling.outliers import Outliers
from ...modelling.searched import SearchedRange
from ...reduction.links.rising import RisingLink
from ...reduction.links.smooth import Link
from ...reduction.predictors import Columns, Curves, Kernel, Predictors


def migrated(tag: str, content: Any) -> Any:
    """What an object of format 1 is today, given its migrated content."""
    if not isinstance(content, dict):
        return float(content) if tag == "float" else content
    old = SimpleNamespace(**content, tag=tag)
    match tag:
        case "Design":
            return Design(old.classes)
        case "Cleaning":
            return _cleaning(old)
        case "RisingLink":
            return RisingLink(old.knots, old.log_odds)
        case "Link":
            frame = old.whitening.mean, old.whitening.matrix, np.array([old.low, old.high])
            return Link(*frame, old.centre, old.faces, old.coefficients, old.dispersion, old.bend)
        case "Model":
            return _model(old)
    return old


def _cleaning(old: Any) -> Cleaning:
    numeric = old.design.is_numeric
    limits = np.where(numeric, old.limits, [[-np.inf], [np.inf]])
    return Cleaning(
        old.design,
        Outliers(limits, old.credible, old.mean, old.stand_ins),
        Pooling(np.where(numeric, np.nan, old.shares)),
        Rounding(old.mean, old.slight, old.restored),
    )


def _model(old: Any) -> Core:
    own, mapping = old.reduction, old.source or old.reduction
    (last, predictors), (mapper, mapped) = _predictors(own), _predictors(mapping)
    described = own.basis, own.loadings, own.linear_share, own.correlations, last.eigenvalues_
    response = Response(old.link, old.log_scale, old.typical, old.percentiles)
    return Core(
        mapping.cleaning,
        SearchedRange(np.array([old.range.low, old.range.high])),
        Gradients(mapping.cleaning.design, last.tag, predictors, *described),
        Surface(mapper.tag, mapped.first(old.link.width), [response], old.offsets),
        old.notes,
        old.clamps,
        is_migrated=True,
    )


def _predictors(reduction: Any) -> tuple[Any, Predictors]:
    """The last step, and what all the steps compute."""
    whole = reduction.estimator
    *earlier, last = whole if isinstance(whole, list) else [whole]
    if last.tag == "KernelWPSVM":
        predictors = _kernel(last)
    else:
        predictors = Predictors.linear(last.mean_, last.components_.T)
    steps = [
        Columns.of(step.columns_, step.centre_, 1 / step.scale_, step.limits_)
        if step.tag == "SavedStep"
        else Columns.of(step.support_)
        for step in earlier
    ]
    if steps:
        predictors = predictors.after(reduce(Columns.then, steps), len(reduction.loadings))
    return last, predictors


def _kernel(old: Any) -> Predictors:
    expansion, ranks, scale = old._predictors, old._ranks, old._inverse_scale
    stretch, curves = old.relevance_ / expansion.bandwidth, None
    if ranks is None:
        scale = scale * stretch
    else:
        curves = Curves(ranks.knots, ranks.values * stretch[:, None])
    return Predictors(
        Columns.of(np.ones(len(scale), bool), old.mean_, scale),
        expansion.coefficients,
        expansion.mean @ expansion.coefficients,
        curves,
        Kernel(expansion.landmarks / expansion.bandwidth, gaussian=not expansion.laplace),
    )
