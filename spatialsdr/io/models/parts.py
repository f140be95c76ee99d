"""A model as JSON and arrays, and back. These parts and their fields' names are the format."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from ..._types import Array
from ...modelling.ceiling import Ceiling, Effort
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

PARTS: dict[str, type] = {
    "model": Core,
    "cleaning": Cleaning,
    "design": Design,
    "outliers": Outliers,
    "pooling": Pooling,
    "rounding": Rounding,
    "searched": SearchedRange,
    "gradients": Gradients,
    "surface": Surface,
    "response": Response,
    "ceiling": Ceiling,
    "effort": Effort,
    "predictors": Predictors,
    "columns": Columns,
    "curves": Curves,
    "kernel": Kernel,
    "smooth link": Link,
    "rising link": RisingLink,
}
_TAGS = {kind: tag for tag, kind in PARTS.items()}


def encode(value: Any, store: Callable[[Array], str]) -> Any:
    """Numbers, text, None and lists stand as they are. All else is ``{tag: content}``."""
    match value:
        case np.generic():
            return value.item()
        case str():
            return getattr(value, "shared", value)
        case None | int() | float():
            return value
        case list():
            return [encode(item, store) for item in value]
        case dict():
            return {"dict": [encode(list(pair), store) for pair in value.items()]}
        case np.ndarray():
            return {"array": store(value)}
        case _ if type(value) in _TAGS:
            own = {it.name: encode(getattr(value, it.name), store) for it in fields(value)}
            return {_TAGS[type(value)]: own}
    raise TypeError(
        "A saved model can hold spatialsdr's estimators, after any selectors and scikit-learn's "
        "four scalers, and any Pipeline that is linear as a whole. This one has another step."
    )


def decode(node: Any, fetch: Callable[[str], Array], build: Callable[[str, Any], Any]) -> Any:
    """The reverse of `encode`. `fetch` gives the array of a name, and `build` the part of a tag."""
    if isinstance(node, list):
        return [decode(item, fetch, build) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    if tag == "array":
        return fetch(content)
    if isinstance(content, dict):
        return build(tag, {name: decode(part, fetch, build) for name, part in content.items()})
    content = decode(content, fetch, build)
    return dict(content) if tag == "dict" else build(tag, content)


def built(tag: str, content: dict[str, Any]) -> Any:
    if tag not in PARTS:
        raise ValueError(f"it holds a {tag!r}, which is no part of a model.")
    return PARTS[tag](**content)
