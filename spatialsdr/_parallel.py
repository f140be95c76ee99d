"""The one way that repeated work is run: through joblib, with a progress bar."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_each(
    function: Callable[[Item], Result], items: Sequence[Item], *, n_jobs: int | None, label: str
) -> list[Result]:
    """Results in the order of the items, the same for any `n_jobs`.

    The bar appears after two seconds; setting TQDM_DISABLE=1 hides it.
    """
    # Also held here, since tasks in threads would otherwise undo one another's limits.
    with one_blas_thread():
        results = Parallel(n_jobs, return_as="generator")(
            delayed(_run)(function, item) for item in items
        )
        return list(tqdm(results, label, len(items), leave=False, delay=2))


def one_blas_thread() -> Any:
    """Threads would oversubscribe parallel tasks, and change the order of sums between runs."""
    return _thread_pools().limit(limits=1)


def _run(function: Callable[[Item], Result], item: Item) -> Result:
    with one_blas_thread():
        return function(item)


@cache
def _thread_pools() -> ThreadpoolController:
    # scipy has a BLAS of its own, which must be loaded to be found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()
