"""The training schedule of one link's network."""

from __future__ import annotations

import numpy as np

from bird.encoded import State

# The full rate suits small networks on few rows, where the decay is strong. Elsewhere it can make a chain drift.
RATE = 1e-2
FULL_RATE_HIDDEN, FULL_RATE_BLOCKS = 64, 150
DECAY = 6.0
AVERAGED_STEPS = 300
PATIENCE = 3
SMALL_TABLE_PATIENCE = 6
# A state is better only if it gains this much on all validation rows together, or the gain may be chance.
LEAST_EVIDENCE = 0.6
# Training goes on while it gains this much a row.
LEAST_GAIN = 1e-3
# The group lasso on a network's inputs starts strong, and is relaxed for as long as that helps. So a column that
# depends on a few others ignores the rest, and one that depends on them all still gets them.
LASSO = (0.8, 0.3, 0.1, 0.0)
SKIP_LASSO_FACTOR = 3.0
# What a network fits better on training than on validation rows, it has memorised. That gap has a price, so that the
# network stops before its rows sit nearer to the training rows. Their distance depends on the mean gap of all links,
# so the price rises with that. One link's own gap is too noisy to set it.
GAP_PRICE = 0.45
SQUARED_GAP_PRICE = 400.0
# A label holds few bits to memorise, and the full price and penalties would keep it from learning even strong rules.
LABEL_DISCOUNT = 0.3
# The work of a step of descent, for each parameter and in all.
PARAMETER_SECONDS = 9e-10
STEP_SECONDS = 3e-6


class Descent:
    def __init__(self, link: State, n_blocks: int, seed: int) -> None:
        parameters = link["parameters"]
        self.patience = SMALL_TABLE_PATIENCE if n_blocks < 40 else PATIENCE
        self.discount = 1.0 if len(link["scales"]) else LABEL_DISCOUNT
        self.rate = RATE * min(FULL_RATE_HIDDEN / link["n_hidden"], np.sqrt(FULL_RATE_BLOCKS / n_blocks), 1)
        self.state = np.stack([parameters, np.zeros_like(parameters), np.zeros_like(parameters), parameters])
        self.seed = seed
        self.first_gap: float | None = None
        self.step = self.stage = self.n_cuts = self.n_stalls = 0
        self.best_state, self.best_loss, self.best_step, self.best_stage = self.state.copy(), np.inf, 0, 0
        self.best_gap = 0.0

    @property
    def is_done(self) -> bool:
        return self.n_cuts > 1

    @property
    def step_seconds(self) -> float:
        return STEP_SECONDS + PARAMETER_SECONDS * self.state.shape[1]

    def job(self, n_steps: int, n_blocks: int) -> State:
        """The arguments of `cpp/core/chain/training.hpp`. Penalties weaken as the rows grow in number."""
        lasso = self.discount * LASSO[self.stage] / np.sqrt(n_blocks)
        return {
            "state": self.state,
            "first_step": self.step,
            "n_steps": n_steps,
            "rate": self.rate / 3**self.n_cuts,
            "decay": DECAY / n_blocks,
            "lasso": lasso,
            "skip_lasso": SKIP_LASSO_FACTOR * lasso,
            "memory": AVERAGED_STEPS,
            "seed": self.seed,
        }

    def record(self, n_steps: int, losses: tuple[float, float], n_unseen: int, price: float) -> bool:
        """Take the losses on training rows and `n_unseen` validation rows, and say if this state is the best so far.

        After too long without one, go back to it with a weaker lasso or, failing that, a lower rate.
        """
        self.step += n_steps
        loss, gap = -float(self.step), 0.0
        if n_unseen:
            seen, loss = losses
            self.first_gap = loss - seen if self.first_gap is None else self.first_gap
            gap = loss - seen - self.first_gap
        gain = self.best_loss - loss - self.discount * price * max(gap - self.best_gap, 0)
        is_best = not n_unseen or gain > self.discount * LEAST_EVIDENCE / n_unseen
        self.n_stalls = 0 if is_best and gain > self.discount * LEAST_GAIN else self.n_stalls + 1
        if is_best:
            self.best_state, self.best_loss, self.best_gap = self.state.copy(), loss, gap
            self.best_step, self.best_stage = self.step, self.stage
        can_relax = self.n_cuts == 0 and self.best_stage == self.stage < len(LASSO) - 1
        if self.n_stalls >= self.patience * (2 / 3 if can_relax else 1):
            if can_relax:
                self.stage += 1
            else:
                self.n_cuts, self.stage = self.n_cuts + 1, self.best_stage
            self.n_stalls, self.state = 0, self.best_state if self.is_done else self.best_state.copy()
        return is_best

    def reopen(self) -> None:
        """Go on from the best state, on other rows."""
        self.state, self.stage, self.n_cuts = self.best_state.copy(), self.best_stage, min(self.n_cuts, 1)
        self.best_loss, self.best_gap, self.n_stalls, self.first_gap = np.inf, 0.0, 0, None


def gap_price(descents: list[Descent]) -> float:
    return GAP_PRICE + SQUARED_GAP_PRICE * max(float(np.mean([descent.best_gap for descent in descents])), 0) ** 2
