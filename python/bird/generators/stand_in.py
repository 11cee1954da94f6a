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


def stand_in(space: Space, sample: Callable[[int, int], Array], n: int | None = None) -> Chain:
    """Always the same chain for the same `sample(n, seed)`."""
    n = n or int(np.clip(CELLS // len(space), 5000, 30_000))
    rows = sample(n, 0)
    chain = Chain(n_strands=1)
    chain.start(space, 0)
    chain.train(Rows.of(rows[n // 10 :], Rows.of(rows[: n // 10])), Budget(SECONDS, closing=True))
    return chain
