"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import spatialsdr as sdr
from spatialsdr.analysis.bootstrap import Bootstrap
from spatialsdr.analysis.community import Community
from spatialsdr.analysis.dimension import Dimension
from spatialsdr.analysis.layer_screening import LayerScreening
from spatialsdr.analysis.response import ResponseCurves
from spatialsdr.analysis.shift import ShiftTest
from spatialsdr.report.analysis import Analysis

RESULTS = [Analysis, Bootstrap, Community, Dimension, LayerScreening, ResponseCurves, ShiftTest]
# Members that connect the package's own parts.
INTERNAL = {
    "balanced",
    "deviations",
    "even_sample",
    "in_place_order",
    "loaded",
    "of",
    "polygons",
    "square_numbers",
    "take",
    "thinned",
    "values_at",
    "values_on",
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
    for member, value in vars(item).items() if is_class else ():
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
