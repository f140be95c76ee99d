"""The command line: ``spatialsdr fit``, ``predict`` and ``demo``."""

import sys
import warnings
from collections.abc import Sequence
from functools import cache
from io import TextIOWrapper

from .arguments import parsed
from .flags import reworded


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = parsed(arguments)
    for stream in (sys.stdout, sys.stderr):
        # A log in a narrow code page must not cost the run.
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Imported late, so that --help and a mistyped option answer at once.
    from .commands import run

    # Each map of the same layers raises the same warnings.
    say_once = cache(_say)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say_once("note", reworded(str(message)))
        try:
            run(options)
        except (ValueError, OSError, MemoryError) as error:
            _say("error", reworded(str(error)))
            return 1
        except KeyboardInterrupt:
            return 130
    return 0


def _say(kind: str, message: str) -> None:
    print(f"spatialsdr: {kind}: {' '.join(message.split())}", file=sys.stderr)
