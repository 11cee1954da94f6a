"""Boosted trees over the bins of a `Space`, grown and run by the core."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import numpy as np

from bird import _core
from bird.budget import Budget
from bird.encoded import Array, State
from bird.space import Space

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
    sure_gradient: float = 0.8
    max_seconds: float = np.inf


def classify(first: Array, second: Array, settings: Boosting) -> tuple[State, float]:
    """Trees for the log odds of the first binned rows against the second, as if both were as many, and the work."""
    sizes = [len(first), len(second)]
    labels, weights = np.repeat([1, 0], sizes), np.repeat([1, sizes[0] / max(sizes[1], 1)], sizes)
    trees, _, cells = _core.boost(np.vstack([first, second]), labels, weights, asdict(settings))
    return trees, CELL_SECONDS * cells


class Detector:
    """A quick critic, taught afresh for each generator on some real rows and tested on others."""

    def __init__(self, space: Space, seen: Array, unseen: Array, seed: int) -> None:
        # A test on a few rows says little, so training rows that it was not taught make up the number.
        n_lent = max(len(seen) // 3 - len(unseen), 0)
        self._taught, self._tested = space.bins(seen[n_lent:]), space.bins(np.vstack([unseen, seen[:n_lent]]))
        self._settings = Boosting(max_trees=40, seed=seed, n_leaves=32, rate=0.2, penalty=5.0)
        self.n_fakes = 2 * (len(self._taught) + len(self._tested))
        self.noise = 0.4 / np.sqrt(len(self._tested))
        """Two AUCs this close cannot be told apart."""

    def auc(self, fakes: Array, budget: Budget) -> float:
        """How well it tells `n_fakes` or more binned rows from real ones."""
        taught, tested = np.split(fakes, [2 * len(self._taught)])
        trees, work = classify(self._taught, taught, self._settings)
        budget.spend(work)
        return area_under_curve(predict(trees, self._tested), predict(trees, tested))

    def marginal_errors(self, fakes: Array) -> Array:
        """Each column's largest gap between the two distribution functions, in units of what chance would give."""
        columns = zip(self._taught.T, fakes.T, strict=True)
        gaps = [
            np.cumsum(np.bincount(a, minlength=256) / len(a) - np.bincount(b, minlength=256) / len(b))
            for a, b in columns
        ]
        return np.abs(gaps).max(axis=1) / np.sqrt(1 / len(self._taught) + 1 / len(fakes))


def predict(trees: State, bins: Array) -> Array:
    return _core.predict_trees(trees, bins)


def area_under_curve(first: Array, second: Array) -> float:
    """The chance that a score from the first set is above one from the second."""
    second = np.sort(second)
    return float(
        np.mean(np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")) / len(second) / 2
    )
