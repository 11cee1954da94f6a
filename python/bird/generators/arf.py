"""The `arf` generator: adversarial random forests (Watson, Blesch, Kapar and Wright, 2023)."""

from __future__ import annotations

from typing import Any

import numpy as np

from bird import _core
from bird.budget import Budget
from bird.encoded import Array, Evidence, State, checking_state
from bird.generators.leaves import pack, unpack
from bird.generators.protocol import Generator, Rows
from bird.seeds import derive, stream
from bird.space import Space

MAX_ROUNDS = 10
MAX_ROWS = 100_000
LEAST_ROWS = 1000


class AdversarialForest(Generator):
    """A forest learns to tell real rows from fake ones, and its leaves make the next fake rows, until it cannot.

    The model is the forest from before the last: the one whose rows could not be told apart. Each leaf holds a
    truncated normal for a number and frequencies for the rest, and rests on at least `min_leaf` rows.
    """

    name = "arf"

    def __init__(self, n_trees: int = 16, min_leaf: int = 15) -> None:
        self.n_trees, self.min_leaf = n_trees, min_leaf

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self._key: object = None
        self._leaves: State = {}
        self._core: _core.Forest | None = None
        self._n_grown = 0

    def train(self, rows: Rows, budget: Budget) -> bool:
        if rows.key != self._key:
            self._begin(rows, budget)
        while not self._is_done and (budget.left > 0 or not self._accuracies):
            self._play_round(budget)
        return self._is_done

    def refit(self, rows: Rows, budget: Budget) -> None:
        if self._round_seconds(len(rows)) * len(self._accuracies) < budget.left:
            self.train(rows, budget)

    def sample(self, n: int, seed: int) -> Array:
        return self._compiled().sample(n, seed)

    def sample_given(self, evidence: Evidence, seed: int, effort: int = 1) -> tuple[Array, Array]:
        return self._compiled().sample_given(evidence.low, evidence.high, seed)

    def row_seconds(self) -> float:
        return 2e-8 * len(self.space)

    def state(self) -> State:
        return pack(self._leaves)

    @checking_state()
    def restore(self, state: State) -> None:
        self._leaves, self._core = unpack(state), None
        self._compiled()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_core": None}

    def _compiled(self) -> _core.Forest:
        if self._core is None:
            self._core = _core.Forest(self.space.core, self._leaves)
        return self._core

    def _round_seconds(self, n_rows: int) -> float:
        n_columns = len(self.space)
        return self.n_trees * n_rows * (5e-9 * np.log2(n_rows + 1) * (2 + np.sqrt(n_columns)) + 1e-8 * n_columns)

    def _begin(self, rows: Rows, budget: Budget) -> None:
        """Start from independent columns, on as many rows as allow a round in this slice and a few in all."""
        rng = stream(self.seed, "rows", self._n_grown)
        seconds = min(budget.horizon / 8, 2 * budget.left)
        affordable = int(seconds * len(rows) / self._round_seconds(len(rows)))
        self._key, self._rows = rows.key, rows.at_most(int(np.clip(affordable, LEAST_ROWS, MAX_ROWS)), rng)
        self._fake = np.column_stack([column[self._rows.draw(len(column), rng)] for column in self._rows.values.T])
        self._accuracies: list[float] = []
        self._is_done = False

    def _play_round(self, budget: Budget) -> None:
        rows, seed = self._rows, derive(self.seed, "round", self._n_grown)
        leaves, accuracy, self._fake = _core.grow_forest(
            self.space.core,
            rows.values,
            rows.weights,
            self._fake,
            self.n_trees,
            max(self.min_leaf, self.space.min_count),
            self.space.min_count,
            seed,
        )
        budget.spend(self._round_seconds(len(rows)))
        self._n_grown += 1
        stalled = bool(self._accuracies) and accuracy >= self._accuracies[-1]
        self._is_done = accuracy <= 0.5 or stalled or len(self._accuracies) == MAX_ROUNDS
        if not (self._is_done and self._accuracies):
            self._leaves, self._core = leaves, None
        self._accuracies.append(accuracy)
