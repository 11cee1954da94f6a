"""How alike the tables are as clouds of points."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bird import kernels
from bird.encoded import Array
from bird.evaluation.metrics.aligned import align, as_matrix, column_of, draw
from bird.evaluation.metrics.embedding import Embedding

MIN_ROWS = 5  # a row and its four neighbours


def mmd2(real: Any, synthetic: Any, *, raw: bool = False) -> float:
    """MMD² at the real rows' median bandwidth. `raw` takes numbers and codes as they are, in place of the embedding."""
    x, y = _points(real, synthetic, raw)
    return kernels.mmd2(x, y, kernels.median_bandwidth(x))


def precision_recall(real: Any, synthetic: Any, *, raw: bool = False) -> kernels.PrecisionRecall:
    """Probabilistic precision and recall (P-PR, P-RE), with their harmonic mean (P-F1) as `f1`."""
    return kernels.precision_recall(*_points(real, synthetic, raw))


def precision_recall_by_class(
    real: Any,
    synthetic: Any,
    target: Hashable,
    *,
    raw: bool = False,
    max_rows: int | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """For each real class, its share of each table, and precision, recall and F1 on the other columns.

    Those are NaN for a class with under five rows in either table. `max_rows` limits the rows of each class.
    """
    frames = align(real, synthetic)
    target = column_of(frames[0], target).name
    embedding = Embedding(frames[0].drop(columns=target)) if frames[0].shape[1] > 1 else None
    rows = {}
    for label in frames[0][target].value_counts().loc[lambda counts: counts > 0].index:
        members = [frame[frame[target] == label].drop(columns=target) for frame in frames]
        rows[label] = [len(part) / len(frame) for part, frame in zip(members, frames, strict=True)] + [np.nan] * 3
        if embedding and min(map(len, members)) >= MIN_ROWS:
            drawn = (draw(part, max_rows or len(part), random_state, "class") for part in members)
            found = kernels.precision_recall(*map(as_matrix if raw else embedding, drawn))
            rows[label][2:] = *found, found.f1
    return pd.DataFrame.from_dict(rows, "index", columns=["real_share", "synthetic_share", "precision", "recall", "f1"])


def _points(real: Any, synthetic: Any, raw: bool) -> tuple[Array, Array]:
    real, synthetic = align(real, synthetic)
    place = as_matrix if raw else Embedding(real)
    return place(real), place(synthetic)
