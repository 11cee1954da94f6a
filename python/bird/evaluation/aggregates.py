"""The tables as aggregates that are safe to draw. A bin of fewer than `min_count` people is shown as empty.

Synthetic bins are held to the same count, since the table under test may be a copy.
"""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.evaluation.findings import Distribution
from bird.evaluation.metrics.aligned import codes, level_counts
from bird.evaluation.metrics.embedding import Embedding
from bird.evaluation.tables import OTHER, Tables, spell

MAX_BARS = 7
MAX_BINS = 24
_DAY = 86_400
_CLOCK_STEPS = [1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 21_600, 43_200, _DAY]


def distribution(tables: Tables, name: Hashable) -> Distribution | None:
    """Bars or a histogram of the filled cells, or None if too few people are behind them."""
    edges = None if tables.is_discrete(name) else _edges(tables, name)
    if edges is None:
        labels, groups = _bars(tables, name)
    else:
        labels = [spell(edge, tables.kinds[name]) for edge in edges]
        columns = (frame[name].to_numpy() for frame in (tables.real, tables.synthetic))
        groups = [np.where(np.isnan(values), -1, np.searchsorted(edges[1:-1], values, "right")) for values in columns]
    real, synthetic = _shares(tables, groups, len(labels) - (edges is not None))
    if edges is None:
        shown = real + synthetic > 0
        labels, real, synthetic = np.array(labels, object)[shown].tolist(), real[shown], synthetic[shown]
    return Distribution(labels, real, synthetic) if real.any() and labels != [OTHER] else None


def densities(tables: Tables, real: pd.DataFrame, synthetic: pd.DataFrame) -> list[Array]:
    """Some rows of each table, counted on a grid over the real ones' first two principal components."""
    embed = Embedding(real)
    points = [embed(real), embed(synthetic)]
    centre = points[0].mean(axis=0)
    if len(centre) < 2:
        return []
    axes = _leading_directions(points[0] - centre)
    flat = [(rows - centre) @ axes for rows in points]
    size = int(np.clip(math.sqrt(min(map(len, points)) / (2 * tables.min_count)), 3, 32))
    low, high = np.quantile(flat[0], [0.005, 0.995], axis=0)
    cells = (np.clip((0.05 + 0.9 * (xy - low) / np.maximum(high - low, 1e-9)) * size, 0, size - 1) for xy in flat)
    groups = [xy.astype(int) @ [1, size] for xy in cells]
    grids = [shares.reshape(size, size) for shares in _shares(tables, groups, size**2, real.index.to_numpy())]
    return grids if grids[0].any() else []


def distance_curves(real: Array, synthetic: Array) -> tuple[Array, list[Array]]:
    """Distances from 0 to a round number, and the share of each kind of row that lies within them."""
    step = _round_step(max(np.quantile(real, 0.95), np.quantile(synthetic, 0.95), 0.01) / 4)
    distances = np.linspace(0, 4 * step, 81)
    return distances, [np.searchsorted(np.sort(rows), distances, "right") / len(rows) for rows in (real, synthetic)]


def _leading_directions(centred: Array) -> Array:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centred, 2, n_iter=3, random_state=0)[2].T


def _shares(tables: Tables, groups: list[Array], n_groups: int, rows: Array | slice = slice(None)) -> list[Array]:
    real, synthetic = (np.bincount(part + 1, minlength=n_groups + 1)[1:] for part in groups)
    holders = tables.holders(groups[0], n_groups, rows)
    return [
        np.where(behind >= tables.min_count, counts, 0) / max(counts.sum(), 1)
        for counts, behind in ((real, holders), (synthetic, synthetic))
    ]


def _bars(tables: Tables, name: Hashable) -> tuple[list[str], list[Array]]:
    """The commonest labels, numbers in their own order, and one bar for the rest."""
    real, synthetic = tables.as_labels(name, tables.real, tables.synthetic)
    levels = real.dtype.categories
    kept = np.argsort(-level_counts(real)[:-1], kind="stable")[:MAX_BARS]
    if tables.kinds[name] != "category":
        kept.sort()
    bar_of = np.append(np.full(len(levels), len(kept)), -1)
    bar_of[kept] = np.arange(len(kept))
    return [*levels[kept], OTHER], [bar_of[codes(column)] for column in (real, synthetic)]


def _edges(tables: Tables, name: Hashable) -> Array | None:
    """Round edges over the bulk of the values, with at least `min_count` people at or beyond each end."""
    values = tables.real[name].dropna()
    by_person = values.groupby(tables.people[values.index]) if tables.people is not None else None
    lowest, highest = (values, values) if by_person is None else (by_person.min(), by_person.max())
    k = tables.min_count - 1
    if len(lowest) < 4 * tables.min_count:
        return None
    first, early, lower, upper, late, last = np.quantile(values, [0.005, 0.05, 0.25, 0.75, 0.95, 0.995])
    reach = 4 * (upper - lower) or np.inf
    low = max(first, min(early, lower - reach), np.partition(lowest, k)[k])
    high = min(last, max(late, upper + reach), -np.partition(-highest, k)[k])
    if not low < high:
        return None
    rough = (high - low) / np.clip(len(lowest) // (3 * tables.min_count), 3, MAX_BINS)
    if tables.kinds[name] in ("number", "pair"):
        whole = (values % 1 == 0).all()
        step = max(_round_step(rough), 1) if whole else _round_step(rough)
    else:
        step = next((step for step in _CLOCK_STEPS if step >= rough), _DAY * _round_step(rough / _DAY))
    return step * np.arange(math.floor(low / step), math.floor(high / step) + 2, dtype=float)


def _round_step(rough: float) -> float:
    power = 10.0 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
