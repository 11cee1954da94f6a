"""The figures of one synthetic table."""

from __future__ import annotations

import numpy as np
import pandas as pd
from bench.tables import plain
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import QuantileTransformer

from bird.evaluation import metrics

NEURAL_ROWS = 6000


def score(real: pd.DataFrame, unseen: pd.DataFrame, made: pd.DataFrame, target: str) -> dict[str, float]:
    real, unseen, made = map(single_precision, (real, unseen, made))
    return {
        "detection": metrics.detection(unseen, made),
        "neural": neural_detection(unseen, made),
        "closer": 100 * metrics.Closeness(real, made, unseen, max_rows=8000).closer(),
        "utility gap": metrics.utility(real, unseen, target) - metrics.utility(made, unseen, target),
    }


def single_precision(table: pd.DataFrame) -> pd.DataFrame:
    """Some peers give float32, which is no flaw, but which a detector would see beside the real float64."""
    return table.astype(dict.fromkeys(table.select_dtypes("number"), np.float32))


def neural_detection(unseen: pd.DataFrame, made: pd.DataFrame) -> float:
    """A second kind of detector: the AUC of a perceptron on normal scores and one-hot labels."""
    rows = pd.concat([plain(unseen[:NEURAL_ROWS]), plain(made[:NEURAL_ROWS])], ignore_index=True)
    numbers = rows.select_dtypes("number")
    scores = QuantileTransformer(n_quantiles=200, output_distribution="normal").fit_transform(numbers)
    labels = [pd.get_dummies(rows[name].astype(str)) for name in rows.columns.difference(numbers.columns)]
    points = np.hstack([np.nan_to_num(scores.clip(-3, 3)), numbers.isna(), *labels]).astype(np.float32)
    taught, tested, answers, truth = train_test_split(
        points, rows.index >= len(rows) / 2, test_size=1 / 3, random_state=0
    )
    network = MLPClassifier((128, 64), learning_rate_init=3e-3, early_stopping=True, max_iter=60, random_state=0)
    return float(roc_auc_score(truth, network.fit(taught, answers).predict_proba(tested)[:, 1]))
