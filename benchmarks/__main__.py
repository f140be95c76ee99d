"""Time spatialsdr beside its peers, and at ten times the size. Prints Markdown tables."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import additive, clumped, estimators, reading, scaling, screens, whole_jobs

COMPARISONS = {
    comparison.__name__: comparison
    for module in (estimators, clumped, whole_jobs, reading, screens, additive)
    for comparison in module.COMPARISONS
}


def _print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def _print_heading(*names: str) -> None:
    print()
    _print_row(*names)
    _print_row(*["---"] * len(names))


def main() -> None:
    parts = [*COMPARISONS, "scaling"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--only", default="", help="scaling: the features whose name has this")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    # For the child processes, R among them.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        _print_heading("work", "spatialsdr", "peer", "result")
        for name in (name for name in COMPARISONS if name in options.parts):
            with tempfile.TemporaryDirectory() as folder:
                for cells in COMPARISONS[name](Path(folder)):
                    _print_row(*cells)
        if "scaling" in options.parts:
            _print_heading(
                "feature", "usual", "ten times", "growth", "MB, usual", "MB, ten times", "growth"
            )
            with tempfile.TemporaryDirectory() as folder:
                for row in scaling.rows(Path(folder), options.only):
                    _print_row(*row)


if __name__ == "__main__":
    main()
