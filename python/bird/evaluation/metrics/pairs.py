"""How alike the tables are, two columns at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.evaluation.metrics.aligned import align, codes, is_category
from bird.evaluation.metrics.marginals import N_BINS, column_shapes

MAX_ASSOCIATION_LEVELS = 30


def column_pairs(real: Any, synthetic: Any) -> pd.DataFrame:
    """SDMetrics' score of each pair of columns, as a symmetric table with NaN where there is none.

    Two numbers score 1 less half the difference of their Pearson correlations. Any other pair scores 1 less the total
    variation distance of its contingency tables, with numbers in ten bins of their own table's range.
    """
    real, synthetic = align(real, synthetic)
    numeric = _numeric(real)
    scores = np.full((len(numeric),) * 2, np.nan)
    first, second = (_correlations(frame.loc[:, numeric].to_numpy(float)) for frame in (real, synthetic))
    scores[np.ix_(numeric, numeric)] = 1 - np.abs(first - second) / 2
    if not numeric.all():
        bins = [np.concatenate([_bins(real[name]), _bins(synthetic[name])]) for name in real]
        sizes = [column.max() + 1 for column in bins]
        for i, j in _pairs_with_a_category(numeric):
            cells, n_cells = bins[i] * sizes[j] + bins[j], sizes[i] * sizes[j]
            if n_cells > len(cells):
                cells, n_cells = pd.factorize(cells)[0], len(cells)
            p, q = (np.bincount(part, minlength=n_cells) / len(part) for part in np.split(cells, [len(real)]))
            scores[i, j] = scores[j, i] = 1 - np.abs(p - q).sum() / 2
    np.fill_diagonal(scores, np.nan)
    return pd.DataFrame(scores, real.columns, real.columns)


def mean_over_pairs(scores: pd.DataFrame) -> float:
    return float(pd.Series(scores.to_numpy().ravel()).mean())


def quality_score(real: Any, synthetic: Any) -> float:
    """SDMetrics' overall quality, with both its thresholds at 0: the mean of the shape and the pair scores."""
    real, synthetic = align(real, synthetic)
    return float(np.nanmean([column_shapes(real, synthetic).mean(), mean_over_pairs(column_pairs(real, synthetic))]))


def associations(table: Any) -> pd.DataFrame:
    """Spearman's correlation between numbers, and Cramér's V for other pairs. Neither is swayed by an outlier."""
    (frame,) = align(table)
    numeric = _numeric(frame)
    ranks = frame.loc[:, numeric].rank(pct=True)
    strengths = np.eye(len(numeric))
    strengths[np.ix_(numeric, numeric)] = np.nan_to_num(_correlations(ranks.to_numpy(float)))
    groups = [
        _common_levels(column)
        if is_category(column)
        else np.ceil(ranks[name].fillna(0).to_numpy() * N_BINS).astype(int)
        for name, column in frame.items()
    ]
    for i, j in _pairs_with_a_category(numeric):
        strengths[i, j] = strengths[j, i] = _cramers_v(groups[i], groups[j])
    np.fill_diagonal(strengths, 1)
    return pd.DataFrame(strengths, frame.columns, frame.columns)


def _numeric(frame: pd.DataFrame) -> Array:
    return np.array([not is_category(column) for _, column in frame.items()])


def _pairs_with_a_category(numeric: Array) -> Iterator[tuple[int, int]]:
    return ((i, j) for i, j in combinations(range(len(numeric)), 2) if not (numeric[i] and numeric[j]))


def _correlations(values: Array) -> Array:
    """Pearson's, each over the rows where both columns are filled; NaN where one is constant there."""
    filled = ~np.isnan(values)
    # A value of the column's own as the origin makes a constant exactly zero, and removes any large offset.
    centred = np.where(filled, values - values[filled.argmax(axis=0), np.arange(values.shape[1])], 0)
    weights = filled.astype(float)
    with np.errstate(all="ignore"):
        n, sums, squares = weights.T @ weights, centred.T @ weights, np.square(centred).T @ weights
        spread = squares - sums**2 / n
        spread = np.sqrt(np.where(spread > 1e-12 * squares, spread, np.nan))
        return np.clip((centred.T @ centred - sums * sums.T / n) / (spread * spread.T), -1, 1)


def _bins(column: pd.Series) -> Array:
    if is_category(column):
        return codes(column) + 1
    # The maximum and the gaps share the last bin, as in SDMetrics.
    low, high = column.min(), column.max()
    margin = 0.5 * (low == high)
    bins = np.zeros(len(column), np.int8)
    for edge in np.linspace(low - margin, high + margin, N_BINS + 1):
        bins += ~(column.to_numpy() < edge)
    return bins.astype(np.intp)


def _common_levels(column: pd.Series) -> Array:
    own = codes(column) + 1
    places = np.argsort(np.argsort(-np.bincount(own), kind="stable"))
    return np.minimum(places, MAX_ASSOCIATION_LEVELS)[own]


def _cramers_v(a: Array, b: Array) -> float:
    """With Bergsma's correction, so that independent columns score about 0 at any size."""
    size = MAX_ASSOCIATION_LEVELS + 1
    table = np.bincount(a * size + b, minlength=size**2).reshape(size, size)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    free, n = np.array(table.shape) - 1, max(len(a) - 1, 1)
    phi2 = np.sum(table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))) - 1 - free.prod() / n
    largest = np.min(free - free**2 / n)
    return float(np.sqrt(np.clip(phi2 / largest, 0, 1))) if largest > 0 else 0.0
