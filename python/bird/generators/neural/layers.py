"""Networks as pure functions of one flat vector of weights.

An average of the weights, the best weights so far and the saved state are then each a single tensor, sampling
changes nothing that another thread could see, and nothing draws on PyTorch's global random stream.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from bird.encoded import Array

Weights: TypeAlias = Sequence[Tensor]
Random: TypeAlias = np.random.Generator


def tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


def normal(rng: Random, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, np.float32))


def uniform(rng: Random, *shape: int) -> Tensor:
    return torch.from_numpy(rng.random(shape, np.float32))


def dropout(x: Tensor, share: float, rng: Random | None) -> Tensor:
    """Drop a share of the units, or none without a random stream."""
    if rng is None or share == 0:
        return x
    return x * uniform(rng, *x.shape).ge_(share).div_(1 - share)


class Blueprint:
    """The shapes that a flat vector of weights is cut into."""

    def __init__(self) -> None:
        self.shapes: list[tuple[int, ...]] = []
        self.sizes: list[int] = []
        self._bounds: list[float] = []

    def add(self, *shape: int, bound: float = 0) -> int:
        """Reserve weights that start uniformly within `bound` of zero, and return their index."""
        self.shapes.append(shape)
        self.sizes.append(math.prod(shape))
        self._bounds.append(bound)
        return len(self.shapes) - 1

    @property
    def size(self) -> int:
        return sum(self.sizes)

    def initial(self, rng: Random) -> Tensor:
        return tensor(np.repeat(self._bounds, self.sizes) * rng.uniform(-1, 1, self.size))

    def cut(self, flat: Tensor) -> Weights:
        return [part.view(shape) for part, shape in zip(flat.split(self.sizes), self.shapes, strict=True)]


class Linear:
    def __init__(self, blueprint: Blueprint, n_in: int, n_out: int, gain: float = 1) -> None:
        bound = gain / math.sqrt(max(n_in, 1))
        self.matrix, self.bias = blueprint.add(n_in, n_out, bound=bound), blueprint.add(n_out, bound=bound)

    def __call__(self, w: Weights, x: Tensor) -> Tensor:
        return torch.addmm(w[self.bias], x, w[self.matrix])


class Perceptron:
    """Linear layers of the given sizes. The last starts at `gain` times the usual scale."""

    def __init__(
        self,
        blueprint: Blueprint,
        sizes: Sequence[int],
        *,
        activation: Callable[[Tensor], Tensor] = torch.relu,
        dropout: float = 0,
        gain: float = 1,
    ) -> None:
        self.hidden = [Linear(blueprint, *pair) for pair in pairwise(sizes[:-1])]
        self.last = Linear(blueprint, sizes[-2], sizes[-1], gain)
        self.activation, self.dropout = activation, dropout

    def __call__(self, w: Weights, x: Tensor, rng: Random | None = None) -> Tensor:
        for layer in self.hidden:
            x = dropout(self.activation(layer(w, x)), self.dropout, rng)
        return self.last(w, x)


def waves(time: Tensor, n: int) -> Tensor:
    """A column of times from 0 to 1, as `n` cosines of rising frequency."""
    return torch.cos(time * (math.pi * torch.arange(1, n + 1, dtype=torch.float32)))
