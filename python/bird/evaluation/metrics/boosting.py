"""The boosted trees behind detection and utility."""

from __future__ import annotations

from typing import Any

import pandas as pd

from bird import seeds, threads
from bird.encoded import Array
from bird.evaluation.metrics.aligned import as_matrix, is_category

N_TREES = 60
SETTINGS = {"learning_rate": 0.2, "lambda_l2": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


def predict(train: pd.DataFrame, outcomes: Array, test: pd.DataFrame, seed: int, **objective: Any) -> Array:
    """Fit on one aligned frame and predict for another."""
    import lightgbm

    settings = SETTINGS | objective
    settings["seed"] = seeds.derive(seed, "boosting") % 2**31
    settings["min_data_in_leaf"] = max(2, min(20, len(train) // 10))
    categories = [i for i, (_, column) in enumerate(train.items()) if is_category(column)]
    rows = lightgbm.Dataset(as_matrix(train), outcomes, categorical_feature=categories)
    with threads.limited(None):  # LightGBM may have loaded an OpenMP runtime of its own just now
        return lightgbm.train(settings, rows, N_TREES).predict(as_matrix(test))  # type: ignore[return-value]
