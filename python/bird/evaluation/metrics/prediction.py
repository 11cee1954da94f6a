"""How well a model trained on one table predicts a column of real rows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bird.evaluation.metrics import boosting
from bird.evaluation.metrics.aligned import align, column_of, is_category
from bird.evaluation.metrics.detectors import auc

MAX_NUMERIC_CLASSES = 10
MAX_CLASSES = 20


def has_classes(column: pd.Series) -> bool:
    return is_category(column) or column.nunique() <= MAX_NUMERIC_CLASSES


def utility(train: Any, test: Any, target: Hashable, *, classify: bool | None = None, random_state: int = 0) -> float:
    """The score on `test` of boosted trees fitted on `train`: the mean AUC over classes, or R² for a number.

    By default, labels and numbers with at most ten values are classes. Beyond the 20 commonest they count as one.
    The result is NaN if the target does not vary in `test`.
    """
    test, train = align(test, train)
    target = column_of(test, target).name
    if test.shape[1] < 2:
        raise ValueError(f"the target {target!r} is the only column; give some to predict it from")
    train, test = train.dropna(subset=[target]), test.dropna(subset=[target])
    if test[target].nunique() < 2:
        return np.nan
    score = _classify if (has_classes(test[target]) if classify is None else classify) else _regress
    return score(train.drop(columns=target), train[target], test.drop(columns=target), test[target], random_state)


def _classify(x: pd.DataFrame, y: pd.Series, x_test: pd.DataFrame, y_test: pd.Series, seed: int) -> float:
    classes = pd.Index(y_test.value_counts().loc[lambda counts: counts > 0].index[:MAX_CLASSES].to_numpy())
    known, outcomes = np.unique(classes.get_indexer(y.to_numpy()), return_inverse=True)
    if len(known) < 2:
        return 0.5
    if len(known) == 2:
        second = boosting.predict(x, outcomes, x_test, seed, objective="binary")
        chances = np.column_stack([1 - second, second])
    else:
        chances = boosting.predict(x, outcomes, x_test, seed, objective="multiclass", num_class=len(known))
    truth, by_class = classes.get_indexer(y_test.to_numpy()), dict(zip(known, chances.T, strict=True))
    return float(np.mean([auc(truth == c, by_class[c]) if c in by_class else 0.5 for c in np.unique(truth)]))


def _regress(x: pd.DataFrame, y: pd.Series, x_test: pd.DataFrame, y_test: pd.Series, seed: int) -> float:
    if len(y) < 2:
        return 0.0
    # LightGBM holds outcomes in single precision.
    outcomes, truth = ((values.to_numpy() - y_test.mean()) / np.ptp(y_test.to_numpy()) for values in (y, y_test))
    errors = boosting.predict(x, outcomes, x_test, seed, objective="regression") - truth
    return float(1 - np.mean(errors**2) / truth.var())
