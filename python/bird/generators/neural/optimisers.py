"""Optimisers on a flat vector of weights. `torch.optim` takes longer to import than a small table takes to fit."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from bird.generators.neural.layers import Blueprint


class Adam:
    """Kingma and Ba (2015)."""

    def __init__(self, size: int, betas: tuple[float, float] = (0.9, 0.999)) -> None:
        self.betas, self.steps = betas, 0
        self.mean, self.square = torch.zeros(2, size, dtype=torch.float32).unbind()

    def step(self, weights: Tensor, gradient: Tensor, rate: float) -> None:
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in self.betas)
        # The offset keeps the moments of dead units from decaying into subnormal numbers, which are slow.
        gradient = gradient + 1e-15
        self.mean.lerp_(gradient, 1 - self.betas[0])
        self.square.lerp_(gradient.square_(), 1 - self.betas[1])
        weights.addcdiv_(self.mean, self.square.sqrt().add_(1e-8), value=-rate * math.sqrt(second) / first)


class Soap:
    """Adam in the eigenbasis of each matrix's gradients (Vyas et al., 2024).

    A step costs more than Adam's, but a small network needs several times fewer of them.
    """

    BETAS = (0.9, 0.99)
    # A side longer than this is not rotated.
    LONGEST_SIDE = 320

    def __init__(self, blueprint: Blueprint, weight_decay: float) -> None:
        self.blueprint, self.weight_decay, self.steps = blueprint, weight_decay, 0
        self.mean, self.square = torch.zeros(2, blueprint.size, dtype=torch.float32).unbind()
        self.covariances = {
            (i, side): torch.zeros(n, n, dtype=torch.float32)
            for i, shape in enumerate(blueprint.shapes)
            for side, n in enumerate(shape)
            if len(shape) == 2 and n <= self.LONGEST_SIDE
        }
        self.bases: dict[tuple[int, int], Tensor] = {}

    def step(self, weights: Tensor, gradient: Tensor, rate: float) -> None:
        if self.steps % 2 == 0:
            parts = self.blueprint.cut(gradient)
            for (i, side), covariance in self.covariances.items():
                part = parts[i].T if side else parts[i]
                covariance.addmm_(part, part.T, beta=0.97)
        if self.steps % 40 == 0 or self.steps in (4, 10, 20):
            mean = self._rotate(self.mean, back=True)
            self.bases = {key: _eigenvectors(covariance) for key, covariance in self.covariances.items()}
            self.mean = self._rotate(mean)
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in self.BETAS)
        gradient = self._rotate(gradient) + 1e-15
        self.mean.lerp_(gradient, 1 - self.BETAS[0])
        self.square.lerp_(gradient.square_(), 1 - self.BETAS[1])
        weights.mul_(1 - rate * self.weight_decay).sub_(
            self._rotate(self.mean / self.square.sqrt().add_(1e-8), back=True), alpha=rate * math.sqrt(second) / first
        )

    def _rotate(self, flat: Tensor, *, back: bool = False) -> Tensor:
        parts = list(self.blueprint.cut(flat))
        for (i, side), basis in self.bases.items():
            basis = basis.T if back else basis
            parts[i] = parts[i] @ basis if side else basis.T @ parts[i]
        return torch.cat([part.reshape(-1) for part in parts])


def _eigenvectors(covariance: Tensor) -> Tensor:
    scaled = covariance / (covariance.trace() + 1e-30)
    return torch.linalg.eigh(scaled + 1e-8 * torch.eye(len(scaled), dtype=torch.float32)).eigenvectors
