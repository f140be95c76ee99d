"""Rerun published simulation tables, and write them beside the printed figures as CSV files."""

import argparse
from itertools import chain
from pathlib import Path

from ..io.writers import write_bytes, write_csv
from ..plot.curves import lines
from ..plot.figures import as_png
from . import additive, joint, reduction
from .replication import Replication

_STUDIES = {
    "reduction": [reduction],
    "screening": [joint, additive],
    "joint": [joint],
    "additive": [additive],
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m spatialsdr.studies", description=__doc__)
    parser.add_argument("study", choices=_STUDIES)
    parser.add_argument("--replications", type=int, default=10, help="for each setting")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new or empty folder for the files"
    )
    options = parser.parse_args(arguments)
    if options.replications < 1:
        parser.error("--replications must be at least 1")
    if (
        options.out
        and options.out.exists()
        and (options.out.is_file() or any(options.out.iterdir()))
    ):
        parser.error(f"--out must be a new or empty folder; {options.out} is not")
    replication = Replication(options.replications, options.seed, options.jobs)
    for name, table in chain(*(study.tables(replication) for study in _STUDIES[options.study])):
        print(f"{name}\n{table.round(2).to_string()}\n", flush=True)
        if options.out:
            write_csv(table, options.out / f"{name}.csv")
        if options.out and name == "figure-3.1":
            ax = lines(table, "share of runs with the active variables on top")
            write_bytes(as_png(ax), options.out / f"{name}.png")


if __name__ == "__main__":
    main()
