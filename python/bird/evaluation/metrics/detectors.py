"""How well a classifier tells synthetic rows from real ones. 0.5 is best.

Give real rows that the generator never saw: against its training rows, copies score below 0.5.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from bird import _core, seeds
from bird.encoded import Array
from bird.evaluation.metrics import boosting
from bird.evaluation.metrics.aligned import align, as_matrix, draw
from bird.trees import area_under_curve

MIN_ROWS = 20
N_FOLDS = 3
ENOUGH_TEST_ROWS = 5000


def auc(positive: Array, scores: Array) -> float:
    """The chance that a positive row outscores a negative one, with ties as half."""
    return area_under_curve(scores[positive], scores[~positive])


def detection(real: Any, synthetic: Any, *, random_state: int = 0) -> float:
    """The AUC of boosted trees, over as many of three folds as it takes to test 5,000 rows."""
    rows, made = _balanced(real, synthetic, random_state)
    scores = []
    for fold in range(min(N_FOLDS, -(-ENOUGH_TEST_ROWS * N_FOLDS // len(rows)))):
        test = _fold(len(rows), N_FOLDS) == fold
        guesses = boosting.predict(rows[~test], made[~test], rows[test], random_state, objective="binary")
        scores.append(auc(made[test], guesses))
    return float(np.mean(scores))


def forest_accuracy(real: Any, synthetic: Any, *, n_trees: int = 100, random_state: int = 0) -> float:
    """The accuracy of a random forest on an 80/20 split."""
    from sklearn.ensemble import RandomForestClassifier

    rows, made = _balanced(real, synthetic, random_state)
    # The forest works in single precision. Ranks fit that, whatever the column's offset and range.
    x = pd.DataFrame(as_matrix(rows)).rank(method="dense").fillna(0).to_numpy(np.float32)
    test = _fold(len(rows), 5) == 0
    forest = RandomForestClassifier(
        n_trees, n_jobs=_core.thread_count(), random_state=seeds.derive(random_state, "forest") % 2**32
    )
    forest.fit(x[~test], made[~test]).set_params(n_jobs=1)  # threads would sum the votes in no fixed order
    return float(forest.score(x[test], made[test]))


def _balanced(real: Any, synthetic: Any, seed: int) -> tuple[pd.DataFrame, Array]:
    """As many shuffled rows of each table, and which of them are synthetic."""
    real, synthetic = align(real, synthetic)
    n = min(len(real), len(synthetic))
    if n < MIN_ROWS:
        raise ValueError(f"detection needs at least {MIN_ROWS} rows in each table, but one has {n}")
    rows = pd.concat([draw(real, n, seed, "real"), draw(synthetic, n, seed, "synthetic")], ignore_index=True)
    return rows, np.arange(2 * n) >= n


def _fold(n_rows: int, n_folds: int) -> Array:
    return np.tile(np.arange(n_rows // 2) % n_folds, 2)
