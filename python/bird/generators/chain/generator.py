"""The `chain` generator: each column given those before it, by boosted trees on top of a small network."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from bird import _core
from bird.budget import Budget
from bird.encoded import Array, Evidence, State, checking_state
from bird.generators.chain.plan import plan_links
from bird.generators.protocol import Generator, Rows
from bird.seeds import derive, stream
from bird.space import Space
from bird.trees import CELL_SECONDS, NO_TREES, Boosting

BLOCK = 64
MAX_CELLS = 4_000_000
MAX_VALIDATION_ROWS = 4000
RATE = 3e-3
PATIENCE = 4
RATE_CUTS = 1
DECAY = 10.0
DROPOUT = 0.0
AVERAGED_STEPS = 300
REFIT_SHARE = 0.3
MAX_TREES = 300
TREE_SHARE = 0.3
# The work of a step of descent, for each parameter and in all.
PARAMETER_SECONDS = 1.3e-9
STEP_SECONDS = 3e-6


@dataclass
class _Descent:
    """Where one link's training stands."""

    state: Array
    best_state: Array = field(init=False)
    best_loss: float = np.inf
    step: int = 0
    best_step: int = 0
    n_stalls: int = 0
    n_cuts: int = 0

    def __post_init__(self) -> None:
        self.best_state = self.state.copy()

    @property
    def is_done(self) -> bool:
        return self.n_cuts > RATE_CUTS

    @property
    def step_seconds(self) -> float:
        return STEP_SECONDS + PARAMETER_SECONDS * self.state.shape[1]

    def record(self, loss: float) -> None:
        """Keep the best state. After too long without one, go back to it with a lower rate."""
        self.n_stalls = 0 if loss < self.best_loss - 2e-4 else self.n_stalls + 1
        if loss < self.best_loss:
            self.best_loss, self.best_step, self.best_state = loss, self.step, self.state.copy()
        if self.n_stalls >= PATIENCE:
            self.n_stalls, self.n_cuts, self.state = 0, self.n_cuts + 1, self.best_state.copy()


