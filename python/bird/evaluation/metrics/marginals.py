"""How alike the tables are, one column at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.evaluation.metrics.aligned import align, is_category, level_counts

N_BINS = 10


def column_shapes(real: Any, synthetic: Any) -> pd.Series:
    """For each column, 1 less the Kolmogorov-Smirnov statistic of numbers or the total variation distance of labels.

    Gaps are left out, as in SDMetrics. A column that is empty in one table alone scores 0.
    """
    return _by_column(real, synthetic, _shape, one_empty=0, both_empty=1)


def jsd(real: Any, synthetic: Any) -> float:
    """Synthcity's Jensen-Shannon distance, as a mean over columns. 0 is best.

    It adds 1 to every bin's share, so even disjoint columns score far below the usual maximum.
    """
    return float(_by_column(real, synthetic, _jsd, one_empty=_smoothed_distance(*np.eye(2)), both_empty=0).mean())


def ikl(real: Any, synthetic: Any) -> float:
    """Synthcity's 1 / (1 + Kullback-Leibler divergence), as a mean over columns, with labels paired by value."""
    return float(_by_column(real, synthetic, _ikl, one_empty=0, both_empty=1).mean())


def _by_column(
    real: Any, synthetic: Any, score: Callable[[pd.Series, pd.Series], float], *, one_empty: float, both_empty: float
) -> pd.Series:
    real, synthetic = align(real, synthetic)

    def guarded(a: pd.Series, b: pd.Series) -> float:
        n_empty = sum(np.asarray(column.array.isna()).all() for column in (a, b))
        return (one_empty, both_empty)[n_empty - 1] if n_empty else score(a, b)

    return pd.Series([guarded(real[name], synthetic[name]) for name in real], real.columns, dtype=float)


def _filled(column: pd.Series) -> Array:
    values = column.to_numpy()
    return values[~np.isnan(values)]


def _shares(counts: Array) -> Array:
    return counts / max(counts.sum(), 1)


def _shape(real: pd.Series, synthetic: pd.Series) -> float:
    if is_category(real):
        return 1 - np.abs(_shares(level_counts(real)) - _shares(level_counts(synthetic))).sum() / 2
    a, b = np.sort(_filled(real)), np.sort(_filled(synthetic))
    # Between two values of `a` its curve is flat, so the widest gap is at one of them or just before it.
    starts = np.flatnonzero(np.append(True, a[1:] != a[:-1]))
    before = starts / len(a) - np.searchsorted(b, a[starts], "left") / len(b)
    after = np.append(starts[1:], len(a)) / len(a) - np.searchsorted(b, a[starts], "right") / len(b)
    return 1 - max(np.abs(before).max(), np.abs(after).max())


def _smoothed_distance(p: Array, q: Array) -> float:
    p, q = _shares(p + 1), _shares(q + 1)
    middle = (p + q) / 2
    return float(np.sqrt(max(np.sum(p * np.log(p / middle) + q * np.log(q / middle)) / 2, 0)))


def _jsd(real: pd.Series, synthetic: pd.Series) -> float:
    if is_category(real):
        inside = np.array([level_counts(real), level_counts(synthetic)])
        inside = inside[:, inside[0] > 0]
    else:
        distinct = np.unique(_filled(real))
        edges = np.linspace(distinct[0], distinct[-1], min(N_BINS, len(distinct)) + 1)
        edges[0] = np.nextafter(edges[0] - 0.001 * (edges[-1] - edges[0]), -np.inf)
        inside = np.diff([np.searchsorted(np.sort(_filled(column)), edges, "right") for column in (real, synthetic)])
    outside = [len(real), len(synthetic)] - inside.sum(axis=1)
    counts = np.column_stack([inside, outside]) if outside.any() else inside
    return _smoothed_distance(_shares(counts[0]), _shares(counts[1]))


def _ikl(real: pd.Series, synthetic: pd.Series) -> float:
    if is_category(real):
        counts = [level_counts(real), level_counts(synthetic)]
    else:
        a, b = _filled(real), _filled(synthetic)
        distinct = np.unique(a)
        if len(distinct) < 5:
            own = np.array([[np.sum(values == value) for value in distinct] for values in (a, b)])
            counts = [np.append(own[0], 0), np.append(own[1], len(b) - own[1].sum())]
        else:
            edges = np.linspace(distinct[0], distinct[-1], min(N_BINS, len(distinct)) + 1)
            counts = [np.histogram(values, edges)[0] for values in (a, b)]
    p, q = (np.maximum(_shares(count), 1e-11) for count in counts)
    return 1 / (1 + np.sum(p * np.log(p / q) - p + q))
