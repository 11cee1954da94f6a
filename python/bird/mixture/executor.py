"""Where independent pieces of a fit or a sample run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from bird import _core, threads
from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Generator, is_built_in

Result = TypeVar("Result")

# Enough to hide the part of a page that one thread does alone. More would only take memory.
MAX_PAGES_AT_ONCE = 4


class Executor:
    """Runs jobs one after another, here. A subclass that overrides `map` and `stream` runs them in another way."""

    @property
    def n_lanes(self) -> int:
        """How many tasks of `map` run at once."""
        return 1

    def map(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """The tasks' results, in order. A task may be given copies of its arguments, so only its result counts."""
        return [task() for task in tasks]

    def stream(self, make: Callable[[int], Result], n: int) -> Iterator[Result]:
        """`make(0)` to `make(n - 1)`, in order, with few of them held at a time."""
        return map(make, range(n))

    def partitions(self, frame: Any) -> Iterator[Any]:
        """The pandas frames of a Dask frame, in order, with few of them held at a time."""
        return (partition.compute() for partition in frame.to_delayed())

    def run(self, jobs: Sequence[Callable[[Budget], Result]], shares: Array, budget: Budget) -> list[Result]:
        """Give each job its share of the budget, and count their work. The longest start first."""
        order = np.argsort(-shares, kind="stable").tolist()
        parts = (shares / (_span(shares[order], self.n_lanes) if budget.wall else shares.sum())).tolist()
        left = max(budget.left, 0)
        tasks = [
            partial(_with_budget, jobs[k], left * parts[k], budget.horizon * parts[k], budget.wall, budget.closing)
            for k in order
        ]
        outcomes = dict(zip(order, self.map(tasks), strict=True))
        budget.spend(sum(work for _, work in outcomes.values()))
        return [outcomes[k][0] for k in range(len(jobs))]


class Threads(Executor):
    """Runs jobs side by side, on the threads that the caller may use. None runs on between calls."""

    @property
    def n_lanes(self) -> int:
        return _core.thread_count()

    def map(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        return threads.side_by_side(tasks)

    def stream(self, make: Callable[[int], Result], n: int) -> Iterator[Result]:
        start = 0
        while start < n:
            stop = min(start + min(self.n_lanes, MAX_PAGES_AT_ONCE), n)
            yield from self.map([partial(make, index) for index in range(start, stop)])
            start = stop


def local(generators: Iterable[Generator]) -> Executor:
    """The executor of one machine. Users' generators take turns, since they may rest on global state."""
    return Threads() if all(map(is_built_in, generators)) else Executor()


def _span(lengths: Array, n_lanes: int) -> float:
    """When the last job ends, if each starts as soon as a lane is free."""
    ends = np.zeros(n_lanes)
    for length in lengths:
        ends[ends.argmin()] += length
    return float(ends.max())


def _with_budget(
    job: Callable[[Budget], Result], seconds: float, horizon: float, wall: bool, closing: bool
) -> tuple[Result, float]:
    budget = Budget(seconds, wall=wall, closing=closing, horizon=horizon)
    return job(budget), budget.spent
