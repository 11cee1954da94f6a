"""One generator in one region, kept from failing the whole fit."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Generator, Rows, is_built_in
from bird.seeds import derive
from bird.space import Space

WHOLE = "whole table"


class Arm:
    def __init__(self, prototype: Generator, region: str, space: Space, seed: int) -> None:
        self.generator, self.region = copy.deepcopy(prototype), region
        self.name = prototype.name
        self.rewards: list[float] = []
        self.failure: str | None = None
        self.is_trained = self.is_converged = False
        with self.guarded():
            self.generator.start(space, derive(seed, region))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Note an error as this arm's failure. Only its type is kept, since its text may quote the rows."""
        try:
            yield
        except Exception as error:
            self.failure, self.error = f"{self.name} failed in {self.region} with {type(error).__name__}", error

    def train(self, rows: Rows, budget: Budget) -> None:
        if self.failure:
            return
        with self.guarded():
            self.is_converged = bool(self.generator.train(rows, budget))
            self.is_trained = True
        if not self.is_converged:
            budget.spend(max(budget.left, 0))  # a generator that counts no work still uses up its slices

    def refit(self, rows: Rows, budget: Budget) -> None:
        """Refit a copy, and keep it only if it still samples."""
        before = self.generator
        self.generator = copy.deepcopy(before)
        with self.guarded():
            self.generator.refit(rows, budget)
            self.sample(64, 0)
        if self.failure:
            self.generator = before

    def sample(self, n: int, seed: int) -> Array:
        return checked_sample(self.generator, n, seed)

    def row_seconds(self) -> float:
        return self.generator.row_seconds()


def checked_sample(generator: Generator, n: int, seed: int) -> Array:
    """A generator's rows. Those of a user's own are moved to the nearest values that the columns can take."""
    rows = np.asarray(generator.sample(n, seed), float)
    if rows.shape != (n, len(generator.space)):
        raise ValueError(f"{generator.name} gave rows of shape {rows.shape}, not {(n, len(generator.space))}")
    if is_built_in(generator):
        return rows
    if np.isinf(rows).any() or np.isnan(rows[:, generator.space.gap_shares == 0]).any():
        raise FloatingPointError(f"{generator.name} gave values that are not finite")
    return generator.space.snap(rows)
