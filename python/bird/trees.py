"""Boosted trees over the bins of a `Space`, grown and run by the core."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bird.encoded import State

NO_TREES: State = {"splits": np.zeros((0, 0, 4), np.uint16), "values": np.zeros((0, 1), np.float32)}

# The work of one histogram update.
CELL_SECONDS = 4e-10


@dataclass(frozen=True)
class Boosting:
    """The settings of `cpp/core/trees/trees.hpp`."""

    max_trees: int
    seed: int
    n_leaves: int = 16
    patience: int = 6
    rate: float = 0.15
    penalty: float = 10.0
    feature_share: float = 0.6
