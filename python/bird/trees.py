"""Boosted trees over the bins of a `Space`, grown and run by the core."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import numpy as np

from bird import _core
from bird.encoded import Array, State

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
    memory_price: float = 0.0


def classify(
    training: tuple[Array, Array], validation: tuple[Array, Array] | None, settings: Boosting
) -> tuple[State, float, float]:
    """Trees for the log odds of the first set of binned rows against the second, as if both were as large.

    Returns them with their gain in log loss on the validation rows, and the work done.
    """
    validation = validation or (training[0][:0], training[1][:0])
    trees, gain, cells = _core.boost(_examples(*training), _examples(*validation), asdict(settings))
    return trees, gain, CELL_SECONDS * cells


def predict(trees: State, bins: Array) -> Array:
    return _core.predict_trees(trees, bins)


def area_under_curve(first: Array, second: Array) -> float:
    """The chance that a score from the first set is above one from the second."""
    second = np.sort(second)
    return float(
        np.mean(np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")) / len(second) / 2
    )


def _examples(first: Array, second: Array) -> tuple[Array, Array, Array]:
    sizes = [len(first), len(second)]
    return np.vstack([first, second]), np.repeat([1, 0], sizes), np.repeat([1, sizes[0] / max(sizes[1], 1)], sizes)
