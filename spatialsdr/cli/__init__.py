"""The command line: ``spatialsdr fit`` and ``spatialsdr demo``."""

import re
import sys
import warnings
from collections.abc import Sequence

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

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("note", message)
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
    line = _KEYWORD.sub(lambda match: f"--{match[1].replace('_', '-')}=", line)
    print(f"spatialsdr: {kind}: {line}", file=sys.stderr)
