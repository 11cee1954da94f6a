"""Where independent pieces of a fit or a sample run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from bird.budget import Budget
from bird.encoded import Array

Result = TypeVar("Result")


class Executor:
    """Runs jobs one after another, here. A subclass that overrides `map` and `stream` runs them elsewhere."""

    n_workers = 1

    def map(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """The tasks' results, in order. A task may be given copies of its arguments, so only its result counts."""
        return [task() for task in tasks]

    def stream(self, make: Callable[[int], Result], n: int) -> Iterator[Result]:
        """`make(0)` to `make(n - 1)`, in order, with few of them held at a time."""
        return map(make, range(n))

    def run(self, jobs: Sequence[Callable[[Budget], Result]], shares: Array, budget: Budget) -> list[Result]:
        """Give each job its share of the budget, and count their work."""
        shares = shares / np.sum(shares)
        if budget.wall:
            shares = np.minimum(shares * min(self.n_workers, len(jobs)), 1)
        left = max(budget.left, 0)
        tasks = [
            partial(_with_budget, job, left * share, budget.horizon * share, budget.wall, budget.closing)
            for job, share in zip(jobs, shares.tolist(), strict=True)
        ]
        outcomes = self.map(tasks)
        budget.spend(sum(work for _, work in outcomes))
        return [result for result, _ in outcomes]


def _with_budget(
    job: Callable[[Budget], Result], seconds: float, horizon: float, wall: bool, closing: bool
) -> tuple[Result, float]:
    budget = Budget(seconds, wall=wall, closing=closing, horizon=horizon)
    return job(budget), budget.spent
