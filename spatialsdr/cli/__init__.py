"""The command line: ``spatialsdr fit``, ``predict`` and ``demo``."""

import re
import sys
import warnings
from collections.abc import Sequence
from functools import cache

from .arguments import parser

# Messages name Python's keywords; here the same options are flags.
_KEYWORD = re.compile(
    r"(?<![\w'])(x|y|crs|layer|sheet|anchor|nodata|decimal|encoding|count|categorical|cell_size|min_events)="
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = parser().parse_args(arguments)
    # Imported late, so that --help and a mistyped option answer at once.
    from .commands import run

    # Each map of the same layers raises the same warnings.
    say_once = cache(_say)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say_once("note", str(message))
        try:
            run(options)
        except (ValueError, OSError, MemoryError) as error:
            _say("error", error)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).split()).replace(" See scene.dropped.", " See dropped.csv.")
    line = line.replace("layers with crs=", "layers with --layers-crs")
    line = line.replace("The extrapolation(...) method", "extrapolation.tif")
    line = _KEYWORD.sub(lambda match: f"--{match[1].replace('_', '-')}=", line)
    print(f"spatialsdr: {kind}: {line}", file=sys.stderr)
