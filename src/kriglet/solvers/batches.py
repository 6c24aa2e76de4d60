"""Many small pieces of work, spread over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from typing import TypeVar

from kriglet.progress import progress_bar
from kriglet.solvers.threads import allowed_threads, one_blas_thread

T = TypeVar("T")

# A batch's arrays hold about this many numbers: they stay in the cache, and yet NumPy works on
# each for long enough that threads seldom wait for one another.
BATCH = 2**16
# Fewer batches than this are over in a second or two, and may be a step of a fit with its own bar.
WORTH_SHOWING = 2000


def in_batches(
    work: Callable[[slice], T], count: int, numbers_each: int, title: str = ""
) -> list[T]:
    """`work` on slices of range(count), on as many threads as BLAS is allowed.

    The results are in order, so what is summed from them does not depend on the threads.
    """
    size = max(1, BATCH // max(numbers_each, 1))
    slices = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    threads, results = min(len(slices), allowed_threads()), []
    with ExitStack() as stack:
        show = None if title and len(slices) >= WORTH_SHOWING else False
        report = stack.enter_context(progress_bar(title, len(slices), show=show))
        done = map(work, slices)
        if threads > 1:
            stack.enter_context(one_blas_thread())
            pool, context = ThreadPoolExecutor(threads), copy_context()  # it holds np.errstate
            stack.callback(pool.shutdown, cancel_futures=True)
            done = pool.map(lambda rows: context.copy().run(work, rows), slices)  # type: ignore[assignment]
        for result in done:
            results.append(result)
            report(len(results), f"{count:,} rows")
    return results
