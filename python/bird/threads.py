"""How many threads a call uses, and sharing them out among tasks."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from bird import _core

Item = TypeVar("Item")

MAX_THREADS = 1024
POLL_SECONDS = 0.1

_FIRST_PROCESS = os.getpid()
_BLAS_OWNER = threading.RLock()


def thread_count(n_jobs: int | None = None) -> int:
    """As in scikit-learn, -1 is every core and -2 all but one. None also heeds OMP_NUM_THREADS.

    The cores are those that the process may use, within a container's quota.
    """
    if n_jobs is None:
        return min(_core.thread_count(), cpu_count())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}; give a number of threads, or -1 for all cores")
    return int(min(n_jobs, MAX_THREADS) if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1))


@contextmanager
def limited(n_jobs: int | None) -> Iterator[None]:
    """Bound the threads of the OpenMP libraries that are loaded, for the calling thread and for a while.

    BLAS gets one thread: its products here are small, and its idle threads would spin beside ours.
    """
    n_threads, pools = thread_count(n_jobs), _pools(len(sys.modules))
    if (torch := sys.modules.get("torch")) and hasattr(torch, "get_num_threads"):
        torch.get_num_threads()  # PyTorch sets a thread's count when that first asks, which would undo the bound
    # In a forked child, only our own OpenMP runtime has been readied. Others would wait for their parent's threads.
    of_others = n_threads if os.getpid() == _FIRST_PROCESS else 1
    with _serial_blas(pools), pools.select(user_api="openmp").limit(limits=of_others):
        _core.set_thread_count(n_threads)
        yield


def each_limited(items: Iterator[Item], n_jobs: int | None) -> Iterator[Item]:
    """The items, each made under the bound, which is lifted while the caller holds one."""
    while True:
        with limited(n_jobs):
            item = next(items, None)
        if item is None:
            return
        yield item


def side_by_side(tasks: Sequence[Callable[[], Item]]) -> list[Item]:
    """The tasks' results. They start in order and share the caller's threads; an error or Ctrl-C stops them all."""
    n_threads = _core.thread_count()
    n_lanes = min(n_threads, len(tasks))
    if n_lanes < 2:
        return [task() for task in tasks]
    crew = _core.Crew(n_threads)

    def run(task: Callable[[], Item]) -> Item:
        # The core takes over the threads of tasks that end. PyTorch must not, since its sums depend on their number.
        with limited(n_threads // n_lanes):
            return task()

    with ThreadPoolExecutor(n_lanes, "bird") as pool:
        try:
            futures = [pool.submit(crew.run, partial(run, task)) for task in tasks]
            pending = set(futures)
            while pending:  # a signal that another thread takes would not end an endless wait
                done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            crew.stop()


@lru_cache(maxsize=1)
def _pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so look again only after an import."""
    return ThreadpoolController()


@contextmanager
def _serial_blas(pools: ThreadpoolController) -> Iterator[None]:
    """BLAS has one setting for the whole process, so of calls that overlap, only the first changes it."""
    with ExitStack() as stack:
        if _BLAS_OWNER.acquire(blocking=False):
            stack.callback(_BLAS_OWNER.release)
            stack.enter_context(pools.select(user_api="blas").limit(limits=1))
        yield
