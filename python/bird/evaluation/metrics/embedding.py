"""Rows as points, so that distance means the same in every column."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from bird import seeds
from bird.encoded import Array
from bird.evaluation.metrics.aligned import codes, draw, is_category

MAX_ROWS = 50_000
LABEL_DIMENSIONS = 16


class Embedding:
    """A number becomes its rank among real rows, from 0 to 1. Two labels, or a gap and a value, lie about 0.7 apart.

    It is fitted on aligned frames of real rows, and takes any frame aligned with them.
    """

    def __init__(self, *real: pd.DataFrame) -> None:
        rows = pd.concat([draw(frame, MAX_ROWS, 0, "embedding") for frame in real])
        self._columns = [_labels(column) if is_category(column) else _ranks(column) for _, column in rows.items()]
        self.n_dimensions = self(rows.iloc[:1]).shape[1]

    def __call__(self, frame: pd.DataFrame) -> Array:
        return np.hstack([place(column) for place, (_, column) in zip(self._columns, frame.items(), strict=True)])


def _labels(real: pd.Series) -> Callable[[pd.Series], Array]:
    n_points = len(real.dtype.categories) + 1  # the last is the gap's
    if n_points <= LABEL_DIMENSIONS:
        # The corners of a regular simplex need one dimension less than indicators do.
        corners = np.linalg.svd(np.eye(n_points) - 1 / n_points)[0][:, :-1]
    else:
        # Random directions are nearly at right angles, and keep thousands of labels apart in a few dimensions.
        corners = seeds.stream(0, "labels").normal(size=(n_points, LABEL_DIMENSIONS))
        corners /= np.linalg.norm(corners, axis=1, keepdims=True)
    corners = corners / 2
    return lambda column: corners.take(codes(column), axis=0)


def _ranks(real: pd.Series) -> Callable[[pd.Series], Array]:
    values = real.to_numpy()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(distinct):
        return lambda column: 0.7 * column.isna().to_numpy()[:, None]
    # Values beyond the real range go on to move away, or nothing could differ from a constant column.
    reach = distinct[-1] - distinct[0] or abs(distinct[0]) or 1
    knots = np.hstack([distinct[0] - reach, distinct, distinct[-1] + reach])
    ranks = np.hstack([-0.5, (np.cumsum(counts) - counts / 2) / counts.sum(), 1.5])
    has_gaps = counts.sum() < len(values)

    def place(column: pd.Series) -> Array:
        position = np.interp(column.to_numpy(), knots, ranks)
        gaps = np.isnan(position)
        position[gaps] = 0.5 if has_gaps else -0.5
        return np.column_stack([position, 0.7 * gaps]) if has_gaps else position[:, None]

    return place
