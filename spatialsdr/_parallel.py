"""How work is run: repeated through joblib with a progress bar, attempted, or done once."""

import sys
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")
_within_task = ContextVar("within_task", default=False)


def run_each(
    function: Callable[[Item], Result], items: Sequence[Item], *, n_jobs: int | None, label: str
) -> list[Result]:
    """Results in the order of the items, the same for any `n_jobs`.

    On a terminal or in a notebook, the outermost call shows a bar after two seconds.
    """
    # Also held here, since tasks in threads would otherwise undo one another's limits.
    with one_blas_thread():
        shared = _Shared(function)
        # Each batch is sent the shared data anew, so a worker gets about a dozen.
        size = max(len(items) // (12 * max(effective_n_jobs(n_jobs), 1)), 1)
        results = Parallel(n_jobs, return_as="generator", batch_size=size)(
            delayed(_run)(shared, item) for item in items
        )
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if _within_task.get() or not is_watched:
            return list(results)
        return list(tqdm(results, label, len(items), leave=False, delay=2))


def one_blas_thread() -> Any:
    """Threads would oversubscribe parallel tasks, and change the order of sums between runs."""
    return _thread_pools().limit(limits=1)


@dataclass(eq=False)
class _Shared:
    """The function, with all the data that it holds."""

    function: Callable[[Any], Any]

    def __sizeof__(self) -> int:
        # joblib sends a large argument to a Dask cluster once, and a small one with every task.
        return 2**20


def _run(shared: _Shared, item: Any) -> Any:
    token = _within_task.set(True)
    try:
        with one_blas_thread():
            return shared.function(item)
    finally:
        _within_task.reset(token)


@cache
def _thread_pools() -> ThreadpoolController:
    # scipy has a BLAS of its own, which must be loaded to be found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


@dataclass
class Attempts:
    """Runs steps, and keeps the `reasons` why any raised one of the `tolerated` errors."""

    tolerated: type[Exception] = ValueError
    reasons: list[str] = field(default_factory=list)

    def __call__(self, step: str, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except self.tolerated as error:
            # Steps that fail for one reason share its sentence.
            same = [at for at, told in enumerate(self.reasons) if told.endswith(f": {error}")]
            earlier = self.reasons.pop(same[0]).split(": ")[0] + ", " if same else ""
            self.reasons.append(f"{earlier}{step.lower() if same else step}: {error}")
            return None


class Remembering:
    """Works each result out once, for every check that asks for it."""

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        results = vars(self).setdefault("_results", {})
        if key not in results:
            results[key] = work()
        return cast(Result, results[key])
