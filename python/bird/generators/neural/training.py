"""The one training loop: minibatch steps in slices, a running average of the weights, and a stop on validation."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar
from uuid import UUID

import numpy as np
import torch
from torch import Tensor

from bird.budget import Budget
from bird.generators.neural import calibration
from bird.generators.neural.base import Network
from bird.generators.neural.batches import Batch, Batches
from bird.generators.neural.layers import Random, Weights, tensor
from bird.generators.neural.optimisers import Adam
from bird.generators.protocol import Rows
from bird.seeds import stream
from bird.space import Space

MOST_ROWS = 200_000
VALIDATION_ROWS = 2048
CALIBRATION_ROWS = 4096
SPLIT_SECONDS = 6e-8
# The average of the weights reaches back over about this share of the steps so far.
AVERAGED_SHARE = 0.1
# The share of the training so far that may pass without a better validation loss.
PATIENCE_SHARE = 0.4
# Checks, and calibration in the middle of a fit, each add at most about this share to the work.
SIDE_SHARE = 0.1
# `refit` adds this share to the steps that validation chose.
REFIT_SHARE = 0.15


@dataclass(frozen=True)
class Checkpoint:
    weights: Tensor
    loss: float
    steps: int


@dataclass(eq=False)
class NeuralGenerator(Network):
    learning_rate: ClassVar[float] = 1e-3
    batch_size: ClassVar[int] = 500
    patience: ClassVar[int] = 200
    """The fewest steps to wait for a better validation loss."""
    caution: ClassVar[float] = 0.0
    """How much the lead of the training loss over the validation loss, which is memorising, counts against weights."""
    step_overhead: ClassVar[float] = 4e-4
    """The work of a step on no rows."""

    @abstractmethod
    def loss(self, w: Weights, batch: Batch, rng: Random, *, training: bool) -> Tensor:
        """The mean loss of a batch."""

    def meet(self, rows: Batches, rng: Random, budget: Budget) -> None:
        """Take what the model needs from new rows, before any step on them."""

    def settle(self, w: Weights, budget: Budget, *, final: bool) -> None:
        """Fit what sampling needs besides the weights, at the end of a slice."""

    def optimiser(self) -> Any:
        return Adam(self.blueprint.size)

    def step(self, rng: Random) -> None:
        self.descend(self.loss(self.blueprint.cut(self.live), self.rows.draw(self.batch_size, rng), rng, training=True))

    def descend(self, loss: Tensor) -> None:
        self._optimiser.step(self.live.detach(), self.gradient(loss, self.live), self.rate())

    def gradient(self, loss: Tensor, weights: Tensor) -> Tensor:
        if not math.isfinite(loss.item()):
            raise FloatingPointError(f"{self.name} diverged at step {self.steps}")
        return torch.autograd.grad(loss, weights)[0]

    def rate(self) -> float:
        return self.learning_rate

    def loss_seconds(self) -> float:
        """The work of one row's loss."""
        return self.pass_seconds()

    def step_seconds(self) -> float:
        return self.step_overhead + 3 * self.batch_size * self.loss_seconds() + 1e-9 * self.blueprint.size

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self.steps = 0
        self._key: UUID | None = None
        self._has_rows = False
        self._best: Checkpoint | None = None
        self._checked = self._met = 0
        self._settled: tuple[int, bool] | None = None

    def train(self, rows: Rows, budget: Budget) -> bool:
        self._take(rows, budget)
        interval = max(10, round(self._check_seconds() / (SIDE_SHARE * self.step_seconds())))
        while not self._stalled() and budget.left > (self._reserve(budget) if budget.closing else 0):
            self._advance(budget)
            if self._validation is not None and self.steps >= self._checked + interval:
                self._check(self._validation, budget)
        self._publish(budget, final=budget.closing or self._stalled())
        return self._stalled()

    def refit(self, rows: Rows, budget: Budget) -> None:
        chosen, steps = self._chosen()
        self._take(rows, budget)
        self.live, self._average, self._best = chosen.clone().requires_grad_(), chosen.clone(), None
        self.steps = steps
        while self.steps < steps * (1 + REFIT_SHARE) and budget.left > self._reserve(budget):
            self._advance(budget)
        self._publish(budget, final=True)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the rows behind: the next slice brings them again."""
        return vars(self) | {"_has_rows": False, "rows": None, "_validation": None}

    def _take(self, rows: Rows, budget: Budget) -> None:
        if self._has_rows and rows.key == self._key:
            return
        rng = stream(self.seed, "rows")
        self.rows = Batches(self.layout, rows.at_most(MOST_ROWS, rng))
        self._validation: Batch | None = None
        if rows.validation is not None and len(rows.validation):
            held = Batches(self.layout, rows.validation.at_most(4 * VALIDATION_ROWS, rng))
            self._validation = held.draw(min(VALIDATION_ROWS, 8 * len(held)), rng)
        self._has_rows = True
        if rows.key == self._key:
            return
        if self._key is None:
            self._average = self.blueprint.initial(stream(self.seed, "weights"))
            self.live, self._optimiser = self._average.clone().requires_grad_(), self.optimiser()
        self.meet(self.rows, rng, budget)
        budget.spend(len(self.rows) * len(self.space) * SPLIT_SECONDS)
        self._key, self._settled, former, self._best = rows.key, None, self._best, None
        self._met = self.steps
        if former is not None and self._validation is not None:
            self._best = Checkpoint(former.weights, self._validate(former.weights, self._validation), former.steps)
            budget.spend(self._check_seconds())

    def _advance(self, budget: Budget) -> None:
        with torch.enable_grad():
            self.step(stream(self.seed, "step", self.steps))
        self.steps += 1
        self._average.lerp_(self.live.detach(), 1 / (1 + AVERAGED_SHARE * self.steps))
        budget.spend(self.step_seconds())

    def _validate(self, weights: Tensor, held: Batch) -> float:
        """The noise is the same each time, so that two losses differ by the weights alone."""
        w, rng = self.blueprint.cut(weights), stream(self.seed, "check")
        loss = self.loss(w, held, rng, training=False).item()
        if self.caution:
            loss += self.caution * (
                loss - self.loss(w, self.rows.draw(len(held) // 4, rng), rng, training=False).item()
            )
        return loss

    def _check(self, held: Batch, budget: Budget) -> None:
        loss = self._validate(self._average, held)
        if self._best is None or loss < self._best.loss:
            self._best = Checkpoint(self._average.clone(), loss, self.steps)
        self._checked = self.steps
        budget.spend(self._check_seconds())

    def _check_seconds(self) -> float:
        return (0 if self._validation is None else len(self._validation)) * self.loss_seconds() + self.step_overhead / 3

    def _stalled(self) -> bool:
        if self._best is None or self._checked - max(self._best.steps, self._met) < self.patience:
            return False
        return self._checked >= (1 + PATIENCE_SHARE) * self._best.steps

    def _chosen(self) -> tuple[Tensor, int]:
        """The latest average, unless validation has since the best one found worse."""
        if self._best is not None and self._best.steps < self._checked:
            return self._best.weights, self._best.steps
        return self._average, self.steps

    def _publish(self, budget: Budget, *, final: bool) -> None:
        weights, steps = self._chosen()
        if self._settled in ((steps, True), (steps, final)):
            return
        self._settled = steps, final
        self.fitted["weights"] = weights.numpy().copy()
        self.settle(self.blueprint.cut(weights), budget, final=final)
        self.fitted["calibration"] = calibration.identity(self.layout.n_numbers)
        work = self._calibration_seconds()
        if work <= SIDE_SHARE * budget.seconds or (final and (not budget.wall or work <= budget.left + 0.02)):
            self._calibrate()
            budget.spend(work)

    def _calibration_rows(self) -> int:
        return min(CALIBRATION_ROWS, 4 * len(self.rows))

    def _calibration_seconds(self) -> float:
        return self._calibration_rows() * self.row_seconds()

    def _reserve(self, budget: Budget) -> float:
        """What a last slice keeps back for calibration."""
        return min(self._calibration_seconds(), budget.seconds / 2)

    def _calibrate(self) -> None:
        rng, n = stream(self.seed, "calibration"), self._calibration_rows()
        options, numbers = self.generate_blocks(tensor(self.fitted["weights"]), n, rng)
        real = self.rows.draw(2 * n, rng)
        self.fitted["calibration"] = calibration.fit_calibration(
            np.where(self.layout.used(options), numbers, np.nan),
            np.where(real.used.numpy(), real.numbers.numpy(), np.nan),
            self.rows.effective_size,
        )
