"""A chain fitted to another generator's rows, for what that one cannot do: take conditions, or be saved."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bird.budget import Budget
from bird.encoded import Array
from bird.generators.chain import Chain
from bird.generators.protocol import Rows
from bird.space import Space

CELLS = 400_000
SECONDS = 3.0


def stand_in(space: Space, sample: Callable[[int, int], Array]) -> Chain:
    """Always the same chain for the same `sample(n, seed)`."""
    return taught_chain(space, Rows.of(sample(int(np.clip(CELLS // len(space), 5000, 30_000)), 0)))


def taught_chain(space: Space, rows: Rows) -> Chain:
    """A chain of generated rows, which come in random order."""
    is_unseen, chain = np.arange(len(rows)) % 10 == 0, Chain(n_strands=1)
    chain.start(space, 0)
    chain.train(rows.where(~is_unseen, rows.where(is_unseen)), Budget(SECONDS, closing=True))
    return chain
