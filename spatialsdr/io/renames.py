"""A list of renames that is carried out in full or undone.

No file system renames several files in one step. So this module is run as a process of its own,
which finishes even if its parent is killed, and it imports nothing from the package.
"""

import json
import os
import sys
from pathlib import Path


def carry_out(plan: Path) -> None:
    """The plan's file is removed last: while it exists, the renames may be half done."""
    try:
        for source, target in _steps(plan):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    except OSError:
        undo(plan)
        raise
    plan.unlink()


def undo(plan: Path) -> None:
    for source, target in reversed(_steps(plan)):
        if os.path.lexists(target) and not os.path.lexists(source):
            target.rename(source)
    plan.unlink()


def _steps(plan: Path) -> list[tuple[Path, Path]]:
    """Paths are relative to the folder being changed, which may since have been moved."""
    folder = plan.parent.parent
    return [(folder / source, folder / target) for source, target in json.loads(plan.read_bytes())]


if __name__ == "__main__":
    try:
        carry_out(Path(sys.argv[1]))
    except OSError as error:
        sys.exit(str(error))
