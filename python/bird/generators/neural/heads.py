"""The output heads: a Gaussian for each number and a softmax for each choice."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

from bird.generators.neural.layers import Random
from bird.generators.neural.layout import Layout

# Logits are clamped to this, so that a softmax needs no maximum and its gradient never turns subnormal.
LARGEST_LOGIT = 20.0
LOG_ROOT_TAU = math.log(math.tau) / 2


def gaussian_log_density(x: Tensor, mean: Tensor, log_scale: Tensor) -> Tensor:
    return -0.5 * ((x - mean) * torch.exp(-log_scale)) ** 2 - log_scale - LOG_ROOT_TAU


class Heads:
    """A row as one vector: its numbers, then a slot for each option of each choice."""

    def __init__(self, layout: Layout) -> None:
        self.n_numbers, self.n_choices, self.n_slots = layout.n_numbers, len(layout.sizes), int(layout.sizes.sum())
        self.width = self.n_numbers + self.n_slots
        self.sizes = torch.from_numpy(layout.sizes)
        self.starts = torch.from_numpy(np.cumsum(layout.sizes) - layout.sizes)
        self.owners = torch.from_numpy(np.repeat(np.arange(self.n_choices), layout.sizes))

    def split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        numbers, slots = x.split([self.n_numbers, self.n_slots], dim=1)
        return numbers, slots

    def one_hot(self, options: Tensor) -> Tensor:
        return torch.zeros(len(options), self.n_slots, dtype=torch.float32).scatter_(1, options + self.starts, 1)

    def totals(self, slots: Tensor) -> Tensor:
        """The sum over each choice's slots."""
        return slots.new_zeros(len(slots), self.n_choices).scatter_add(1, self.owners.expand_as(slots), slots)

    def normalise(self, slots: Tensor) -> Tensor:
        return slots / self.totals(slots).gather(1, self.owners.expand_as(slots))

    def softmax(self, logits: Tensor) -> Tensor:
        return self.normalise(logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT).exp())

    def log_probability(self, logits: Tensor, options: Tensor) -> Tensor:
        """Of the option taken, for each choice."""
        logits = logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT)
        return logits.gather(1, options + self.starts) - self.totals(logits.exp()).log()

    def draw(self, probabilities: Tensor, rng: Random) -> Tensor:
        """An option for each choice. The running total over all slots passes i + u within choice i."""
        targets = rng.random((len(probabilities), self.n_choices)) + np.arange(self.n_choices)
        slots = torch.searchsorted(probabilities.cumsum(1, dtype=torch.float64), torch.from_numpy(targets))
        return torch.minimum((slots - self.starts).clamp(min=0), self.sizes - 1)
