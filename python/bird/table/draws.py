"""Random numbers that depend on a seed and a row's number alone, so that batches of any size agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bird.encoded import Array
from bird.seeds import derive, stream


@dataclass(frozen=True, eq=False)
class Draws:
    seed: int
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Array) -> Draws:
        return Draws(self.seed, self.rows[chosen])

    def below(self, n: int, *purpose: object) -> Array:
        """An integer from 0 to n - 1 for each row, with n at most 2**32."""
        return _hash_below(self.rows, derive(self.seed, *purpose), n)

    def choice(self, weights: list[int], *purpose: object) -> Array:
        """An index for each row, in proportion to a few small weights."""
        return np.repeat(np.arange(len(weights)), weights)[self.below(sum(weights), *purpose)]

    def shuffled(self, n: int) -> Array:
        """An integer below a small n for each row. None repeats within n rows in sequence."""
        return stream(self.seed, "shuffled").permutation(n)[self.rows % n]

    def pair(self, n_left: int, n_right: int) -> tuple[Array, Array]:
        """Two integers a row, by a Feistel network: no pair repeats within n_left * n_right rows in sequence."""
        left, right = np.divmod(self.rows % (n_left * n_right), n_right)
        for turn in range(2):
            left = (left + _hash_below(right, derive(self.seed, "left", turn), n_left)) % n_left
            right = (right + _hash_below(left, derive(self.seed, "right", turn), n_right)) % n_right
        return left, right


def _hash_below(numbers: Array, key: int, n: int) -> Array:
    """SplitMix64's output at each position of the stream `key`, scaled to [0, n)."""
    bits = numbers.astype(np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(key)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits >>= np.uint64(32)
    bits *= np.uint64(n)
    bits >>= np.uint64(32)
    return bits.view(np.int64)
