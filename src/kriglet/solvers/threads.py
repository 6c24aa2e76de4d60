"""How many threads BLAS may use.

NumPy's and SciPy's wheels each bring a BLAS of their own, whose idle threads spin. Work that
alternates between the two then runs several times slower than on one thread.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

# With fewer rows than these, no thread is woken; and threads cost more than they bring.
TINY, SMALL = 64, 450


def blas_threads_for(rows: int) -> AbstractContextManager[None]:
    """For dense algebra: threads only in SciPy's LAPACK, and only if the matrices are large."""
    if rows < TINY:
        return nullcontext()
    return one_blas_thread() if rows < SMALL else _one_thread(_numpys_own())


def one_blas_thread() -> AbstractContextManager[None]:
    return _one_thread(_libraries())


def allowed_threads() -> int:
    """As many as the user lets BLAS have."""
    return max((library.num_threads for library in _libraries()), default=os.cpu_count() or 1)


@contextmanager
def _one_thread(libraries: Sequence[Any]) -> Iterator[None]:
    before = [(library, count) for library in libraries if (count := library.num_threads) > 1]
    for library, _ in before:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in before:
            library.set_num_threads(count)


@cache
def _libraries() -> Sequence[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _numpys_own() -> Sequence[Any]:
    def bundled(library: Any) -> bool:
        return any(part.startswith("numpy") for part in Path(library.filepath).parts[-3:-1])

    return [library for library in _libraries() if bundled(library)]