class Chain(Generator):
    """Autoregressive boosted trees; `cpp/core/chain/link.hpp` describes the model.

    Each link's network trains until its validation loss stops falling. The trees come last: once all networks have
    stopped, or in the closing slice.
    """

    name = "chain"

    def __init__(self, n_hidden: int | None = None) -> None:
        self.n_hidden = n_hidden

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self._links: list[State] = []
        self._descents: list[_Descent] = []
        self._key: object = None
        self._is_corrected = False
        self._prepared: tuple[_core.ChainRows, _core.ChainRows] | None = None
        self._core: _core.Chain | None = None

    def train(self, rows: Rows, budget: Budget) -> bool:
        if not self._links:
            self._plan(rows, budget)
        self._load(rows, budget)
        reserve = TREE_SHARE * budget.left if budget.closing else 0
        while budget.left > reserve and (active := [k for k, d in enumerate(self._descents) if not d.is_done]):
            self._train_round(active, budget, reserve)
        stopped = all(descent.is_done for descent in self._descents)
        if (stopped or budget.closing) and not self._is_corrected and budget.left > 0:
            self._correct([MAX_TREES] * len(self._links), budget)
        return stopped and self._is_corrected

    def refit(self, rows: Rows, budget: Budget) -> None:
        n_trees = [len(link["trees"]["values"]) for link in self._links]
        self._load(rows, budget)
        steps = np.array([max(self._n_blocks, REFIT_SHARE * descent.best_step) for descent in self._descents])
        work = steps @ [descent.step_seconds for descent in self._descents]
        steps *= min(1, 0.5 * budget.left / work)
        if steps.min() < 1:
            return
        for descent in self._descents:
            descent.state, descent.n_cuts = descent.best_state, min(descent.n_cuts, 1)
        self._descend(dict(enumerate(steps.astype(int).tolist())), budget)
        self._correct(n_trees, budget)

    def sample(self, n: int, seed: int) -> Array:
        return self._compiled().sample(n, seed)

    def sample_given(self, evidence: Evidence, seed: int, effort: int = 1) -> tuple[Array, Array]:
        n_particles = 1 << min(effort, BLOCK).bit_length() - 1
        return self._compiled().sample_given(evidence.low, evidence.high, n_particles, seed)

    def row_seconds(self) -> float:
        return sum(
            1e-7 + 1e-11 * len(link["parameters"]) + 3e-10 * len(link["trees"]["values"]) * np.log2(len(link["edges"]))
            for link in self._links
        )

    def state(self) -> State:
        return {"links": self._links}

    @checking_state()
    def restore(self, state: State) -> None:
        self._links, self._core = state["links"], None
        self._compiled()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": None, "_core": None}

    def _compiled(self) -> _core.Chain:
        if self._core is None:
            self._core = _core.Chain(self.space.core, self._links)
        return self._core

    def _plan(self, rows: Rows, budget: Budget) -> None:
        n_hidden = self.n_hidden or (32 if len(rows) < 1500 else 64)
        planning = Budget(budget.horizon / 6, wall=budget.wall)  # may outlast the slice: the plan is made only once
        self._links = plan_links(self.space, rows, n_hidden, planning, stream(self.seed, "plan"))
        budget.spend(planning.spent)
        for link in self._links:
            zeros = np.zeros_like(link["parameters"])
            self._descents.append(_Descent(np.stack([link["parameters"], zeros, zeros, link["parameters"]])))

    def _load(self, rows: Rows, budget: Budget) -> None:
        """Work out the rows' features, unless they are at hand."""
        is_new = rows.key != self._key
        if not is_new and self._prepared is not None:
            return
        rng = stream(self.seed, "rows")
        seen = rows.at_most(MAX_CELLS // len(self.space), rng)
        unseen = (rows.validation or Rows.of(rows.values[:0])).at_most(MAX_VALIDATION_ROWS, rng)
        order = rng.permutation(len(seen))
        self._prepared = (
            self._compiled().prepare(seen.values[order], seen.weights[order] / seen.weights.mean()),
            self._compiled().prepare(unseen.values, unseen.weights),
        )
        self._key, self._n_blocks, self._n_unseen = rows.key, -(-len(seen) // BLOCK), len(unseen)
        if is_new:
            budget.spend(6e-8 * (seen.values.size + unseen.values.size))
            self._is_corrected = False
            for descent in self._descents:
                descent.best_loss, descent.n_stalls, descent.n_cuts = np.inf, 0, min(descent.n_cuts, RATE_CUTS)

    def _train_round(self, active: list[int], budget: Budget, reserve: float) -> None:
        affordable = min(budget.left - reserve, 0.25) / sum(self._descents[k].step_seconds for k in active)
        wanted = max(self._n_blocks, 10, min(self._descents[k].step for k in active) // 12)
        self._descend(dict.fromkeys(active, int(np.clip(affordable, 4, wanted))), budget)

    def _descend(self, steps: dict[int, int], budget: Budget) -> None:
        assert self._prepared is not None
        jobs = [self._job(k, n_steps) for k, n_steps in reversed(steps.items())]  # the largest networks first
        for job, loss in zip(jobs, self._compiled().descend(*self._prepared, jobs), strict=True):
            descent, link = self._descents[job["link"]], self._links[job["link"]]
            descent.step += job["n_steps"]
            descent.record(loss if self._n_unseen else -descent.step)
            if descent.best_step == descent.step:
                link["parameters"], link["trees"] = descent.best_state[-1], NO_TREES
                self._is_corrected = False
            budget.spend(descent.step_seconds * (job["n_steps"] + 0.4 * self._n_unseen / BLOCK) + 5e-5)
        self._core = None

    def _job(self, k: int, n_steps: int) -> State:
        descent = self._descents[k]
        return {
            "link": k,
            "state": descent.state,
            "first_step": descent.step,
            "n_steps": n_steps,
            "rate": RATE / 3**descent.n_cuts,
            "decay": DECAY / self._n_blocks,
            "dropout": DROPOUT,
            "memory": AVERAGED_STEPS,
            "seed": derive(self.seed, "descent", k),
        }

    def _correct(self, max_trees: list[int], budget: Budget) -> None:
        """Boost trees for the links, a few at a time, sharing what is left of the budget among those to come."""
        assert self._prepared is not None
        tree_seconds = [
            CELL_SECONDS * self._n_blocks * BLOCK * np.log2(len(link["edges"])) * (20 + 0.7 * len(link["context"]))
            for link in self._links
        ]
        waves = np.array_split(np.arange(len(self._links)), -(-len(self._links) // 8))
        for wave in waves:
            affordable = int(2 * budget.left / sum(tree_seconds[wave[0] :]))
            jobs = [
                {"link": k, **asdict(Boosting(min(max_trees[k], affordable), derive(self.seed, "trees", k)))}
                for k in wave[::-1].tolist()
                if min(max_trees[k], affordable) > 0
            ]
            for job, (trees, gain, cells) in zip(jobs, self._compiled().correct(*self._prepared, jobs), strict=True):
                is_worthwhile = gain > 2e-4 or not self._n_unseen
                self._links[job["link"]]["trees"] = trees if is_worthwhile else NO_TREES
                budget.spend(CELL_SECONDS * cells + 0.4 * self._descents[job["link"]].step_seconds * self._n_blocks)
        self._is_corrected, self._core = True, None
