"""A neural spline flow with coupling layers (Durkan et al., 2019)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from bird.generators.neural import splines
from bird.generators.neural.batches import Batch
from bird.generators.neural.layers import Blueprint, Perceptron, Random, Weights, normal
from bird.generators.neural.training import NeuralGenerator


class Coupling:
    """An invertible linear map, then splines on one half of the numbers that the other half shapes."""

    def __init__(self, blueprint: Blueprint, d: int, width: int, index: int) -> None:
        # Layer i splits by a bit of the position, so any two numbers fall on opposite sides in some layer.
        sides = (torch.arange(d) >> (index // 2 % (d - 1).bit_length()) & 1) ^ (index % 2)
        self.order = torch.argsort(sides, stable=True)
        self.halves = [d - int(sides.sum()), int(sides.sum())]
        self.triangles, self.log_diagonal = blueprint.add(d, d), blueprint.add(d)
        self.shaper = Perceptron(
            blueprint, [self.halves[0], width, width, self.halves[1] * splines.N_PARAMETERS], gain=0
        )

    def forward(self, w: Weights, x: Tensor) -> tuple[Tensor, Tensor]:
        """Towards noise, with the sum over rows of the log-determinant."""
        kept, moved = (x @ self._matrix(w))[:, self.order].split(self.halves, dim=1)
        moved, log_slopes = splines.forward(moved, self._parameters(w, kept))
        return self._join(kept, moved), log_slopes.sum() + len(x) * w[self.log_diagonal].sum()

    def inverse(self, w: Weights, z: Tensor) -> Tensor:
        kept, moved = z[:, self.order].split(self.halves, dim=1)
        moved = splines.inverse(moved, self._parameters(w, kept))
        return self._join(kept, moved) @ torch.linalg.inv_ex(self._matrix(w)).inverse

    def _matrix(self, w: Weights) -> Tensor:
        """A product of two triangles, whose determinant is thus on the diagonal."""
        both, diagonal = w[self.triangles], w[self.log_diagonal].exp()
        return (both.tril(-1) + torch.ones_like(diagonal).diag()) @ (both.triu(1) + diagonal.diag())

    def _parameters(self, w: Weights, kept: Tensor) -> Tensor:
        return self.shaper(w, kept).view(len(kept), splines.N_PARAMETERS, -1).transpose(0, 1).contiguous()

    def _join(self, kept: Tensor, moved: Tensor) -> Tensor:
        return torch.cat([kept, moved], dim=1)[:, self.order.argsort()]


@dataclass(eq=False)
class SplineFlow(NeuralGenerator):
    """Maximises the exact likelihood. Discrete values and gaps own intervals, and are spread over them in training."""

    width: int = 64
    depth: int = 4

    name = "nflow"
    choices = False
    learning_rate = 4e-3
    batch_size = 256
    patience = 100
    step_overhead = 2e-3

    def build(self) -> None:
        self.layers = [Coupling(self.blueprint, self.heads.n_numbers, self.width, i) for i in range(self.depth)]

    def loss(self, w: Weights, batch: Batch, rng: Random, *, training: bool) -> Tensor:
        x, log_determinants = batch.numbers, []
        for layer in self.layers:
            x, log_determinant = layer.forward(w, x)
            log_determinants.append(log_determinant)
        return ((x**2).sum() / 2 - torch.stack(log_determinants).sum()) / len(batch)

    def generate(self, w: Weights, n: int, rng: Random) -> tuple[Tensor, Tensor]:
        x = normal(rng, n, self.heads.n_numbers)
        for layer in reversed(self.layers):
            x = layer.inverse(w, x)
        return torch.empty(n, 0, dtype=torch.int64), x

    def pass_seconds(self) -> float:
        return super().pass_seconds() + 4e-8 * self.depth * self.heads.n_numbers
