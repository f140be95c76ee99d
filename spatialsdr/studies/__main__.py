"""Rerun published simulation tables, and write them beside the printed figures as CSV files."""

import argparse
from importlib import import_module
from pathlib import Path

from ..io.writers import write_csv
from .replication import Replication


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m spatialsdr.studies", description=__doc__)
    parser.add_argument("study", choices=["reduction"])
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
    study = import_module(f"spatialsdr.studies.{options.study}")
    for name, table in study.tables(Replication(options.replications, options.seed, options.jobs)):
        print(f"{name}\n{table.round(2).to_string()}\n", flush=True)
        if options.out:
            write_csv(table, options.out / f"{name}.csv")


if __name__ == "__main__":
    main()
