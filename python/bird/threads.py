"""How many threads a call uses."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from bird import _core

Item = TypeVar("Item")


def thread_count(n_jobs: int | None = None) -> int:
    """As in scikit-learn, -1 is every core and -2 all but one. None also heeds OMP_NUM_THREADS.

    The cores are those that the process may use, within a container's quota.
    """
    if n_jobs is None:
        return min(_core.thread_count(), cpu_count())
    if not isinstance(n_jobs, int) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}; give a number of threads, or -1 for all cores")
    return n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1)


@contextmanager
def limited(n_jobs: int | None, *, always: bool = True) -> Iterator[None]:
    """Bound the threads of every OpenMP library for a while.

    BLAS gets one thread: its products here are small, and its idle threads would spin beside ours. That setting is
    process-wide, so calls that may overlap pass `always=False`, and change nothing unless there is a bound to keep.
    """
    n_threads = thread_count(n_jobs)
    is_needed = always or n_jobs is not None or n_threads < _core.thread_count()
    with threadpool_limits({"openmp": n_threads, "blas": 1}) if is_needed else nullcontext():
        yield


def each_limited(items: Iterator[Item], n_jobs: int | None) -> Iterator[Item]:
    """The items, each made under the bound, which is lifted while the caller holds one."""
    while True:
        with limited(n_jobs, always=False):
            item = next(items, None)
        if item is None:
            return
        yield item
