"""CTGAN (Xu et al., 2019): a conditional Wasserstein GAN, trained so that it meets rare options often."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bird.budget import Budget
from bird.generators.neural.batches import Batch, Batches, pick
from bird.generators.neural.layers import Blueprint, Linear, Perceptron, Random, Weights, normal, tensor, uniform
from bird.generators.neural.optimisers import Adam
from bird.generators.neural.training import NeuralGenerator
from bird.seeds import stream

PACK = 10
PENALTY = 10
TEMPERATURE = 0.2
BETAS = (0.5, 0.9)
# Batch normalisation uses the statistics of the rows being generated, so there must be enough of them.
FEWEST_ROWS = 256
SCORED_ROWS = 768


@dataclass(eq=False)
class Ctgan(NeuralGenerator):
    """A residual generator against a critic that sees ten rows at once, with a gradient penalty."""

    width: int = 256
    depth: int = 2
    latent: int = 128

    name = "ctgan"
    patience = 600
    step_overhead = 1.2e-3

    def build(self) -> None:
        n_in, self.blocks = self.latent + self.heads.n_slots, []
        for _ in range(self.depth):
            layer = Linear(self.blueprint, n_in, self.width)
            self.blocks.append((layer, self.blueprint.add(self.width), self.blueprint.add(self.width)))
            n_in += self.width
        self.last = Linear(self.blueprint, n_in, self.heads.width)
        self.fitted["frequencies"] = np.ones(self.heads.n_slots)
        self._critic_blueprint = Blueprint()
        sizes = [PACK * (self.heads.width + self.heads.n_slots), *[self.width] * self.depth, 1]
        self.critic = Perceptron(self._critic_blueprint, sizes, activation=_leaky, dropout=0.5)

    def optimiser(self) -> Adam:
        return Adam(self.blueprint.size, BETAS)

    def meet(self, rows: Batches, rng: Random, budget: Budget) -> None:
        """Weigh each (row, choice) so that an option is drawn by the log of its count."""
        if self.steps == 0:
            self._critic_weights = self._critic_blueprint.initial(stream(self.seed, "critic")).requires_grad_()
            self._critic_optimiser = Adam(self._critic_blueprint.size, BETAS)
        slots = (rows.options + self.heads.starts).numpy()
        shares = np.bincount(slots.ravel(), np.repeat(rows.shares, slots.shape[1]), self.heads.n_slots).astype(float)
        wanted = self.heads.normalise(tensor(np.log1p(shares * rows.effective_size))[None])[0].numpy()
        self._running = np.cumsum(rows.shares[:, None] * wanted[slots] / shares[slots])
        self.fitted["frequencies"] = shares

    def step(self, rng: Random) -> None:
        w, critic = self.blueprint.cut(self.live), self._critic_blueprint.cut(self._critic_weights)
        batch, condition = self._draw_by_condition(rng)
        numbers, logits = self._forward(w, condition, rng)
        gumbel = -torch.log(-uniform(rng, *logits.shape).clamp_(min=1e-9).log())
        made = self._pack(numbers, self._relaxed(logits + gumbel), condition)
        real = self._pack(batch.numbers, self.heads.one_hot(batch.options), condition)
        gradient = self.gradient(self._critic_loss(critic, real, made.detach(), rng), self._critic_weights)
        self._critic_optimiser.step(self._critic_weights.detach(), gradient, self.learning_rate)

        score = self.critic(self._critic_blueprint.cut(self._critic_weights.detach()), made, rng).mean()
        obedience = self.heads.log_probability(logits, batch.options) * self.heads.totals(condition)
        self.descend(-score - obedience.sum() / len(batch))

    def loss(self, w: Weights, batch: Batch, rng: Random, *, training: bool) -> Tensor:
        """For validation alone, as a GAN has no loss of its own to compare: the energy distance, less a constant."""
        options, numbers = self.generate(w, SCORED_ROWS, rng)
        made = torch.cat([numbers, self.heads.one_hot(options)], dim=1)
        real = torch.cat([batch.numbers, self.heads.one_hot(batch.options)], dim=1)
        return 2 * torch.cdist(made, real).mean() - torch.cdist(made, made).sum() / (len(made) * (len(made) - 1))

    def generate(self, w: Weights, n: int, rng: Random) -> tuple[Tensor, Tensor]:
        condition = torch.zeros(max(n, FEWEST_ROWS), self.heads.n_slots, dtype=torch.float32)
        if self.heads.n_slots:
            slots = rng.permutation(pick(np.cumsum(self.fitted["frequencies"]), len(condition), rng))
            condition.scatter_(1, torch.from_numpy(slots)[:, None], 1)
        numbers, logits = self._forward(w, condition, rng)
        return self.heads.draw(self.heads.softmax(logits[:n]), rng), numbers[:n]

    def step_seconds(self) -> float:
        return super().step_seconds() + 1.6e-8 * self._critic_blueprint.size

    def pass_seconds(self) -> float:
        return super().pass_seconds() + 2e-9 * (self.latent + self.depth * self.width)

    def _draw_by_condition(self, rng: Random) -> tuple[Batch, Tensor]:
        """Real rows, and the one option of each that its generated counterpart is asked to have."""
        if not self.heads.n_choices:
            picks = pick(np.cumsum(self.rows.shares), self.batch_size, rng)
            return self.rows.take(rng.permutation(picks), rng), normal(rng, self.batch_size, 0)
        rows, choices = np.divmod(rng.permutation(pick(self._running, self.batch_size, rng)), self.heads.n_choices)
        batch = self.rows.take(rows, rng)
        return batch, self.heads.one_hot(batch.options) * (self.heads.owners == torch.from_numpy(choices)[:, None])

    def _forward(self, w: Weights, condition: Tensor, rng: Random) -> tuple[Tensor, Tensor]:
        x = torch.cat([normal(rng, len(condition), self.latent), condition], dim=1)
        for layer, scale, shift in self.blocks:
            hidden = functional.batch_norm(layer(w, x), None, None, 1 + w[scale], w[shift], training=True)
            x = torch.cat([torch.relu(hidden), x], dim=1)
        return self.heads.split(self.last(w, x))

    def _relaxed(self, logits: Tensor) -> Tensor:
        """A softmax at a low temperature, centred first so that the clamp on logits spares the largest."""
        return self.heads.softmax(self.heads.softmax(logits).log() / TEMPERATURE + 15)

    def _pack(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=1).view(self.batch_size // PACK, -1)

    def _critic_loss(self, w: Weights, real: Tensor, made: Tensor, rng: Random) -> Tensor:
        between = torch.lerp(real, made, uniform(rng, len(real), 1)).requires_grad_()
        (slopes,) = torch.autograd.grad(self.critic(w, between, rng).sum(), between, create_graph=True)
        real_scores, made_scores = self.critic(w, torch.cat([real, made]), rng).chunk(2)
        return made_scores.mean() - real_scores.mean() + PENALTY * ((slopes.norm(dim=1) - 1) ** 2).mean()


def _leaky(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.2)
