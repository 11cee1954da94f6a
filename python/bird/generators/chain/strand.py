"""One chain of links, in one order of the columns. `cpp/core/chain/link.hpp` describes the model."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from bird import _core
from bird.budget import Budget
from bird.encoded import State
from bird.generators.chain.descent import Descent, gap_price
from bird.generators.protocol import Rows
from bird.seeds import derive, stream
from bird.space import Space
from bird.trees import CELL_SECONDS, NO_TREES, Boosting

BLOCK = 64
MAX_CELLS = 4_000_000
CELLS_PER_SECOND = 600_000
MAX_VALIDATION_ROWS = 4000
LONGEST_ROUND = 0.25
WARM_EPOCHS = 3
WARM_STEPS = 300
ENOUGH_EPOCHS = 12
# With too few rows to set any aside, nothing else would stop a network before it knew them by heart.
BLIND_STEPS = 20
STRAND_SHARE = 0.14
REFIT_SHARE = 0.1
MAX_TREES = 300
TREE_SHARE = 0.25
# Trees must gain this much at each node, and this much on all validation rows together, or the gain may be chance.
LEAST_TREE_GAIN = 2e-4
LEAST_TREE_EVIDENCE = 3.0
LINKS_AT_ONCE = 8
TREE_MEMORY_PRICE = 0.4


class Strand:
    """Each link's network trains until its validation loss stops falling.

    The trees come last: once all networks have stopped, or in the closing slice.
    """

    def __init__(self, space: Space, links: list[State], seed: int = 0) -> None:
        self.space, self.links, self.seed = space, links, seed
        self.is_done = False
        self._descents: list[Descent] = []
        self._key: object = None
        self._prepared: tuple[_core.ChainRows, _core.ChainRows] | None = None
        self._core: _core.Chain | None = None

    @property
    def core(self) -> _core.Chain:
        if self._core is None:
            self._core = _core.Chain(self.space.core, self.links)
        return self._core

    def warm_up(self, rows: Rows, budget: Budget) -> bool:
        """Train just far enough to show gross faults, and return whether the budget allowed that."""
        self._load(rows, budget)
        enough = min(WARM_EPOCHS * self._n_blocks, WARM_STEPS)
        self._train_networks(budget, enough)
        return not self._active(budget, enough)

    def train(self, rows: Rows, budget: Budget) -> None:
        self._load(rows, budget)
        self._train_networks(budget)
        has_stopped = not self._active(budget)
        if (has_stopped or budget.closing) and not self.is_done and budget.left > 0:
            self._correct([0 if self._is_blind else MAX_TREES] * len(self.links), budget)
            self.is_done = has_stopped
        if self.is_done or budget.closing:
            self._prepared = None

    def refit(self, rows: Rows, budget: Budget) -> None:
        """A few more steps on all the rows, and as many trees as before; or nothing, if the budget is too short."""
        n_trees, n_blocks = [len(link["trees"]["values"]) for link in self.links], len(rows) / BLOCK
        steps = np.array([max(n_blocks, REFIT_SHARE * descent.best_step) for descent in self._descents])
        spare = budget.left - 6e-8 * rows.values.size - np.dot(n_trees, self._tree_seconds())
        steps *= min(1, spare / (steps @ [descent.step_seconds for descent in self._descents]))
        if steps.min() >= n_blocks / 2:
            self._load(rows, budget)
            self._descend(dict(enumerate(np.ceil(steps).astype(int).tolist())), budget)
            self._correct(n_trees, budget)
            self._prepared = None

    def row_seconds(self) -> float:
        return sum(
            6e-8 + 7e-12 * len(link["parameters"]) + 2e-10 * len(link["trees"]["values"]) * np.log2(len(link["edges"]))
            for link in self.links
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": None, "_core": None}

    @property
    def _is_blind(self) -> bool:
        return not self._n_unseen and self._n_blocks == 1

    def _train_networks(self, budget: Budget, max_steps: float = np.inf) -> None:
        reserve = TREE_SHARE * budget.left if budget.closing else 0
        while budget.left > reserve and (active := self._active(budget, max_steps)):
            affordable = min(budget.left - reserve, LONGEST_ROUND) / sum(self._descents[k].step_seconds for k in active)
            wanted = max(self._n_blocks, 10, min(self._descents[k].step for k in active) // 12)
            self._descend(dict.fromkeys(active, int(np.clip(affordable, 4, wanted))), budget)

    def _active(self, budget: Budget, max_steps: float = np.inf) -> list[int]:
        """The links still in training. Past its first epochs a strand keeps to its share, since another gains more."""
        work = sum(descent.step * descent.step_seconds for descent in self._descents)
        enough = ENOUGH_EPOCHS * self._n_blocks if self._n_unseen and work > STRAND_SHARE * budget.horizon else np.inf
        if self._is_blind:
            enough = BLIND_STEPS
        return [
            k
            for k, descent in enumerate(self._descents)
            if not descent.is_done and descent.step < min(enough, max_steps)
        ]

    def _load(self, rows: Rows, budget: Budget) -> None:
        """Work out the rows' features, unless they are at hand."""
        is_new = rows.key != self._key
        if is_new:
            self._max_rows = max(int(min(MAX_CELLS, CELLS_PER_SECOND * budget.horizon)) // len(self.space), 2000)
        elif self._prepared is not None:
            return
        rng = stream(self.seed, "rows")
        seen = rows.at_most(self._max_rows, rng)
        unseen = (rows.validation or Rows.of(rows.values[:0])).at_most(MAX_VALIDATION_ROWS, stream(0))
        order = rng.permutation(len(seen))
        self._prepared = (
            self.core.prepare(seen.values[order], seen.weights[order] / seen.weights.mean()),
            self.core.prepare(unseen.values, unseen.weights),
        )
        self._key, self._n_blocks, self._n_unseen = rows.key, -(-len(seen) // BLOCK), len(unseen)
        if is_new:
            budget.spend(6e-8 * (seen.values.size + unseen.values.size))
            self.is_done = False
            self._descents = self._descents or [
                Descent(link, self._n_blocks, derive(self.seed, "descent", k)) for k, link in enumerate(self.links)
            ]
            for descent in self._descents:
                descent.reopen()

    def _descend(self, steps: dict[int, int], budget: Budget) -> None:
        assert self._prepared is not None
        # The largest networks go first, so that the threads finish together.
        jobs = [{"link": k, **self._descents[k].job(n, self._n_blocks)} for k, n in reversed(steps.items())]
        price = gap_price(self._descents)
        for job, losses in zip(jobs, self.core.descend(*self._prepared, jobs), strict=True):
            k, descent = job["link"], self._descents[job["link"]]
            if descent.record(job["n_steps"], losses, self._n_unseen, price):
                self.links[k] = {**self.links[k], "parameters": descent.best_state[-1], "trees": NO_TREES}
            budget.spend(descent.step_seconds * (job["n_steps"] + 0.7 * self._n_unseen / BLOCK) + 5e-5)
        self._core = None

    def _tree_seconds(self) -> list[float]:
        return [
            CELL_SECONDS * self._n_blocks * BLOCK * np.log2(len(link["edges"])) * (20 + 0.7 * len(link["context"]))
            for link in self.links
        ]

    def _correct(self, max_trees: list[int], budget: Budget) -> None:
        """Boost trees for the links, a few at a time, sharing what is left of the budget among those to come."""
        assert self._prepared is not None
        tree_seconds = self._tree_seconds()
        for wave in np.array_split(np.arange(len(self.links)), -(-len(self.links) // LINKS_AT_ONCE)):
            # Most links stop early, so each may take more than its share; but not of a deadline.
            affordable = int((1 if budget.wall else 2) * budget.left / sum(tree_seconds[wave[0] :]))
            jobs = [
                {"link": k, **asdict(Boosting(limit, derive(self.seed, "trees", k), memory_price=TREE_MEMORY_PRICE))}
                for k in wave[::-1].tolist()
                if (limit := min(max_trees[k], affordable)) > 0
            ]
            for job, (trees, gain, cells) in zip(jobs, self.core.correct(*self._prepared, jobs), strict=True):
                k = job["link"]
                n_nodes = self._n_unseen * np.log2(len(self.links[k]["edges"]))
                if not n_nodes or gain > max(LEAST_TREE_GAIN, LEAST_TREE_EVIDENCE / n_nodes):
                    self.links[k] = {**self.links[k], "trees": trees}
                budget.spend(CELL_SECONDS * cells + 0.4 * self._descents[k].step_seconds * self._n_blocks)
        self._core = None
