"""RTVAE (Akrami et al., 2020): a VAE that outliers cannot pull far, since it minimises a beta-divergence."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from bird.generators.neural.batches import Batch
from bird.generators.neural.heads import LOG_ROOT_TAU, gaussian_log_density
from bird.generators.neural.vae import Autoencoder


@dataclass(eq=False)
class Rtvae(Autoencoder):
    """Each cell costs (1 + b) / b * (1 - p(x)^b) + the integral of p^(1 + b), which tends to 1 - log p(x) as b -> 0.

    The cost is taken cell by cell, because the power of a whole row's density underflows in a wide table.
    """

    beta: float = 0.05

    name = "rtvae"

    def mismatch(self, batch: Batch, means: Tensor, log_scales: Tensor, logits: Tensor) -> Tensor:
        if self.beta == 0:
            return super().mismatch(batch, means, log_scales, logits)
        integrals = torch.exp(-self.beta * (log_scales + LOG_ROOT_TAU)) / math.sqrt(1 + self.beta)
        numbers = (self._surprise(gaussian_log_density(batch.numbers, means, log_scales)) + integrals) * batch.used
        choices = self._surprise(self.heads.log_probability(logits, batch.options))
        return numbers.sum() + choices.sum() + (self.heads.softmax(logits) ** (1 + self.beta)).sum()

    def _surprise(self, log_density: Tensor) -> Tensor:
        return -(1 + self.beta) / self.beta * torch.expm1(self.beta * log_density)
