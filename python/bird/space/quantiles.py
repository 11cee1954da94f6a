"""Fit one column's quantile function, as knots from normal scores to values.

The function has point masses where values repeat more than their neighbours explain, and is smooth elsewhere.
Every knot rests on at least `min_count` people, so no lone value can be read from it or sampled again.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr, ndtri

from bird.encoded import Array
from bird.space.space import FEW_VALUES

NEIGHBOURS = 4
CANDIDATE_KNOTS = 400
# A stretch of the line gets another knot while its Kolmogorov statistic is above this.
KNOT_THRESHOLD = 1.0
# The share of one row that lies beyond each end of a smooth piece.
END_SHARE = 0.3
BENDS = np.linspace(-3, 3, 25)


def number_knots(column: Array, step: float, people: Array | None, min_count: int) -> tuple[Array, Array]:
    """The knots of a number, as scores and values. There are none if too few people have a value at all."""
    present = ~np.isnan(column)
    column, people = column[present], None if people is None else people[present]
    distinct, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    if (len(column) if people is None else len(np.unique(people))) < min_count:
        return np.empty(0), np.empty(0)
    held, holders = inverse, people
    if people is not None:
        held, holders = np.divmod(np.unique(inverse * (people.max() + 1) + people), people.max() + 1)
    is_atom = _stands_out(distinct, np.bincount(held), step, min_count)
    smooth = ~is_atom[held]
    body = _without_lone_extremes(distinct[held[smooth]], None if holders is None else holders[smooth], min_count)
    pieces = [_smooth_piece(piece, step, min_count) for piece in _split_at_voids(body, step, min_count)]
    return merge(distinct[is_atom], counts[is_atom], pieces, counts[~is_atom].sum() / max(len(body), 1))


def merge(atoms: Array, counts: Array, pieces: list[_Piece], rows_per_value: float = 1) -> tuple[Array, Array]:
    """The knots of the sum of point masses and smooth pieces."""
    # Beside other masses a piece's scores shift, and its straight stretches bend.
    bends = [np.interp(BENDS, piece.scores, piece.values) for piece in pieces if len(atoms) + len(pieces) > 1]
    at = np.unique(np.concatenate([atoms, *bends, *(piece.values for piece in pieces)]))
    jumps = np.zeros(len(at))
    jumps[np.searchsorted(at, atoms)] = counts
    below = np.cumsum(jumps) - jumps
    for piece in pieces:
        if piece.values[0] == piece.values[-1]:
            jumps[at == piece.values[0]] += piece.size * rows_per_value
        below += piece.rows_below(at) * rows_per_value
    total = below[-1] + jumps[-1]
    rows = np.maximum.accumulate(np.stack([below, below + jumps], axis=1).ravel())
    keep = np.stack([np.ones(len(at), bool), jumps > 0], axis=1).ravel()
    return ndtri(np.clip(rows[keep], END_SHARE, total - END_SHARE) / total), np.repeat(at, 2)[keep]


class _Piece:
    """A smooth stretch of a column, as a broken line from values to the normal scores of its own rows."""

    def __init__(self, scores: Array, values: Array, size: int) -> None:
        self.scores, self.values, self.size = scores, values, size

    def rows_below(self, at: Array) -> Array:
        share = ndtr(np.interp(at, self.values, self.scores))
        inside = (at > self.values[0]) & (at < self.values[-1])
        return self.size * np.where(inside, share, at > self.values[0])


def _stands_out(distinct: Array, counts: Array, step: float, min_count: int) -> Array:
    """Which values are held by enough people, and by more than the values around them would lead one to expect."""
    common = counts >= min_count
    if len(distinct) <= FEW_VALUES or step == 0:
        return common
    at = np.flatnonzero(common)
    first = np.clip(at - NEIGHBOURS, 0, len(distinct) - 2 * NEIGHBOURS - 1)
    filled = 2 * NEIGHBOURS * step / (distinct[first + 2 * NEIGHBOURS] - distinct[first])
    expected = np.median(sliding_window_view(counts, 2 * NEIGHBOURS + 1)[first], axis=1) * np.minimum(filled, 1)
    common[at] = counts[at] > expected + 4 * np.sqrt(expected + 0.5)
    return common


def _without_lone_extremes(values: Array, people: Array | None, min_count: int) -> Array:
    """The values in order, less any that too few people share a tail with."""
    order = np.argsort(values, kind="stable")
    values = values[order]
    if people is None:
        return values if len(values) >= min_count else values[:0]
    firsts, lasts = (np.sort(np.unique(p, return_index=True)[1]) for p in (people[order], people[order[::-1]]))
    if len(firsts) < min_count:
        return values[:0]
    keep = np.ones(len(values), bool)
    for view, newcomers in ((keep, firsts), (keep[::-1], lasts)):
        view[: newcomers[min_count - 1]] = False  # in a tail, each person counts once
    keep[firsts[:min_count]] = keep[::-1][lasts[:min_count]] = True
    return values[keep]


def _split_at_voids(values: Array, step: float, min_count: int) -> list[Array]:
    """Cut where a stretch is much emptier than the rows on both sides, so that no line runs across it."""
    k = max(min_count, 8)
    if len(values) < 2 * k:
        return [values] if len(values) else []
    spans = values[k - 1 :] - values[: 1 - k]
    voids = np.diff(values)[k - 1 : 1 - k]
    cuts = k + np.flatnonzero(voids > spans[:-k] + spans[k:] + 2 * k * step)
    return np.split(values, cuts)  # no two cuts are within k rows: each void would have to exceed the other


def _smooth_piece(values: Array, step: float, min_count: int) -> _Piece:
    """As few knots as the sorted values justify, each the mean of `min_count` neighbours."""
    n, k = len(values), min_count
    end = -ndtri(END_SHARE / n)
    low, high = _tail_end(values, k), -_tail_end(-values[::-1], k)
    if step:
        low, high = np.rint(low / step) * step, np.rint(high / step) * step
        first, last = np.searchsorted(values, values, "left"), np.searchsorted(values, values, "right")
        values = values + step * ((np.arange(n) - first + 0.5) / (last - first) - 0.5)
    starts = (ndtr(np.linspace(-end, end, CANDIDATE_KNOTS)) * n).astype(int) // k * k
    starts = np.unique(starts[(starts >= k) & (starts <= n - 2 * k)])
    means = sliding_window_view(values, k)[starts].mean(axis=1)
    inside = (means > low) & (means < high)
    ranks = np.concatenate([[END_SHARE], starts[inside] + k / 2, [n - END_SHARE]])
    knots = np.concatenate([[low], means[inside], [high]])
    scores = ndtri(ranks / n)
    keep = _needed_knots(ranks, scores, knots, n) if low < high else [0, -1]
    return _Piece(scores[keep], knots[keep], n)


def _tail_end(values: Array, k: int) -> float:
    """The lower end: the mean of the lowest k values, unless an outlier drags it beyond what the next ones suggest."""
    lowest = float(values[:k].mean())
    if len(values) < 2 * k:
        return float(np.clip(lowest, *np.quantile(values, [0.25, 0.75])))
    inner = values[k // 2 : k // 2 + k].mean()
    clear = values[k - 1 : 2 * k - 1].mean()  # of up to k - 1 outliers, which would drag `inner` too
    limits = inner - 4 * (values[k : 3 * k].mean() - inner), clear - 8 * (values[2 * k - 1 : 4 * k].mean() - clear)
    return max(lowest, *map(float, limits))


def _needed_knots(ranks: Array, scores: Array, values: Array, n: int) -> list[int]:
    keep, stretches = {0, len(ranks) - 1}, [(0, len(ranks) - 1)]
    while stretches:
        first, last = stretches.pop()
        if last - first < 2 or values[first] == values[last]:
            continue
        line = np.interp(values[first + 1 : last], values[[first, last]], scores[[first, last]])
        inner = ranks[first + 1 : last]
        # Weighted as in the Anderson-Darling test, so that the tails count as much as the middle.
        spread = np.sqrt((inner - ranks[first]) * (ranks[last] - inner) / (ranks[last] - ranks[first]))
        errors = np.abs(ndtr(line) * n - inner) / (2 * spread)
        if errors.max() > KNOT_THRESHOLD:
            worst = first + 1 + int(errors.argmax())
            keep.add(worst)
            stretches += [(first, worst), (worst, last)]
    return sorted(keep)
