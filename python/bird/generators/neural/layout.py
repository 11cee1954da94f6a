"""Encoded rows as a network sees them: standard normal numbers, and choices among a few options."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bird.encoded import Array, Evidence
from bird.space import Space

MOST_LEVELS = 64
MOST_VALUES = 24
HEAVY_SHARE = 0.05
TINY = 1e-7


@dataclass(frozen=True, eq=False)
class Column:
    """One column's options: its heavy point masses, then perhaps the rest of its values, then perhaps a gap.

    Mass `i` owns the shares from `low[i]` to `high[i]` of the quantile function. The rest is what remains when those
    are cut out, stretched back over (0, 1), of which `folded_gap` goes to gaps if they are no option of their own.
    """

    low: Array
    high: Array
    has_gap: bool
    folded_gap: float

    @property
    def rest(self) -> float:
        return 1 - float((self.high - self.low).sum())

    @property
    def has_rest(self) -> bool:
        return self.rest > TINY

    @property
    def n_options(self) -> int:
        return len(self.low) + self.has_rest + self.has_gap

    def split(self, low: Array, high: Array, gaps: Array) -> tuple[Array, Array, Array]:
        """The option of each cell, and the ends of its interval within the rest, which are NaN outside it."""
        middle = (low + high) / 2
        below = np.searchsorted(self.high if self.has_rest else self.high[:-1], middle, "right")
        in_mass = (middle > np.append(self.low, 2)[below]) | (not self.has_rest)
        ends = (np.stack([low, high]) - self._cut()[below]) / max(self.rest, TINY)
        ends = self.folded_gap + (1 - self.folded_gap) * ends
        ends[:, in_mass] = np.nan
        ends[:, gaps] = [[0], [self.folded_gap]] if self.folded_gap else np.nan
        return np.where(gaps, self.n_options - 1, np.where(in_mass, below, len(self.low))), ends[0], ends[1]

    def join(self, options: Array, shares: Array) -> Array:
        """The inverse of `split`: shares of the quantile function, with NaN for gaps."""
        rest = (shares - self.folded_gap) / max(1 - self.folded_gap, TINY) * self.rest
        cut = self._cut()
        rest = np.where(rest < 0, np.nan, rest + cut[np.searchsorted(self.low - cut[:-1], rest, "right")])
        middles = np.append((self.low + self.high) / 2, [np.nan, np.nan])
        return np.where((options == len(self.low)) & self.has_rest, rest, middles[options])

    def _cut(self) -> Array:
        return np.append(0, np.cumsum(self.high - self.low))


class Layout:
    """A choice for each column with several options, and a number for each with values outside its options.

    A category with many levels is thus mostly one number, along which the `Space` has put alike levels side by side.
    Without `choices`, every column is a single number, and its discrete values own intervals of that.
    """

    def __init__(self, space: Space, *, choices: bool = True) -> None:
        self.space = space
        self.columns = _columns(space, choices)
        self.numbered = [j for j, column in enumerate(self.columns) if column.has_rest]
        self.chosen = [j for j, column in enumerate(self.columns) if column.n_options > 1]
        self.sizes = np.array([self.columns[j].n_options for j in self.chosen], int)
        # Numbers that stand for no column pad the smallest layouts, so that no network has an empty layer.
        self.n_numbers = max(len(self.numbered), 1 if choices else 2)

    def split(self, rows: Array) -> tuple[Array, Array, Array]:
        """Each row's options, and the shares that its numbers lie between. An unused number has NaN."""
        low, high = map(ndtr, self.space.intervals(Evidence(rows, rows)))
        parts = [column.split(low[:, j], high[:, j], np.isnan(rows[:, j])) for j, column in enumerate(self.columns)]
        options, *ends = (np.stack(part, axis=1) for part in zip(*parts, strict=True))
        padded = np.full((2, len(rows), self.n_numbers), np.nan)
        padded[:, :, : len(self.numbered)] = np.stack(ends)[:, :, self.numbered]
        return options[:, self.chosen], padded[0], padded[1]

    def join(self, options: Array, numbers: Array) -> Array:
        """The encoded rows with these options and numbers."""
        shares = np.zeros((len(self.columns), len(numbers)))
        shares[self.numbered] = ndtr(numbers.T[: len(self.numbered)], dtype=float)
        for j, (column, picked) in enumerate(zip(self.columns, self._by_column(options), strict=True)):
            shares[j] = column.join(picked, shares[j])
        return self.space.values(ndtri(np.clip(shares.T, TINY, 1 - TINY), order="C"))

    def used(self, options: Array) -> Array:
        """Which numbers count, in rows with these options."""
        used = np.zeros((len(options), self.n_numbers), bool)
        picked = self._by_column(options)
        for i, j in enumerate(self.numbered):
            used[:, i] = picked[j] == len(self.columns[j].low)
        return used

    def _by_column(self, options: Array) -> Array:
        picked = np.zeros((len(self.columns), len(options)), int)
        picked[self.chosen] = options.T
        return picked


def _columns(space: Space, choices: bool) -> list[Column]:
    empty = Column(np.zeros(1), np.ones(1), False, 0.0)  # any score gives a gap
    if not choices:
        return [Column(np.empty(0), np.empty(0), False, share) if share < 1 else empty for share in space.gap_shares]
    points = np.full((MOST_LEVELS, len(space)), np.nan)
    for j in range(len(space)):
        largest = space.point_masses(j)[0][: MOST_LEVELS if space.n_levels[j] else MOST_VALUES]
        points[: len(largest), j] = largest
    lows, highs = map(ndtr, space.intervals(Evidence(points, points)))
    columns = []
    for low, high, point, gap_share in zip(lows.T, highs.T, points.T, space.gap_shares, strict=True):
        shares = np.where(np.isnan(point), 0, high - low)
        kept = np.flatnonzero(shares > (0 if shares.sum() > 1 - TINY else HEAVY_SHARE))
        kept = kept[np.argsort(low[kept])]
        columns.append(Column(low[kept], high[kept], bool(gap_share > 0), 0.0) if gap_share < 1 else empty)
    return columns
