"""A model's objects as JSON and arrays, and back. Only the classes of `CLASSES` can be built.

Finite numbers, text, None and lists stand as they are. All else is ``{tag: content}``.
"""

import math
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from ... import reduction, screening
from ..._types import Array
from ...modelling.cleaning import Cleaning
from ...modelling.design import Design
from ...modelling.extrapolation import TrainingRange
from ...modelling.model import TableModel
from ...modelling.reduction import Reduction
from ...reduction.algebra.whitening import Whitening
from ...reduction.index.link import Link
from ...reduction.machines.kernel_features import KernelExpansion
from ...reduction.machines.ranks import HalfRanks
from ...reduction.machines.rising_link import RisingLink
from .steps import SavedStep, plain_steps

# Dataclasses and estimators. Files hold these tags and the attributes' names, so a class may move
# or be renamed, but its tag stays, and a field added to a released class needs a default.
CLASSES: dict[str, type] = {
    "Model": TableModel,
    "Reduction": Reduction,
    "Cleaning": Cleaning,
    "Design": Design,
    "TrainingRange": TrainingRange,
    "Link": Link,
    "Whitening": Whitening,
    "KernelExpansion": KernelExpansion,
    "HalfRanks": HalfRanks,
    "RisingLink": RisingLink,
    "SavedStep": SavedStep,
    "DR": reduction.DR,
    "IndexModel": reduction.IndexModel,
    "KernelWPSVM": reduction.KernelWPSVM,
    "NNIR": reduction.NNIR,
    "SAVE": reduction.SAVE,
    "SIR": reduction.SIR,
    "TSE": reduction.TSE,
    "WPSVM": reduction.WPSVM,
    "Combined": screening.Combined,
    "HOLP": screening.HOLP,
    "IterativeNEL": screening.IterativeNEL,
    "IterativeNLS": screening.IterativeNLS,
    "NEL": screening.NEL,
    "NLS": screening.NLS,
    "QaSIS": screening.QaSIS,
    "RRCS": screening.RRCS,
    "SIS": screening.SIS,
}
_TAGS = {kind: tag for tag, kind in CLASSES.items()}
# What scikit-learn keeps on an estimator for itself: set_output, callbacks, routing.
_SKLEARN_PRIVATE = ("_skl", "_metadata_request", "_parent_callback")
# A note may say where a stray cell lies, or quote a cell of the points' table. Either may locate
# an event.
_PLACE, _QUOTED_CELL = (
    re.compile(r" at \([-+\d.e]+, [-+\d.e]+\)"),
    re.compile(r"^'.*?'(?= in column )"),
)


def encode(value: Any, store: Callable[[Array], str]) -> Any:
    """JSON's own types for `value`. `store` takes each array of numbers, and gives its name."""

    def each(items: Any) -> list[Any]:
        return [encode(item, store) for item in items]

    match value:
        case np.generic():
            return encode(value.item(), store)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | int() | float() | str():
            return value
        case np.random.Generator():
            # Its draws are made, and predicting needs none.
            return None
        case list():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case dict():
            return {"dict": [each(pair) for pair in value.items()]}
        case np.ndarray() | pd.Series() | pd.Index():
            array = np.asarray(value)
            return {"objects": each(array)} if array.dtype == object else {"array": store(array)}
        case _ if type(value) is Pipeline:
            return {"Pipeline": each(plain_steps(value))}
        case _ if type(value) in _TAGS:
            state = _state(value)
            return {_TAGS[type(value)]: dict(zip(state, each(state.values()), strict=True))}
    raise TypeError(
        "A saved model can hold spatialsdr's estimators and screens, and Pipelines of them with "
        "scikit-learn's scalers and univariate selectors, but no other step or subclass; got "
        f"{type(value).__module__}.{type(value).__qualname__}."
    )


def decode(node: Any, fetch: Callable[[str], Array]) -> Any:
    """The reverse of `encode`. `fetch` gives the array of a name."""
    if isinstance(node, list):
        return [decode(item, fetch) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    match tag:
        case "float":
            return float(content)
        case "tuple":
            return tuple(decode(content, fetch))
        case "dict":
            return dict(decode(content, fetch))
        case "array":
            return fetch(content)
        case "objects":
            return np.array(decode(content, fetch), dtype=object)
        case "Pipeline":
            return make_pipeline(*decode(content, fetch))
    if tag not in CLASSES:
        raise ValueError(f"it holds a {tag!r}, which is no part of a model.")
    return _built(CLASSES[tag], {name: decode(part, fetch) for name, part in content.items()})


def _state(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        state = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
        if "notes" in state:
            state["notes"] = [
                _QUOTED_CELL.sub("A value", _PLACE.sub("", n)) for n in state["notes"]
            ]
        return state
    names = sorted(name for name in vars(value) if not name.startswith(_SKLEARN_PRIVATE))
    return {name: vars(value)[name] for name in names}


def _built(kind: type, state: dict[str, Any]) -> Any:
    if is_dataclass(kind):
        return kind(**state)
    estimator = kind()
    for name, value in state.items():
        if hasattr(kind, name) or name.startswith(("__", *_SKLEARN_PRIVATE)):
            raise ValueError(f"it would replace {kind.__name__}.{name}, which no file may set.")
        setattr(estimator, name, value)
    return estimator
