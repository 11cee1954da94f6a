"""Tasks side by side: their threads, their budgets, and stopping them."""

import signal
import threading
from functools import partial

import numpy as np
import pytest

from bird import _core, kernels, threads
from bird.budget import Budget
from bird.mixture.executor import MAX_PAGES_AT_ONCE, Threads
from product.common import python


def endless_python():
    while True:
        pass


def endless_kernel():
    kernels.kernel_means(np.random.default_rng(0).normal(size=(3_000_000, 1)), bandwidths=1)


def endless_predictor():
    head = {"kind": 0, "points": np.empty(0), "n_tents": 0, "has_gaps": False, "mean": 0.0}
    state = {"heads": [head] * 2, "precision": np.eye(2), "n_hidden": 16, "parameters": np.empty(0)}
    _core.Predictor(state).train(np.zeros((64, 2)), 2**31 - 1, np.inf, 0)


def test_tasks_run_at_once_and_share_the_threads():
    together = threading.Barrier(3, timeout=60)

    def count():
        together.wait()
        n_threads = _core.thread_count()
        together.wait()
        return n_threads

    with threads.limited(7):
        assert sorted(threads.side_by_side([count] * 3)) == [2, 2, 3]
        assert _core.thread_count() == 7


@pytest.mark.parametrize("work", [endless_python, endless_kernel, endless_predictor])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_ctrl_c_or_an_error_stops_running_tasks_and_starts_no_more(work, error):
    has_started, before = threading.Event(), threading.enumerate()

    def stop():
        has_started.wait()
        threading.Event().wait(0.1)
        signal.raise_signal(signal.SIGINT) if error is KeyboardInterrupt else 1 / 0

    tasks = [stop, lambda: (has_started.set(), work()), work, work]
    with threads.limited(2), pytest.raises(error):
        threads.side_by_side(tasks)
    assert set(threading.enumerate()) <= set(before)


FINISHED = """
with threads.limited(2):
    assert threads.side_by_side([int, int]) == [0, 0]
"""
# The job runs no Python code, so the interrupt has nowhere to land.
STOPPED_UNAWARES = """
crew, started, stopped = _core.Crew(2), SimpleQueue(), SimpleQueue()
job = partial(list, map(operator.call, [partial(started.put, 1), stopped.get]))
with ThreadPoolExecutor() as pool:
    future = pool.submit(crew.run, job)
    started.get(), crew.stop(), stopped.put(2)
assert future.result() == [None, 2]
"""


@pytest.mark.parametrize("jobs", [FINISHED, STOPPED_UNAWARES], ids=["finished", "stopped"])
def test_a_profiler_runs_after_jobs(jobs):
    script = f"""
import cProfile, faulthandler, operator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from bird import _core, threads
faulthandler.dump_traceback_later(10, exit=True)
{jobs}
print(cProfile.Profile().runcall(lambda: "profiled"))
"""
    assert python(script) == "profiled\n"


def test_a_stream_keeps_its_order_and_runs_little_ahead():
    made = []
    with threads.limited(64):
        pages = Threads().stream(lambda index: made.append(index) or index, 11)
        assert next(pages) == 0 and len(made) == MAX_PAGES_AT_ONCE
        assert list(pages) == list(range(1, 11))


@pytest.mark.parametrize(
    ("wall", "n_jobs", "expected"),
    [(False, 2, [3, 5, 4]), (True, 1, [3, 5, 4]), (True, 2, [36 / 7, 60 / 7, 48 / 7]), (True, 3, [7.2, 12, 9.6])],
)
def test_jobs_fill_the_wall_clock_without_overrunning_it_and_work_does_not_depend_on_threads(wall, n_jobs, expected):
    with threads.limited(n_jobs):
        jobs = [partial(lambda k, budget: (k, budget.horizon), k) for k in range(3)]
        given = Threads().run(jobs, np.array([3.0, 5.0, 4.0]), Budget(12, wall=wall))
    assert given == [(k, pytest.approx(seconds)) for k, seconds in enumerate(expected)]
