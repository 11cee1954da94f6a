"""The network of the three variational autoencoders (Kingma and Welling, 2014)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from bird.generators.neural.batches import Batch
from bird.generators.neural.heads import gaussian_log_density
from bird.generators.neural.layers import Perceptron, Random, Weights, normal
from bird.generators.neural.training import NeuralGenerator

LATENT_BOUND = 10.0
LEAST_LOG_SCALE = -4.6


@dataclass(eq=False)
class Autoencoder(NeuralGenerator):
    """Minimises KL(q(z | x) || N(0, I)) - E log p(x | z), with one learned scale for each number."""

    width: int = 128
    depth: int = 2
    latent: int = 128
    dropout: float = 0.0

    learning_rate = 2e-3
    largest_log_scale: ClassVar[float] = 0.0
    emphasis: ClassVar[float] = 2.0
    """The weight of reconstruction. At 1 the bound gains next to nothing by encoding choices, and they are ignored."""

    def build(self) -> None:
        hidden = [self.width] * self.depth
        self.encoder = Perceptron(self.blueprint, [self.heads.width, *hidden, 2 * self.latent], gain=0.1)
        self.decoder = Perceptron(self.blueprint, [self.latent, *hidden, self.heads.width], dropout=self.dropout)
        self.scales = self.blueprint.add(self.heads.n_numbers)

    def encode(self, w: Weights, batch: Batch) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log-variance."""
        x = torch.cat([batch.numbers * batch.used, self.heads.one_hot(batch.options)], dim=1)
        mean, log_variance = (LATENT_BOUND * torch.tanh(self.encoder(w, x))).chunk(2, dim=1)
        return mean, log_variance

    def log_scales(self, w: Weights) -> Tensor:
        return LEAST_LOG_SCALE + (self.largest_log_scale - LEAST_LOG_SCALE) * torch.sigmoid(4 * w[self.scales] + 1)

    def loss(self, w: Weights, batch: Batch, rng: Random, *, training: bool) -> Tensor:
        mean, log_variance = self.encode(w, batch)
        z = mean + torch.exp(log_variance / 2) * normal(rng, *mean.shape)
        means, logits = self.heads.split(self.decoder(w, z, rng if training else None))
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum() / 2
        return (self.emphasis * self.mismatch(batch, means, self.log_scales(w), logits) + divergence) / len(batch)

    def mismatch(self, batch: Batch, means: Tensor, log_scales: Tensor, logits: Tensor) -> Tensor:
        """The reconstruction term, summed over the batch."""
        numbers = gaussian_log_density(batch.numbers, means, log_scales) * batch.used
        return -numbers.sum() - self.heads.log_probability(logits, batch.options).sum()

    def draw_latent(self, n: int, rng: Random) -> Tensor:
        return normal(rng, n, self.latent)

    def generate(self, w: Weights, n: int, rng: Random) -> tuple[Tensor, Tensor]:
        means, logits = self.heads.split(self.decoder(w, self.draw_latent(n, rng)))
        numbers = means + self.log_scales(w).exp() * normal(rng, *means.shape)
        return self.heads.draw(self.heads.softmax(logits), rng), numbers

    def passes(self) -> float:
        return 0.6

    def pass_seconds(self) -> float:
        return super().pass_seconds() + 5e-9 * self.latent + 2e-9 * self.width
