"""Weighted rows, ready to be drawn in minibatches."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bird.encoded import Array
from bird.generators.neural.layers import Random, tensor, uniform
from bird.generators.neural.layout import Layout
from bird.generators.protocol import Rows

LARGEST_ERF = 1 - 1e-6


@dataclass(frozen=True)
class Batch:
    """An unused number, such as that of a gap, is fresh noise, and has 0 in `used`."""

    options: Tensor
    numbers: Tensor
    used: Tensor

    def __len__(self) -> int:
        return len(self.numbers)


class Batches:
    def __init__(self, layout: Layout, rows: Rows) -> None:
        options, low, high = layout.split(rows.values)
        self.options, self.used = torch.from_numpy(options), tensor(~np.isnan(low))
        low, high = np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)
        self._start, self._length = tensor(2 * low - 1), tensor(2 * (high - low))
        self.shares = rows.weights / rows.weights.sum()
        self._running = np.cumsum(self.shares)

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def effective_size(self) -> float:
        """How many rows of equal weight would tell as much."""
        return 1 / float(self.shares @ self.shares)

    def draw(self, n: int, rng: Random) -> Batch:
        """`n` rows by weight: one from each of `n` equal stretches of the total, in the rows' order."""
        return self.take(pick(self._running, n, rng), rng)

    def take(self, indices: Array, rng: Random) -> Batch:
        """These rows, with each number drawn afresh from its interval."""
        at = torch.from_numpy(indices)
        start, length, options, used = (
            part.index_select(0, at) for part in (self._start, self._length, self.options, self.used)
        )
        erf = start.addcmul_(length, uniform(rng, *start.shape)).clamp_(-LARGEST_ERF, LARGEST_ERF)
        return Batch(options, erf.erfinv_().mul_(math.sqrt(2)), used)


def pick(running: Array, n: int, rng: Random) -> Array:
    """A stratified draw of `n` indices, given the running total of their weights."""
    return np.searchsorted(running[:-1], (np.arange(n) + rng.random(n)) * (running[-1] / n), "right")
