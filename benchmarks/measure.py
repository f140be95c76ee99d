"""Timing, and peak memory in a process of its own."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

_REPORT_PEAK = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


class Comparison(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    result: str = ""


def seconds(work: Callable[[], Any], budget: float = 1.5) -> float:
    """The best of as many runs as fit the budget, up to seven; the first alone if it is long."""
    runs: list[float] = []
    # The first run also pays for imports and cold caches, so it is left out of the budget.
    while sum(runs[1:]) < budget and len(runs) < 7 and sum(runs) < 8:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return min(runs)


def in_new_process(code: str) -> tuple[float, list[str]]:
    """The peak resident megabytes (Linux) of a script, and the words that it printed."""
    run = [sys.executable, "-W", "ignore", "-c", code + _REPORT_PEAK]
    *printed, peak = subprocess.run(
        run, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.split()
    return int(peak) / 1024, printed


def duration(value: float) -> str:
    if value >= 999.5:
        return f"{value:,.0f} s"
    return f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def faster(work: str, ours: float, peer_name: str, peer: float) -> Comparison:
    ratio = peer / ours
    result = f"{ratio:.1f}x as fast" if ratio < 100 else f"{ratio:,.0f}x as fast"
    return Comparison(work, duration(ours), f"{peer_name}, {duration(peer)}", result)


def memory(work: str, megabytes: float) -> Comparison:
    return Comparison(work, f"{megabytes:,.0f} MB")


def overhead(work: str, ours: float, floor_name: str, floor: float) -> Comparison:
    result = f"{ours / floor:.3g}x the time"
    return Comparison(work, duration(ours), f"{floor_name}, {duration(floor)}", result)


def peak_megabytes(work: Callable[[], Any]) -> float:
    """The most memory that Python and numpy allocate during the work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
