"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import spatialsdr as sdr
from spatialsdr.inference.bootstrap import Bootstrap
from spatialsdr.inference.community import Community
from spatialsdr.inference.dimension import Dimension
from spatialsdr.inference.layer_screening import LayerScreening
from spatialsdr.inference.response import ResponseCurves
from spatialsdr.inference.shift import ShiftTest
from spatialsdr.workflow.analysis import Analysis

RESULTS = [Analysis, Bootstrap, Community, Dimension, LayerScreening, ResponseCurves, ShiftTest]
_HELD = "spatialsdr.modelling"
# Members that connect the package's own parts.
INTERNAL = {
    "balanced",
    "draw",
    "loaded",
    "of",
    "once",
    "once_for_layers",
    "polygons",
    "square_numbers",
    "take",
    "thinned",
    "values_at",
    "values_on",
    "with_components",
}


def signature(item) -> str:
    parameters = inspect.signature(item).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def entry(name: str, item, level: int, *, called: bool = True) -> str:
    text = re.sub(r":\w+:`([^`]+)`", r"`\1`", inspect.getdoc(item) or "")
    call = signature(item) if called and callable(item) else ""
    body = f"```text\n{text}\n```" if "\n" in text else text
    return f"{'#' * level} {name}\n\n" + (f"`{name}{call}`\n\n" if call else "") + body


def entries(name: str, item) -> Iterator[str]:
    is_class = inspect.isclass(item)
    is_made_by_users = (
        not is_class or hasattr(item, "get_params") or name in ("SpatialScene", "ChessboardSplit")
    )
    yield entry(name, item, 3, called=is_made_by_users)
    own = [base for base in item.__mro__ if base.__module__.startswith(_HELD)] if is_class else []
    members = {k: v for base in [*own[::-1], item] if is_class for k, v in vars(base).items()}
    for member, value in members.items():
        value = getattr(item, member, None) if isinstance(value, classmethod) else value
        is_own = inspect.isroutine(value) or isinstance(value, property | cached_property)
        if (
            is_own
            and value.__doc__
            and not member.startswith(("_", "set_"))
            and member not in INTERNAL
        ):
            yield entry(f"{name}.{member}", value, 4)


def page() -> str:
    parts = [
        "# API reference",
        "Made from the docstrings by `python docs/make_api.py`.",
        "## spatialsdr",
    ]
    public = {name: getattr(sdr, name) for name in sorted(sdr.__all__, key=str.lower)}
    modules = {name: public.pop(name) for name in list(public) if inspect.ismodule(public[name])}
    for name, item in public.items():
        parts += entries(name, item)
    parts.append("## Results")
    for result in RESULTS:
        parts += entries(result.__name__, result)
    for prefix, module in modules.items():
        parts.append(entry(prefix, module, 2))
        for name in module.__all__:
            parts += entries(f"{prefix}.{name}", getattr(module, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
